"""Carries a sweep out: on this machine, on a fleet, or through the service. Shows it, and writes its results."""

import json
import re
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from bot.campaigns.sweep import sources
from bot.campaigns.sweep.admission import Admission
from bot.campaigns.sweep.backlog import POLL_SECONDS, Backlog
from bot.cli import local, recipes
from bot.cli.options import Shared
from bot.engine.lookups.answers import Lookups
from bot.engine.tasks import TaskSettings, make_task
from bot.model.task import Task
from bot.present import terminal
from bot.present.backlog import Entry, compose_backlog, unread
from bot.present.sentences import published
from bot.recipe.errors import BadInput, validate
from bot.recipe.model import Fields
from bot.store.database import Database
from bot.store.runs import SERVICE, Runs
from bot.web.sweep import sweep_page
from runners.cache.entries import digest
from runners.cache.locks import try_lock
from runners.settings import RunnerSettings, SettingError

if TYPE_CHECKING:
    from bot.campaigns.sweep.posting import Posting
    from bot.github.issues import Issues

RIVAL = "Another reprobot takes the results from REPROBOT_REDIS_URL. Run the sweep with that service's REPROBOT_HOME."
AHEAD = 2  # installs mostly wait for the index, and other reports have work for the cores meanwhile
ERRORS = Console(stderr=True, soft_wrap=True)


@dataclass(frozen=True)
class Chosen:
    name: str
    items: Sequence[sources.Item]
    issues: "Issues | None" = None


def choose(source: str, shared: Shared, labels: Sequence[str], state: str, limit: int | None, *, post: bool) -> Chosen:
    overrides = recipes.overrides_in(vars(shared))
    validate(Fields, overrides)  # or a slip in an option would be blamed on each report

    def read(path: Path) -> Task:
        return make_task(recipes.load_recipe(path, vars(shared)), name=path.name)

    if (folder := Path(source).expanduser()).exists():
        if post or labels or state != "open":
            raise BadInput("`--post`, `--label` and `--state` need a repository, and this is a folder.")
        return Chosen(str(folder.resolve()), sources.files_in(folder, read, limit))
    from bot.campaigns.sweep.issues import issues_of
    from bot.github.issues import REPOSITORY  # slow to import, and a folder needs none of it

    if not (address := REPOSITORY.fullmatch(source.strip())):
        raise BadInput(f"`{source}` is neither a folder nor a repository's OWNER/NAME.")
    issues = recipes.issues_at(address, f"repository {address['name']}, and there is no such folder")
    if post and not (issues.context.config.github_token or issues.context.client.is_app):
        raise BadInput("`--post` needs REPROBOT_GITHUB_TOKEN, or the App's id and key.")

    def on_wait(seconds: float) -> None:
        _say(f"GitHub asks for a pause of {seconds:.0f} s. With REPROBOT_GITHUB_TOKEN its limits are higher.")

    return Chosen(issues.repository.name, issues_of(issues, overrides, state, labels, limit, on_wait), issues)


def carry_out(chosen: Chosen, shared: Shared, html: Path | None, *, post: bool) -> None:
    settings, issues = RunnerSettings.from_environment(), chosen.issues
    runs, entries = Runs(Database(settings.home)), list[Entry]()
    stem = re.sub(r"[^\w.-]+", "-", chosen.name).strip("-")[-100:]
    page = html or settings.home / "sweeps" / f"{stem}.html"
    with ExitStack() as stack:
        if not stack.enter_context(try_lock(runs.lock_of(f"sweep-{digest(chosen.name)}"))):
            raise BadInput(f"Another sweep of {chosen.name} is running.")
        _write(page, None)
        lookups = Lookups(settings, issues.credentials) if issues else Lookups(settings)
        owner, step = _engine(stack, runs, lookups, shared, settings)
        posting = _posting(issues, stack, alone=owner != SERVICE) if issues and post else None
        if issues and owner == SERVICE and issues.repository.private:  # the service fetches with its own credentials
            issues.context.watches.remember(issues.repository)
        limits = TaskSettings.from_environment().model_dump(mode="json", exclude={"redis_url"})
        reading = digest(recipes.overrides_in(vars(shared)), limits, version("reprobot"))
        backlog = Backlog(
            chosen.items,
            Admission(runs, lookups, owner, issues.repository.name if issues else "", chosen.name, reading),
        )
        stack.callback(backlog.close)
        with suppress(KeyboardInterrupt):
            _follow(backlog, step, entries, posting)
    order = {item.source: at for at, item in enumerate(chosen.items)}
    entries.sort(key=lambda entry: order[entry.source])
    _write(page, sweep_page(chosen.name if issues else Path(chosen.name).name, entries))
    _print_json(runs, entries) if shared.as_json else local.show(compose_backlog(entries))
    _say(f"The page is {page}")
    if len(entries) < len(chosen.items) or (posting and posting.waiting):
        _say(f"Stopped after {len(entries)} of {len(chosen.items)}. The same command goes on from here.")
        raise typer.Exit(local.INTERRUPTED)


