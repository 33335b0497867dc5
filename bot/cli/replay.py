"""Repeats an earlier run, and sets then against now."""

import json
import re
import sys
from typing import Annotated

import typer
from typer import Argument, Option

from bot.builds.model import PATCHED, short
from bot.builds.releases.selection import version_of
from bot.bundle import Bundle
from bot.cli import bundles, local, options
from bot.engine.fleet.sandboxed import runner_settings
from bot.engine.plan import PlannedProbe
from bot.engine.renewal import Learned
from bot.engine.tasks import make_task, with_patch
from bot.model.finding import Finding
from bot.model.lookups import Builds, Commits, Suspects
from bot.model.target import Record, Target
from bot.model.task import Task
from bot.present import compose
from bot.present.document import Block, Paragraph, Strong, Table, printable
from bot.present.sentences import published, say
from bot.present.tables import OUTCOMES
from bot.present.titles import title
from bot.present.wording import name_of
from bot.recipe.errors import BadInput, validate
from bot.recipe.model import Recipe
from runners.errors import Unavailable
from runners.runner import Runner

EVIDENCE = ("pass", "fail", "differs")


def replay(
    run: Annotated[str, Argument(help="A run's id, a bundle file, or the address of the bot's comment.")],
    build: Annotated[str | None, Option(help="Try this version or commit in place of the run's own.")] = None,
    shell: Annotated[bool, Option("--shell", help="Open a shell in the failing build.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Allow the indexes and repositories that it names.")] = False,
    as_json: options.Json = False,
    no_sandbox: options.NoSandbox = False,
    runners: options.Runners = None,
) -> None:
    bundle = bundles.obtain(run, trusted=yes).as_judged()
    if shell:
        _open_shell(bundle, build, no_sandbox)
    elif build:
        (finding,) = local.carry_out([_task_with(bundle, build)], no_sandbox, runners)
        local.conclude(finding, as_json)
    else:
        _repeat(bundle, as_json, no_sandbox, runners)


def _repeat(bundle: Bundle, as_json: bool, no_sandbox: bool, runners: int | None) -> None:
    shown = {row.target for row in bundle.finding.rows}
    shown |= {Target(cell.build, cell.device) for cell in bundle.finding.accuracy}
    exact = {
        record.target: _from_repository(record)
        for record in bundle.records
        if record.target.row in shown and record.result and record.result.python
    }
    replays = [(target, record.environment) for target, record in exact.items()]
    guided = any(key.startswith(Suspects.kind) for key in bundle.answers)
    task = bundle.task.model_copy(update={"replays": replays, "private": False, "guided": guided})
    listings = (Builds.kind, Commits.kind)
    answers = {key: answer for key, answer in bundle.typed_answers().items() if key.startswith(listings)}
    (now,) = local.carry_out([task], no_sandbox, runners, Learned(answers=answers))
    blocks, status = _then_against_now(bundle.finding, now)
    if as_json:
        print(json.dumps({**json.loads(published(now)), "agrees": status == options.ANSWERED}, indent=2))
    else:
        says_nothing_new = status == options.ANSWERED and bundle.finding.done
        local.show(blocks if says_nothing_new else [*blocks, *compose.compose(now)])
    raise typer.Exit(status)


def _open_shell(bundle: Bundle, build: str | None, no_sandbox: bool) -> None:
    record = _from_repository(_record_for(bundle, build))
    probe = PlannedProbe(record).probe(bundle.task, bundle.finding.run_id, "shell")
    how = "python script.py" if probe.script else probe.command
    print(printable(f"A shell in {short(record.target.build)}. To see the symptom: {how}"), file=sys.stderr)
    try:
        raise typer.Exit(Runner(runner_settings(no_sandbox)).shell(probe))
    except Unavailable as error:
        print(printable(f"The build cannot be had: {error}"), file=sys.stderr)
        raise typer.Exit(options.INCONCLUSIVE) from None


def _from_repository(record: Record) -> Record:
    """With exactly its packages. A private tree is not in the bundle, so the user's own git rights fetch it."""
    environment = record.locked
    source = environment.source and environment.source.model_copy(update={"archive": None})
    return record.model_copy(update={"environment": environment.model_copy(update={"source": source})})


