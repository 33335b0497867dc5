"""A sweep in two jobs: the gate reads the issues with its token, and the run works through them with none."""

import logging
import signal
from contextlib import suppress

from pydantic import TypeAdapter

from bot.actions.job import Job
from bot.campaigns.sweep.issues import issues_of
from bot.campaigns.sweep.sources import Item
from bot.campaigns.sweep.whole import Sweep, write_json
from bot.engine.tasks import TaskSettings
from bot.github.context import GitHubContext
from bot.github.issues import REPOSITORY, Issues
from bot.model.task import Task
from bot.recipe.errors import BadInput, Unreachable
from bot.store.database import Database
from runners.contract import Model

log = logging.getLogger(__name__)

MARK = "issues to sweep"


class Report(Model):
    number: int
    stamp: str
    title: str
    url: str | None
    task: Task | None = None
    problem: str = ""
    unreachable: bool = False

    def read(self) -> Task:
        if not self.task:
            raise (Unreachable if self.unreachable else BadInput)(self.problem)
        return self.task


def read_issues(context: GitHubContext, job: Job) -> None:
    address = REPOSITORY.fullmatch(job.github_repository)
    assert address
    labels = [label.strip() for label in job.sweep_labels.split(",") if label.strip()]
    items = issues_of(
        Issues(context, address), {}, "open", labels, job.sweep_limit, lambda wait: log.info("waiting %.0f s", wait)
    )
    context.database.set_mark(MARK, TypeAdapter(list[Report]).dump_json([_report(item) for item in items]))


def _report(item: Item) -> Report:
    report = Report(number=int(item.source), stamp=item.stamp, title=item.title, url=item.url)
    try:
        return report.model_copy(update={"task": item.read()})
    except BadInput as error:
        return report.model_copy(update={"problem": str(error), "unreachable": isinstance(error, Unreachable)})


def run_issues(plan: Database, job: Job) -> None:
    """When the job's hours are up it stops as if interrupted, and the next sweep goes on from there."""
    reports, results = TypeAdapter(list[Report]).validate_json(plan.mark(MARK)), job.folder("results")
    items = [Item(each.number, each.stamp, each.read, each.title, each.url) for each in reports]
    sweep = Sweep(job.github_repository, items)
    with sweep.start(runners=job.runners) as backlog, suppress(KeyboardInterrupt):
        for number in (signal.SIGALRM, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, TaskSettings.from_environment().max_hours * 3600)
        try:
            for entry in filter(None, backlog.entries()):
                log.info("[%d/%d] %s", len(backlog.ended), len(items), entry.line)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    log.info("%d of %d reports have ended", len(backlog.ended), len(items))
    (results / "sweep.html").write_text(sweep.page(backlog.in_order()), encoding="utf-8")
    with (results / "sweep.json").open("w", encoding="utf-8") as file:
        write_json(backlog.in_order(), file)
