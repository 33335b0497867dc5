"""Chooses a sweep's reports, shows it while it goes, and prints its results."""

import re
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Literal

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from typer import Argument, Exit, Option

from bot.campaigns.sweep.backlog import POLL_SECONDS, Backlog
from bot.campaigns.sweep.issues import issues_of
from bot.campaigns.sweep.posting import Posting
from bot.campaigns.sweep.sources import files_in
from bot.campaigns.sweep.whole import Sweep, write_json
from bot.cli import local, options
from bot.github.issues import REPOSITORY
from bot.github.publisher import Publisher
from bot.inputs import tasks as inputs
from bot.present import terminal
from bot.present.backlog import compose_backlog
from bot.recipe.errors import BadInput, validate
from bot.recipe.model import Fields
from bot.service.chores import Chore
from bot.store.runs import SERVICE
from runners.settings import home

ERRORS = Console(stderr=True, soft_wrap=True)


@options.with_shared
def sweep(
    shared: options.Shared,
    source: Annotated[str, Argument(help="A folder of reports, or a repository as OWNER/NAME.")],
    labels: Annotated[list[str] | None, Option("--label", help="Only issues that have it. Repeatable.")] = None,
    state: Annotated[Literal["open", "closed", "all"], Option(case_sensitive=False, help="Which issues.")] = "open",
    limit: Annotated[int | None, Option(min=1, help="At most this many, the newest issues first.")] = None,
    html: Annotated[Path | None, Option(help="Where to write the page. Default: in REPROBOT_HOME.")] = None,
    post: Annotated[bool, Option("--post", help="Comment on each issue that gets a verdict, and label it.")] = False,
) -> None:
    overrides, folder = inputs.overrides_in(vars(shared)), Path(source).expanduser()
    validate(Fields, overrides)  # or a slip in an option would be blamed on each report
    if folder.exists():
        if post or labels or state != "open":
            raise BadInput("`--post`, `--label` and `--state` need a repository, and this is a folder.")
        items = files_in(folder, lambda path: inputs.file_task(path, overrides), limit)
        _carry_out(Sweep(str(folder.resolve()), items, overrides), shared, html, None)
        return
    if not (address := REPOSITORY.fullmatch(source.strip())):
        raise BadInput(f"`{source}` is neither a folder nor a repository's OWNER/NAME.")
    issues = inputs.issues_at(address, f"repository {address['name']}, and there is no such folder")
    if post and not (issues.context.config.github_token or issues.context.client.is_app):
        raise BadInput("`--post` needs REPROBOT_GITHUB_TOKEN, or the App's id and key.")
    items = issues_of(issues, overrides, state, labels or [], limit, _announce_pause)
    _carry_out(Sweep(issues.repository.name, items, overrides, issues), shared, html, Posting(issues) if post else None)


def _carry_out(chosen: Sweep, shared: options.Shared, html: Path | None, posting: Posting | None) -> None:
    stem = re.sub(r"[^\w.-]+", "-", chosen.name).strip("-")[-100:]
    page = html or home() / "sweeps" / f"{stem}.html"
    with chosen.start(no_sandbox=shared.no_sandbox, runners=shared.runners) as backlog, ExitStack() as stack:
        local.stop_on_termination()
        _write(page, None)
        if posting and backlog.session.owner != SERVICE:  # else the service's publisher does it
            stopping = threading.Event()
            stack.callback(stopping.set)
            Chore("outbox", Publisher(posting.context).work, POLL_SECONDS, stopping)
        with suppress(KeyboardInterrupt):
            _follow(backlog, posting)
    entries = backlog.in_order()
    _write(page, chosen.page(entries))
    if shared.as_json:
        write_json(entries, sys.stdout)
    else:
        local.show(compose_backlog(entries))
    _say(f"The page is {page}")
    if len(entries) < len(chosen.items) or (posting and posting.waiting):
        _say(f"Stopped after {len(entries)} of {len(chosen.items)}. The same command goes on from here.")
        raise Exit(options.INTERRUPTED)


def _follow(backlog: Backlog, posting: Posting | None) -> None:
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bar = Progress(*columns, TimeRemainingColumn(), console=ERRORS, transient=True, disable=not ERRORS.is_terminal)
    total = len(backlog.items)
    with bar:
        task = bar.add_task("Starting", total=total)
        for entry in backlog.entries():
            if entry:
                _say(f"[{len(backlog.ended)}/{total}] {entry.line}")
            if posting and entry:
                posting.add(entry)
            if posting:
                posting.release()
            bar.update(task, completed=len(backlog.ended), description=f"{len(backlog.open)} in hand")
        if posting and posting.waiting:
            _say(f"{len(posting.waiting)} verdicts are left to post, at the pace that GitHub allows.")
        while posting and posting.unsettled:
            posting.release()
            bar.update(task, description=f"{len(posting.waiting)} to post")
            time.sleep(POLL_SECONDS)
    if posting:
        _say(f"Posted {posting.posted} of {len(posting.released)} new verdicts.")


def _write(page: Path, text: str | None) -> None:
    """With no text it only finds out, before hours are spent, that it could."""
    try:
        page.parent.mkdir(parents=True, exist_ok=True)
        with page.open("w" if text else "a", encoding="utf-8") as file:
            file.write(text or "")
    except OSError as error:
        raise BadInput(f"`{page}` cannot be written: {error.strerror}.") from None


def _announce_pause(seconds: float) -> None:
    _say(f"GitHub asks for a pause of {seconds:.0f} s. With REPROBOT_GITHUB_TOKEN its limits are higher.")


def _say(text: str) -> None:
    ERRORS.print(terminal.line([text]))