def _record_for(bundle: Bundle, build: str | None) -> Record:
    first_bad = bundle.finding.verdict.after
    rows = sorted(bundle.finding.rows, key=lambda row: (row.outcome != "fail", row.build != first_bad))
    for row in (row for row in rows if row.build.startswith(build or "")):
        for record in bundle.records:
            if record.target.row == row.target and record.result and record.result.python:
                return record
    raise BadInput(f"The run installed no build{f' named `{build}`' if build else ''}.")


def _task_with(bundle: Bundle, build: str) -> Task:
    """Beside the build that failed, so that the same symptom is looked for."""
    recipe, verdict = bundle.task.recipe, bundle.finding.verdict
    failing = verdict.after or verdict.oldest
    fields: dict[str, object] = {**recipe.model_dump(mode="json"), "environments": {}, "good": None, "bad": None}
    if build.lower() in ("latest", "nightly") or (version_of(build) and "." in build):
        versions = [build, *([failing] if failing and version_of(failing) else [])]
        versions = [each.removesuffix(PATCHED) for each in versions]
        task = make_task(validate(Recipe, {**fields, "versions": versions}), name=bundle.task.name)
        return with_patch(task, bundle.task.patch)
    if not recipe.repo or not failing:
        raise BadInput(f"`{build}` is not a version, and the run names no repository to look it up in.")
    environments = {"then": {"version" if version_of(failing) else "commit": failing}, "now": {"commit": build}}
    return make_task(validate(Recipe, {**fields, "environments": environments}), name=bundle.task.name)


def _then_against_now(then: Finding, now: Finding) -> tuple[list[Block], int]:
    current = {row.target: row for row in now.rows}
    rows, lost, flipped = [], [], False
    for row in (row for row in then.rows if row.outcome in EVIDENCE):
        name = name_of(row.build, row.twist, row.device, row.variant)
        if again := current.get(row.target):
            rows.append([[name], [OUTCOMES[row.outcome]], [OUTCOMES[again.outcome]]])
            flaky = 0 < row.failures < row.runs or any(each.levels for each in (then if then.done else now).boundaries)
            unjudged = then.verdict.kind == "changed" and "fail" not in (row.outcome, again.outcome)
            same = again.outcome in (row.outcome, "unavailable") or (unjudged and again.outcome in EVIDENCE)
            flipped |= not same and not flaky
            if again.outcome == "unavailable":
                gone, why = f"The {row.kind} {short(row.build)} has vanished or changed since", say(again.detail)
                lost.append(f"{gone if re.search('404|[Hh]ash mismatch', why) else name}: {why}")

    cells = {(cell.name, cell.build): cell.outcome for cell in now.accuracy}
    for cell in then.accuracy:
        outcome = cells.get((cell.name, cell.build))
        if cell.outcome in EVIDENCE and outcome != cell.outcome:
            name = f"{cell.name} {short(cell.build)}"
            rows.append([[name], [OUTCOMES[cell.outcome]], [OUTCOMES[outcome or "unavailable"]]])
            flipped |= outcome in EVIDENCE
            lost += [] if outcome in EVIDENCE else [f"`{name}` could not be judged this time."]

    def answer(finding: Finding) -> object:
        culprit = finding.culprit and finding.culprit.model_dump(exclude={"confidence", "lines"})
        verdict = finding.verdict
        return verdict.kind, verdict.before, verdict.after, verdict.first_fixed, culprit

    if flipped or (then.done and answer(then) != answer(now) and not lost and now.verdict.kind != "inconclusive"):
        opening, status = "The replay disagrees.", options.DISAGREES
    elif lost or now.verdict.kind == "inconclusive":
        opening, status = "The replay is incomplete.", options.INCONCLUSIVE
    else:
        opening, status = "The replay agrees.", options.ANSWERED
    earlier = title(then) if then.done else "no verdict, since the run did not finish"
    summary = Paragraph([Strong(opening), f" Then: {earlier}. Now: {title(now)}."])
    return [summary, *(Paragraph([line]) for line in lost), Table(["build", "then", "now"], rows)], status
