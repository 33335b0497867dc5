"""What the watch of an accuracy suite says. Cells fail and recover one by one, so each failure has its own issue."""

from bot.builds.model import short
from bot.github.context import GitHubContext
from bot.model.finding import Finding
from bot.model.task import Task
from bot.present.accuracy import Row, rows_of
from bot.present.titles import title
from bot.store.posts import Post
from bot.store.watches import Watch

MAX_NAMED = 20


def excusing(task: Task, watch: Watch) -> Task:
    """Cells that have their issue are known, so the run goes on to any that fail anew."""
    known = (*task.recipe.known_failures, *watch.failing_cells)
    return task.model_copy(update={"recipe": task.recipe.model_copy(update={"known_failures": known})})


def conclude(context: GitHubContext, watch: Watch, finding: Finding) -> Watch:
    """The cursor stays where it is while a cell fails: beside the night before, a step would pass for a recovery."""
    rows = {row[0].name: row for row in rows_of(finding.accuracy)}
    if not any(_is_judged(row[-1:]) for row in rows.values()):
        return watch.model_copy(update={"seen": None} if not finding.verdict.newest else {})
    newest, failing = (
        finding.accuracy[-1].build,
        {name: run for name, run in watch.failing_cells.items() if name in rows},
    )
    has_baseline = any(_is_judged(row[:1]) for row in rows.values())
    mended = [name for name in failing if _is_judged(rows[name][:1]) and rows[name][-1].outcome == "pass"]
    _tell(context, watch, finding, mended, f"These cells pass again on {short(newest)}")
    lost = [] if has_baseline else [name for name in failing if rows[name][-1].outcome == "pass"]
    _tell(
        context, watch, finding, lost, "The build that these cells were set against is gone, so they are not followed"
    )
    failing = {name: run for name, run in failing.items() if name not in (*mended, *lost)}
    new = [name for name, row in rows.items() if row[-1].outcome == "fail" and not row[-1].known]
    if new and finding.verdict.kind in ("regression", "always_fails"):
        key, heading = watch.post_key(finding.run_id), f"{watch.task.name}: {title(finding)}"
        context.posts.put(Post(key=key, repository=watch.repository, kind="issue", title=heading))
        context.runs.attach(finding.run_id, key)
        failing |= dict.fromkeys(new, finding.run_id)
    stays = watch.cursor and has_baseline and (failing or new)
    cursor = watch.cursor if stays else newest
    return watch.model_copy(update={"failing": bool(failing), "failing_cells": failing, "cursor": cursor})


def _is_judged(cells: Row) -> bool:
    return all(cell.outcome in ("pass", "fail") for cell in cells)


def _tell(context: GitHubContext, watch: Watch, finding: Finding, names: list[str], what: str) -> None:
    """In the issue that reported each."""
    for run_id in dict.fromkeys(watch.failing_cells[name] for name in names):
        own = [f"`{name}`" for name in names if watch.failing_cells[name] == run_id]
        listed = ", ".join(own[:MAX_NAMED]) + f" and {len(own) - MAX_NAMED} more" * (len(own) > MAX_NAMED)
        if number := context.posts.published(watch.post_key(run_id)).remote_id:
            key, message = f"{watch.post_key(finding.run_id)}:{run_id}", f"{what}: {listed}."
            context.posts.put(
                Post(key=key, repository=watch.repository, kind="comment", number=number, message=message)
            )
