"""Which of the verdicts in our own store stand."""

import hashlib
import json
from contextlib import suppress

from pydantic import ValidationError

from bot.builds.model import MAIN
from bot.github.context import DELETED, GitHubContext
from bot.github.said import Said
from bot.model.finding import Finding
from bot.present.titles import title
from bot.recipe.model import Recipe
from bot.store.posts import Post
from bot.store.runs import Run

# With the code, these decide what a verdict is about. The other fields choose builds, or say where to get them.
QUESTION = {"package", "python", "requires", "devices", "fails_with", "metrics", "variants", "environments", "data"}


def is_shown(context: GitHubContext, post: Post) -> bool:
    """What nobody asked for stays unsaid, unless it is an answer that no command has overtaken."""
    if not post.unapproved or context.posts.published(post.key).attempted:
        return True
    answered = post.kind != "silent" and any(_answers(context, post, run) for run in context.runs.of_post(post.key))
    return answered and (post.verifies or not _is_overtaken(context, post))


def is_superseded(context: GitHubContext, post: Post, run: Run) -> bool:
    """Whether the last command ran another script."""
    history = context.history(post.repository, post.number or 0)
    commanded = [later for each, later in history if each.command and each.gives_verdict and later.state == "done"]
    if not commanded or commanded[-1].id == run.id:
        return False
    try:
        own, last = map(context.recipe_of, (run, commanded[-1]))
    except ValidationError:
        return False
    return _code_of(own) != _code_of(last) and last.hints.shrunk_from not in _code_of(own) - {None}


def said_by(context: GitHubContext, post: Post) -> Said | None:
    """None where it says nothing that bears on its issue's label, or on other posts."""
    run = next(iter(context.runs.of_post(post.key)), None)
    if not run or not post.gives_verdict or run.state == "cancelled":
        return None
    if run.state == "open":
        return Said(state="running", asked=not post.unapproved)
    finding = context.runs.finding(run.id)
    if not finding or finding.refusal or finding.mode == "check" or (post.verifies and not _settles_the_fix(finding)):
        return None
    if run.state == "done" and is_superseded(context, post, run):
        return None
    return Said(
        state="stands" if run.state == "done" else "retracted",
        asked=not post.unapproved,
        question=_question(context, run),
        kind=finding.verdict.kind,
        answer=None if finding.mode == "bisect" else _digest(title(finding)),
        finished=run.finished or 0,
    )


def _is_overtaken(context: GitHubContext, post: Post) -> bool:
    history = context.history(post.repository, post.number or 0)
    return any(each.command and each.stamp != DELETED and each.stamp >= post.stamp for each, _ in history)


def _answers(context: GitHubContext, post: Post, run: Run) -> bool:
    finding = context.runs.finding(run.id)
    if run.state != "done" or not finding or finding.verdict.kind == "inconclusive":
        return False
    return not post.verifies or (finding.verdict.newest == MAIN and finding.verdict.kind != "not_reproduced")


def _settles_the_fix(finding: Finding) -> bool:
    verdict = finding.verdict
    return verdict.kind == "fixed" or (verdict.newest == MAIN and verdict.kind in ("regression", "always_fails"))


def _question(context: GitHubContext, run: Run) -> str:
    with suppress(ValidationError):
        recipe = context.recipe_of(run)
        fields = recipe.model_dump(mode="json", include=QUESTION, exclude_defaults=True)
        return _digest([recipe.hints.shrunk_from or recipe.script, recipe.command, fields])
    return ""


def _code_of(recipe: Recipe) -> set[str | None]:
    readings = recipe.hints.claims.readings if recipe.hints.claims else ()
    return {recipe.script, recipe.command, *(reading.script for reading in readings)}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