def _engine(
    stack: ExitStack, runs: Runs, lookups: Lookups, shared: Shared, settings: RunnerSettings
) -> tuple[str, Callable[[], None]]:
    """Who owns the runs, and what lets them advance. Only one coordinator can share a fleet fairly."""
    with try_lock(runs.lock_of("serve")) as no_service:
        if not no_service:
            local.stop_on_termination()
            return SERVICE, lambda: time.sleep(POLL_SECONDS)
    if not settings.redis_url:
        dispatcher = local.local_dispatcher(shared.no_sandbox, shared.runners, ahead=0 if shared.runners else AHEAD)
        coordinator = local.coordinate(stack, runs, dispatcher, lookups)
        return coordinator.owner, coordinator.step
    from bot.config import Config
    from bot.engine.dispatcher import Dispatcher
    from bot.engine.fleet.remote import RemoteFleet

    fleet = RemoteFleet(settings.redis_url, lookups.blobs)
    dispatcher = Dispatcher(fleet, Config.from_environment().lease_seconds)
    coordinator, started = local.coordinate(stack, runs, dispatcher, lookups), time.monotonic()

    def step() -> None:
        coordinator.step()
        if fleet.contested:
            raise SettingError(RIVAL)
        if not fleet.was_staffed and time.monotonic() > started + dispatcher.lease_seconds:
            raise SettingError("No runner answers at REPROBOT_REDIS_URL. Start `reprobot worker`, or unset it.")

    return coordinator.owner, step


def _posting(issues: "Issues", stack: ExitStack, *, alone: bool) -> "Posting":
    import threading

    from bot.campaigns.sweep.posting import Posting
    from bot.github.publisher import Publisher
    from bot.service.chores import Chore

    if alone:  # else the service's publisher does it
        stopping = threading.Event()
        stack.callback(stopping.set)
        Chore("outbox", Publisher(issues.context).work, POLL_SECONDS, stopping)
    return Posting(issues)


def _follow(backlog: Backlog, step: Callable[[], None], entries: list[Entry], posting: "Posting | None") -> None:
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns, TimeRemainingColumn(), console=ERRORS, transient=True, disable=not ERRORS.is_terminal
    ) as bar:
        total = len(backlog.items)
        task = bar.add_task("Starting", total=total)
        for entry in backlog.entries(step):
            if entry:
                entries.append(entry)
                _say(f"[{len(entries)}/{total}] {entry.line}")
            if posting:
                posting.add(entry) if entry else None
                posting.release()
            bar.update(task, completed=len(entries), description=f"{len(backlog.open)} in hand")
        if posting and posting.waiting:
            _say(f"{len(posting.waiting)} verdicts are left to post, at the pace that GitHub allows.")
        while posting and posting.unsettled:
            posting.release()
            bar.update(task, description=f"{len(posting.waiting)} to post")
            time.sleep(POLL_SECONDS)
    if posting:
        _say(f"Posted {posting.posted} of {len(posting.released)} new verdicts.")


def _print_json(runs: Runs, entries: Sequence[Entry]) -> None:
    """One finding at a time: together they can be hundreds of megabytes."""
    sys.stdout.write('{"schema": 1, "findings": [')
    for number, entry in enumerate(entries):
        finding = (not entry.unread and runs.finding(entry.run_id)) or unread(entry.unread)
        sys.stdout.write(
            f"{',' * bool(number)}\n{json.dumps({'source': entry.source, **json.loads(published(finding))})}"
        )
    print("\n]}")


def _write(page: Path, text: str | None) -> None:
    """With no text it only finds out, before hours are spent, that it could."""
    try:
        page.parent.mkdir(parents=True, exist_ok=True)
        with page.open("w" if text else "a", encoding="utf-8") as file:
            file.write(text or "")
    except OSError as error:
        raise BadInput(f"`{page}` cannot be written: {error.strerror}.") from None


def _say(text: str) -> None:
    ERRORS.print(terminal.line([text]))
