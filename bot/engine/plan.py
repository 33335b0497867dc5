"""From the evidence to a plan: the finding so far, and what the stages need next, within the run's budget."""

import json
import zlib
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from bot.libraries.profile import module_of
from bot.model.evidence import Evidence
from bot.model.finding import Finding
from bot.model.lookups import Lookup
from bot.model.need import Done, Need
from bot.model.target import Candidate, Override, Record, Target
from bot.model.task import Task
from bot.reasons import reason
from bot.stages.investigate import investigate
from bot.targets.additions import hiding_the_bug, withheld_so_far
from bot.targets.coverage import should_cover
from bot.targets.requirements import environment_of
from bot.targets.templates import is_given_up, needs_wheels
from bot.verdict.finding import finding_of
from runners.contract import Dataset, EarlyStopBounds, Environment, Probe, Screening, Steps

HANG_SECONDS = 10  # for one statement, where a report says that it hangs


@dataclass(frozen=True)
class PlannedProbe:
    record: Record
    bounds: EarlyStopBounds | None = None
    reference: str | None = None
    screening: Screening | None = None

    def probe(self, task: Task, run_id: str, probe_id: str) -> Probe:
        recipe, target = task.recipe, self.record.target
        probe = Probe(
            id=probe_id,
            run_id=run_id,
            environment=self.record.environment,
            device=target.device,
            script=target.script or recipe.script,
            command=recipe.command,
            env=recipe.variants[target.variant].env if target.variant else {},
            steps=_steps(task),
            seed=_seed(task, target, self.record.repeat),
            timeout=recipe.timeout,
            fails_with=recipe.fails_with,
            patterns={name: metric.pattern for name, metric in recipe.metrics.items() if metric.pattern},
            data={
                name: Dataset(folder=data.folder, url=data.url, sha256=data.sha256 and data.sha256.lower())
                for name, data in recipe.data.items()
            },
            commit_file=task.profile.commit_file,
            timed=recipe.measures_time,
            band=self.bounds,
            watch=bool(target.override and target.override.traced),
            covers=self.record.covers,
            reference=self.reference,
        )
        if target.override and target.override.smaller:  # it must fail as it would under plain Python
            plain: dict[str, object] = {"steps": None, "fails_with": None, "patterns": {}, "screening": self.screening}
            return probe.model_copy(update=plain)
        return probe


@dataclass(frozen=True)
class Plan:
    finding: Finding
    probes: list[PlannedProbe]
    lookups: list[Lookup[Any]]


def plan(evidence: Evidence, run_id: str) -> Plan:
    """Valid for any set of results, so nothing is kept from one call to the next."""
    evidence = replace(evidence, packaged=is_given_up(evidence), withheld=withheld_so_far(evidence))
    planned = _plan(evidence, run_id)
    if planned.finding.done and needs_wheels(evidence, planned.finding):
        evidence = replace(evidence, packaged=True)
        planned = _plan(evidence, run_id)
    if planned.finding.done and (packages := hiding_the_bug(evidence, planned.finding)):
        planned = _plan(replace(evidence, withheld=packages), run_id)
    return planned


def _plan(evidence: Evidence, run_id: str) -> Plan:
    task, step = evidence.task, investigate(evidence)
    need = step if isinstance(step, Need) else Need(None)
    probes: list[PlannedProbe] = []
    lookups = list(need.lookups)
    planned: Counter[Target] = Counter()
    room = 0 if evidence.expired else task.max_probes - len(evidence.records)
    cut_short = False
    for request in need.probes:
        target = request.candidate.target
        repeats = range(len(evidence.records_of(target)) + planned[target], request.runs)
        cut_short |= len(repeats) > room - len(probes)
        repeats = repeats[: max(0, room - len(probes))]
        environment = _environment(evidence, request.candidate) if repeats else Need(None)
        if isinstance(environment, Need):
            lookups += environment.lookups
            continue
        covers = not planned[target] and should_cover(evidence, request)
        planned[target] += len(repeats)
        for repeat in repeats:
            record = Record(
                target=target,
                repeat=repeat,
                purpose=request.purpose,
                environment=environment.value,
                covers=covers and repeat == repeats[0],
                packaged=evidence.packaged,
            )
            # The second run always goes to its end, so a boundary never rests on stopped runs alone.
            bounds = None if repeat == 1 else request.bounds
            probes.append(PlannedProbe(record, bounds, request.reference, request.screening))
    running = any(record.result is None for record in evidence.records)
    done = evidence.expired or not (probes or lookups or running)
    spent = None
    if evidence.expired and isinstance(step, Need):
        spent = reason("time_limit", hours=task.max_hours)
    elif done and cut_short:
        spent = reason("probe_limit", probes=task.max_probes)
    finding = finding_of(evidence, step.value, run_id, done=done, spent=spent)
    return Plan(finding, probes, [] if done else list({lookup.key: lookup for lookup in lookups}.values()))


def _environment(evidence: Evidence, candidate: Candidate) -> Need[None] | Done[Environment]:
    """Repeats get the exact packages of the first result."""
    target = candidate.target
    may_overlay = candidate.exact or (candidate.template and not evidence.needs_own_wheel(target.build))
    for record in evidence.records_of(target):
        ran = record.result and record.result.python and not record.environment.conda
        if ran and (may_overlay or not record.overlaid):
            return Done(record.locked)
    replayed = dict(evidence.task.replays).get(target)
    return (
        Done(replayed) if replayed and (may_overlay or not replayed.template) else environment_of(evidence, candidate)
    )


def _steps(task: Task) -> Steps | None:
    recipe, claims = task.recipe, task.recipe.claims
    if not claims.readings:
        return None
    libraries = recipe.libraries.values()
    return Steps(
        module=recipe.package and module_of(recipe.package),
        names={pattern: line for each in libraries for pattern, line in each.names.items()},
        displays=tuple(way for each in libraries for way in each.displays),
        measures=claims.measures,
        statement_seconds=HANG_SECONDS if "hangs" in claims.complaints else None,
        notebook="notebook" in claims.complaints,
        pictures="draws" in claims.complaints or "display" in claims.complaints,
    )


def _seed(task: Task, target: Target, repeat: int) -> int:
    """Tensors are compared run by run, so their seeds pair up. Statistics want every seed to differ."""
    override = target.override or Override()
    own = [target.build, target.device, target.variant, override.day, override.swapped, override.pinned]
    paired = task.recipe.records_tensors or override.traced
    offset = 0 if paired else zlib.crc32(json.dumps(own).encode())
    return (task.seed + offset + (0 if override.same_seed else repeat)) % 2**31
