"""Carries tasks out in this process, with a live table, and prints what they found."""

import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

import typer
from rich.console import Console

from bot import api
from bot.cli import progress
from bot.cli.options import ANSWERED, INCONCLUSIVE, INTERRUPTED
from bot.cli.refusals import tell_program
from bot.engine.lookups.answers import GitCredentials, no_credentials
from bot.engine.renewal import NOTHING, Learned
from bot.model.finding import Finding
from bot.model.task import Task
from bot.present import compose, terminal
from bot.present.document import Block, Paragraph, printable
from bot.present.sentences import published, say


def carry_out(
    tasks: Sequence[Task],
    no_sandbox: bool = False,
    runners: int | None = None,
    learned: Learned = NOTHING,
    credentials: GitCredentials = no_credentials,
) -> list[Finding]:
    with api.on_this_machine(no_sandbox=no_sandbox, runners=runners, credentials=credentials) as session:
        stop_on_termination()
        run_ids = [session.submit(task, learned) for task in tasks]
        with suppress(KeyboardInterrupt):
            progress.follow(session)
    findings = [session.status(run_id).finding for run_id in run_ids]
    if not all(finding.done or finding.minimal for finding in findings):  # a script half shrunk is worth showing
        message = f"Cancelled. `reprobot show {run_ids[0][:8]}` has the results so far."
        tell_program("cancelled", message)
        print(message, file=sys.stderr)
        raise typer.Exit(INTERRUPTED)
    return findings


def stop_on_termination() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def show(blocks: Sequence[Block], *, unfold: bool = False) -> None:
    Console(width=None if sys.stdout.isatty() else 160).print(terminal.render(blocks, unfold=unfold))


def conclude(finding: Finding, as_json: bool, *, owes_script: bool = False) -> None:
    if finding.refusal:
        print(*(printable(say(note)) for note in finding.notes[-1:]), file=sys.stderr)  # why no draft counts
        raise finding.refusal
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
