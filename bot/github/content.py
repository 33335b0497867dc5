"""What a post says now."""

from dataclasses import dataclass

from bot.github.context import GitHubContext
from bot.github.marker import marker
from bot.model.finding import Finding, check_outcome
from bot.report import markdown
from bot.report.compose import compose, compose_checks, with_state
from bot.report.document import Block, Code, Link, Paragraph, Span
from bot.report.wording import CHECK_TITLES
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


def content_of(context: GitHubContext, post: Post, runs: list[Run]) -> Content:
    unstarted = no_verdict()
    findings = [
        context.runs.finding(run.id)
        or Finding(run_id=run.id, verdict=unstarted, done=False, name=context.runs.task(run.id).name)
        for run in runs
    ]
    blocks: list[Block] = [Paragraph([post.message])] if post.message else []
    blocks += [Code(post.example)] if post.example else []
    states = {run.state for run in runs}
    if not runs:
        return Content(
            f"{marker(post.nonce)}\n{markdown.render(blocks)}", "Could not run", "action_required", None, None
        )
    state = next(state for state in ("open", "cancelled", "retracted", "done") if state in states)
    is_check = post.kind == "check" or findings[0].mode == "check"
    report = with_state(state, findings[0], compose_checks(findings) if is_check else compose(findings[0]))
    pages = [context.config.page_url(run.id, run.token) for run in runs]
    footer: list[Span] = []
    for run, finding, page in zip(runs, findings, pages, strict=True):
        footer += [" · " if footer else "", f"`reprobot replay {run.id}`" if run.state != "open" else f"Run `{run.id}`"]
        footer += [" · ", Link(f"{finding.name}: logs" if len(runs) > 1 else "Logs and bundle", page)] if page else []
    kinds = [check_outcome(finding) for finding in findings]
    gravest = next(kind for kind in CONCLUSIONS if kind in kinds)
    title = {"open": "Running", "cancelled": "Cancelled"}.get(state) or CHECK_TITLES[gravest]
    conclusion = {"open": None, "done": CONCLUSIONS[gravest]}.get(state, "cancelled")
    # The answer goes first, so that shortening keeps it.
    body = markdown.render([*report[:1], *blocks, *report[1:], Paragraph(footer)])
    label = post.labels.get(findings[0].verdict.kind) if state == "done" else None
    return Content(f"{marker(post.nonce, runs[0].id, pages[0])}\n{body}", title, conclusion, label, pages[0])
