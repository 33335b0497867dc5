"""What a post says now."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from bot.builds.model import MAIN
from bot.github.context import GitHubContext
from bot.github.marker import marker
from bot.github.said import Said
from bot.github.standing import is_superseded, said_by
from bot.model.finding import Finding, check_outcome
from bot.present import markdown
from bot.present.compose import compose, compose_checks, with_state
from bot.present.document import Block, Code, Fold, Link, Paragraph, Span, Strong
from bot.present.progress import Now
from bot.present.titles import check_title
from bot.store.posts import Post
from bot.store.runs import Run
from bot.verdict.builder import no_verdict

# The gravest first. GitHub counts `neutral` as a pass, so what could not run is never that.
CONCLUSIONS = {
    "regression": "failure",
    "inconclusive": "action_required",
    "always_fails": "neutral",
    "changed": "neutral",
    "fixed": "success",
    "not_reproduced": "success",
}


@dataclass(frozen=True)
class Content:
    body: str
    title: str
    conclusion: str | None  # None while it runs
    label: str | None
    page: str | None
    withdrawn: bool = False  # no longer worth a new comment, should the old one be gone
    said: Said | None = None

    @property
    def digest(self) -> str:
        shown = {name: value for name, value in vars(self).items() if name not in ("label", "withdrawn", "said")}
        return hashlib.sha256(json.dumps(shown, sort_keys=True).encode()).hexdigest()


def content_of(context: GitHubContext, post: Post, runs: list[Run]) -> Content:
    findings = [
        context.runs.finding(run.id)
        or Finding(run_id=run.id, verdict=no_verdict(), done=False, name=context.runs.task(run.id).name)
        for run in runs
    ]
    blocks: list[Block] = [Paragraph([post.message])] if post.message else []
    blocks += [Code(post.example)] if post.example else []
    states = {run.state for run in runs}
    if not runs:
        return _could_not_run(post, markdown.render(blocks))
    if refusal := findings[0].refusal:
        message = " ".join(filter(None, [post.message, str(refusal)]))
        return _could_not_run(post, markdown.render([Paragraph([message]), Code(refusal.example or "")]))
    state = next(state for state in ("open", "cancelled", "retracted", "done") if state in states)
    report = _report(context, post, runs, findings, state)
    gave_verdict = state == "done" and post.gives_verdict and not _is_check(post, findings)
    superseded = gave_verdict and is_superseded(context, post, runs[0])
    if superseded:
        report = [
            Paragraph([Strong("Superseded."), " A later command ran another script."]),
            Fold("What it said", report),
        ]
    pages = [context.config.page_url(run.id, run.token) for run in runs]
    footer = _footer(post, runs, findings, pages)
    kinds = [check_outcome(finding) for finding in findings]
    gravest = next(kind for kind in CONCLUSIONS if kind in kinds)
    title = {"open": "Running", "cancelled": "Cancelled"}.get(state) or check_title(gravest, findings)
    conclusion = {"open": None, "done": CONCLUSIONS[gravest]}.get(state, "cancelled")
    # The answer goes first, so that shortening keeps it.
    body = markdown.render([*report[:1], *blocks, *report[1:], Paragraph(footer)])
    said = said_by(context, post)
    label = post.labels.get(str(said.kind)) if said and said.state == "stands" else None
    withdrawn = superseded or state in ("cancelled", "retracted")
    first_line = marker(post.nonce, runs[0].id, pages[0], said)
    return Content(f"{first_line}\n{body}", title, conclusion, label, pages[0], withdrawn, said)


def unshowable(post: Post, runs: list[Run]) -> Content:
    """In place of a report that we fail to lay out."""
    ids = ", ".join(f"`{run.id}`" for run in runs)
    return _could_not_run(post, f"The report on {ids} cannot be shown, because of an error in reprobot.")


def _is_check(post: Post, findings: list[Finding]) -> bool:
    return post.kind == "check" or findings[0].mode == "check"


def _report(
    context: GitHubContext, post: Post, runs: list[Run], findings: list[Finding], state: str
) -> Sequence[Block]:
    if state == "open" and post.job:  # nothing there can report progress
        return [Paragraph([Strong("Running."), " The verdict will replace this comment."])]
    going = [run for run in runs if run.state == "open"]
    now = {run.id: Now.of(run.created, context.runs.records(run.id), progress={}, coarse=True) for run in going}
    if _is_check(post, findings):
        composed = compose_checks(findings, now)
    else:
        composed = compose(findings[0], now=now.get(runs[0].id))
    report = with_state(state, findings[0], composed)
    if state == "done" and post.verifies:
        return [Paragraph(_verification(findings[0])), *report]
    return report


def _footer(post: Post, runs: list[Run], findings: list[Finding], pages: list[str | None]) -> list[Span]:
    footer: list[Span] = []
    for run, finding, page in zip(runs, findings, pages, strict=True):
        replay = f"`reprobot replay {run.id}{'.zip' if post.job else ''}`"
        footer += [" · " if footer else "", replay if run.state != "open" else f"Run `{run.id}`"]
        footer += [" · ", Link(f"{finding.name}: logs" if len(runs) > 1 else "Logs and bundle", page)] if page else []
    footer += [" · ", Link("Logs, page and bundle", post.job)] if post.job else []
    return footer


def _could_not_run(post: Post, text: str) -> Content:
    return Content(f"{marker(post.nonce)}\n{text}", "Could not run", "action_required", None, None)


def _verification(finding: Finding) -> list[Span]:
    verdict = finding.verdict
    if verdict.newest != MAIN or verdict.kind == "inconclusive":
        return [Strong("The fix could not be verified."), " This issue was closed, and main gave no answer."]
    if verdict.kind == "fixed":
        return [Strong("The fix is verified."), " What failed before this issue was closed passes on main."]
    if verdict.kind in ("regression", "always_fails"):
        return [Strong("Still fails on main,"), " although this issue was closed."]
    return [Strong("The fix could not be verified."), " No build that was run fails in a way that main mends."]
