"""What a run was asked to do, where and when."""

from datetime import UTC, datetime
from typing import Any

import yaml

from bot.builds.model import short
from bot.model.task import Task
from bot.present.document import Block, Bullets, Code, Fold, Link, Paragraph
from bot.present.progress import duration
from bot.store.posts import Posts
from bot.store.runs import Run, Runs


def origin(runs: Runs, run: Run, task: Task) -> list[Link]:
    """The issue or pull request, the bot's answer there, and the commits that a check compares."""
    posts, issue = Posts(runs.database), runs.issue(run.id)
    post = posts.get(run.post) if run.post else None
    site = (post and post.repository.web_url) or task.web_url or (issue and f"https://github.com/{issue.repository}")
    posted = posts.published(post.key).remote_id if post else None
    links = []
    if site and issue:
        thread = f"{site}/{'pull' if task.pull_request else 'issues'}/{issue.number}"
        links.append(Link(f"{issue.repository}#{issue.number}", thread))
        if post and post.kind == "comment" and posted:
            links.append(Link("the bot's comment", f"{thread}#issuecomment-{posted}"))
    elif site and post and post.kind == "issue" and posted:  # the bot opened it
        links.append(Link(f"{post.repository.name}#{posted}", f"{site}/issues/{posted}"))
    if site and (change := task.pull_request):
        links += [
            Link(f"{name} {short(commit)}", f"{site}/commit/{commit}")
            for name, commit in (("base", change.base), ("head", change.head))
        ]
    return links


def when(run: Run) -> str:
    took = f", took {duration(run.finished - run.created)}" if run.finished else ""
    return f"{datetime.fromtimestamp(run.created, UTC):%Y-%m-%d %H:%M} UTC{took}"


def recipe_fold(task: Task, as_run: str | None) -> Fold:
    """The script stands alone, to be copied. With the fields below it, it is the recipe that ran."""
    recipe, hints = task.recipe, task.recipe.hints
    fields = recipe.model_dump(mode="json", exclude_defaults=True, exclude={"script", "hints"})
    script = as_run or recipe.script
    blocks: list[Block] = [Code(script, "python"), Paragraph(["The rest of its recipe:"])] if script else []
    blocks.append(Code(yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=200), "yaml"))
    stated = {recipe.package or "version": hints.version, "Python": hints.python, **hints.pins}
    if pins := [f"{name} {version}" for name, version in stated.items() if version]:
        blocks += [Paragraph(["The report names these, which are kept where a build allows:"]), Bullets(pins)]
    return Fold("The script and its recipe" if script else "Recipe", blocks, key="recipe")


class _Dumper(yaml.SafeDumper):
    """As people write a recipe: lists on one line, and text of several lines as a block."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        return super().represent_sequence(tag, sequence, flow_style=True)

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
