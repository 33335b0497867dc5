"""Carries tasks out in this process, with a live table, and prints what they found."""

import os
import secrets
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress

import typer
from rich.console import Console

from bot.cli import progress
from bot.cli.options import ANSWERED, INCONCLUSIVE, Shared
from bot.cli.recipes import Loaded
from bot.cli.sandboxed import runner_settings
from bot.engine.coordinator import RUNNERS_GATHER_SECONDS, Coordinator
from bot.engine.dispatcher import Dispatcher
from bot.engine.fleet.local import LocalFleet
from bot.engine.lookups.answers import GitCredentials, Lookups, no_credentials
from bot.model.finding import Finding
from bot.model.task import Task
from bot.present import compose, terminal
from bot.present.document import Block, Paragraph
from bot.present.sentences import published
from bot.store.database import Database
from bot.store.runs import Runs
from runners.cache.locks import lock
from runners.contract import Model
from runners.runner import Runner
from runners.settings import RunnerSettings

MAX_DEFAULT_RUNNERS = 8
INTERRUPTED = 130


def answer(loaded: Loaded, shared: Shared) -> None:
    task, options = loaded.task, (shared.no_sandbox, shared.runners)
    (finding,) = carry_out([task], *options, credentials=loaded.credentials, earlier=loaded.earlier)
    conclude(finding, shared.as_json, owes_script=task.minimize == "asked")


def local_dispatcher(no_sandbox: bool, runners: int | None, *, ahead: int = 0) -> Dispatcher:
    count = runners or min(MAX_DEFAULT_RUNNERS, os.cpu_count() or 1)
    runner = Runner(runner_settings(no_sandbox), cores=count)
    return Dispatcher(LocalFleet(runner, count + ahead, as_machines=runners is not None), ahead=ahead)


def coordinate(stack: ExitStack, runs: Runs, dispatcher: Dispatcher, lookups: Lookups) -> Coordinator:
    """For runs of this command's own, until the stack closes."""
    owner = f"cli-{secrets.token_hex(4)}"
    stack.enter_context(lock(runs.lock_of(owner)))
    stack.callback(runs.lock_of(owner).unlink)
    gather_seconds = 0 if isinstance(dispatcher.fleet, LocalFleet) else RUNNERS_GATHER_SECONDS
    coordinator = Coordinator(runs, dispatcher, lookups, owner, gather_seconds=gather_seconds)
    stack.callback(coordinator.close)
    stop_on_termination()
    return coordinator


def stop_on_termination() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def carry_out(
    tasks: Sequence[Task],
    no_sandbox: bool,
    runners: int | None,
    answers: Mapping[str, Model] | None = None,
    credentials: GitCredentials = no_credentials,
    earlier: str | None = None,
) -> list[Finding]:
    dispatcher, settings = local_dispatcher(no_sandbox, runners), RunnerSettings.from_environment()
    runs = Runs(Database(settings.home))
    with ExitStack() as stack:
        coordinator = coordinate(stack, runs, dispatcher, Lookups(settings, credentials))
        run_ids = [runs.create(task, coordinator.owner) for task in tasks]
        for run_id in run_ids:
            stack.callback(runs.close, run_id, "cancelled")
        runs.hand_down(run_ids[0], runs.records(earlier or ""), answers or runs.answers(earlier or ""))
        with suppress(KeyboardInterrupt):
            progress.follow(coordinator, runs, coordinator.owner)
    findings = [finding for run_id in run_ids if (finding := runs.finding(run_id)) and finding.done]
    if (stopped := runs.finding(run_ids[0])) and not stopped.done and stopped.minimal:
        return [stopped]
    if len(findings) < len(run_ids):
        print(f"Cancelled. `reprobot show {run_ids[0][:8]}` has the results so far.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED)
    return findings


def show(blocks: Sequence[Block], *, unfold: bool = False) -> None:
    Console(width=None if sys.stdout.isatty() else 160).print(terminal.render(blocks, unfold=unfold))


def conclude(finding: Finding, as_json: bool, *, owes_script: bool = False) -> None:
    if as_json:
        print(published(finding))
    else:
        run_id = finding.run_id[:8]
        footer = Paragraph([f"Details: `reprobot show {run_id}`. Again: `reprobot replay {run_id}`."])
        blocks = compose.compose(finding)
        show([*(blocks if finding.done else compose.with_state("cancelled", finding, blocks)), footer])
    if not finding.done:
        raise typer.Exit(INTERRUPTED)
    raise typer.Exit(ANSWERED if _answers(finding) and (finding.minimal or not owes_script) else INCONCLUSIVE)


def _answers(finding: Finding) -> bool:
    """A bisect owes a culprit. With no repository to look in, the pair of builds is all that it was asked for."""
    if finding.mode == "bisect" and not finding.culprit:
        return any(remark.code == "name_the_repository" for remark in finding.remarks)
    return finding.verdict.kind != "inconclusive"
