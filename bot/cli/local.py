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
from bot.cli.options import ANSWERED, INCONCLUSIVE
from bot.cli.sandboxed import runner_settings
from bot.engine.coordinator import Coordinator
from bot.engine.dispatcher import Dispatcher
from bot.engine.fleet.local import LocalFleet
from bot.engine.lookups.answers import Lookups
from bot.model.finding import Finding
from bot.model.task import Task
from bot.report import compose, terminal
from bot.report.document import Block, Paragraph
from bot.report.sentences import published
from bot.store.database import Database
from bot.store.runs import Runs
from runners.cache.locks import lock
from runners.contract import Model
from runners.runner import Runner

MAX_DEFAULT_RUNNERS = 8
INTERRUPTED = 130


def carry_out(
    tasks: Sequence[Task], no_sandbox: bool, runners: int | None, answers: Mapping[str, Model] | None = None
) -> list[Finding]:
    settings = runner_settings(no_sandbox)
    runs = Runs(Database(settings.home))
    owner = f"cli-{secrets.token_hex(4)}"
    count = runners or min(MAX_DEFAULT_RUNNERS, os.cpu_count() or 1)
    with ExitStack() as stack:
        stack.enter_context(lock(runs.lock_of(owner)))
        stack.callback(runs.lock_of(owner).unlink)
        run_ids = [runs.create(task, owner) for task in tasks]
        for key, answer in (answers or {}).items():
            runs.add_answer(run_ids[0], key, answer)
        fleet = LocalFleet(Runner(settings), count, as_machines=runners is not None)
        coordinator = Coordinator(runs, Dispatcher(fleet), Lookups(settings), owner, gather_seconds=0)
        stack.callback(coordinator.close)
        for run_id in run_ids:
            stack.callback(runs.close, run_id, "cancelled")
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            progress.follow(coordinator, runs, owner)
    findings = [finding for run_id in run_ids if (finding := runs.finding(run_id)) and finding.done]
    if len(findings) < len(run_ids):
        print(f"Cancelled. `reprobot show {run_ids[0][:8]}` has the results so far.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED)
    return findings


def show(blocks: Sequence[Block], *, unfold: bool = False) -> None:
    Console(width=None if sys.stdout.isatty() else 160).print(terminal.render(blocks, unfold=unfold))


def conclude(finding: Finding, as_json: bool) -> None:
    if as_json:
        print(published(finding))
    else:
        run_id = finding.run_id[:8]
        footer = Paragraph([f"Details: `reprobot show {run_id}`. Again: `reprobot replay {run_id}`."])
        show([*compose.compose(finding), footer])
    raise typer.Exit(ANSWERED if _answers(finding) else INCONCLUSIVE)


def _answers(finding: Finding) -> bool:
    """A bisect owes a culprit. With no repository to look in, the pair of builds is all that it was asked for."""
    if finding.mode == "bisect" and not finding.culprit:
        return any(remark.code == "name_the_repository" for remark in finding.remarks)
    return finding.verdict.kind != "inconclusive"
