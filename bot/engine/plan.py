"""From the evidence to a plan: the finding so far, and what the stages need next, within the run's budget."""

import json
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bot.model.evidence import Evidence
from bot.model.finding import Finding
from bot.model.lookups import Lookup
from bot.model.need import Done, Need
from bot.model.target import Candidate, Override, Record, Target
from bot.model.task import Task
from bot.reasons import reason
from bot.stages import short_cuts
from bot.stages.investigate import investigate
from bot.targets.additions import hiding_the_bug, withheld_so_far
from bot.targets.coverage import should_cover
from bot.targets.instruments import instruments_for
from bot.targets.requirements import environment_of
from bot.targets.templates import is_given_up, needs_wheels
from bot.targets.warmth import fork_for, heavy_modules, is_in_use, script_to_warm_for, warm_ups_for
from bot.verdict.finding import decision_on, finding_of
from runners.contract import Dataset, EarlyStopBounds, Environment, Fork, Probe, Screening


@dataclass(frozen=True)
class PlannedProbe:
    record: Record
    bounds: EarlyStopBounds | None = None
    reference: str | None = None
    screening: Screening | None = None
    fork: Fork | None = None
    drafted: Task | None = None  # in place of the run's own

    def gpus(self, task: Task) -> int:
        return task.recipe.gpus_needed if self.record.target.device == "cuda" else 1

    def probe(self, task: Task, run_id: str, probe_id: str) -> Probe:
        recipe, target = task.recipe, self.record.target
        probe = Probe(
            id=probe_id,
            run_id=run_id,
            environment=self.record.environment,
            device=target.device,
            gpus=self.gpus(task),
            script=target.script or recipe.script,
            command=recipe.command,
            env=recipe.variants[target.variant].env if target.variant else {},
            screening=self.screening,
            warm_ups=warm_ups_for(recipe, script_to_warm_for(recipe, target)),
            fork=self.fork,
            heavy_modules=tuple(heavy_modules()),
            seed=_seed(task, target, self.record.repeat),
            timeout=recipe.timeout,
            fails_with=recipe.fails_with,
            reported=tuple(each.message for each in recipe.claims.named("actual") if each.message),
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
        return probe.model_copy(update=instruments_for(recipe, self.record))


@dataclass(frozen=True)
class Plan:
    finding: Finding
    probes: list[PlannedProbe]
    lookups: list[Lookup[Any]]
    evidence: Evidence  # as the stages saw it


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


def with_whole_trace(planned: Plan, records: Sequence[Record]) -> Plan:
    """With the probes that the stages did not see, so that each probe keeps its place in the trace."""
    judged = dict(zip(map(id, planned.evidence.records), planned.finding.trace, strict=True))
    trace = tuple(judged.get(id(each)) or decision_on(each, "set_aside" if each.result else None) for each in records)
    return replace(planned, finding=planned.finding.model_copy(update={"trace": trace}))


def _plan(evidence: Evidence, run_id: str) -> Plan:
    evidence = short_cuts.without(evidence, (name for record in evidence.records for name in record.given_up))
    planned = _within_budget(short_cuts.as_stages_see_it(evidence), run_id)
    misled = short_cuts.first_to_give_up(evidence, planned.finding, [each.record.purpose for each in planned.probes])
    return _plan(short_cuts.without(evidence, [misled]), run_id) if misled else planned


def _within_budget(evidence: Evidence, run_id: str) -> Plan:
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
                given_up=evidence.given_up,
            )
            if fork := fork_for(evidence, request, record):
                if not request.screening and is_in_use(target, [*evidence.records, *(each.record for each in probes)]):
                    break
                record = record.model_copy(update={"forks": True})
            # The second run always goes to its end, so a boundary never rests on stopped runs alone.
            bounds = None if repeat == 1 else request.bounds
            probes.append(PlannedProbe(record, bounds, request.reference, request.screening, fork))
    running = any(record.result is None for record in evidence.records)
    done = evidence.expired or not (probes or lookups or running)
    spent = None
    if evidence.expired and isinstance(step, Need):
        spent = reason("time_limit", hours=task.max_hours)
    elif done and cut_short:
        spent = reason("probe_limit", probes=task.max_probes)
    finding = finding_of(evidence, step.value, run_id, done=done, spent=spent)
    return Plan(finding, probes, [] if done else list({lookup.key: lookup for lookup in lookups}.values()), evidence)


def _environment(evidence: Evidence, candidate: Candidate) -> Need[None] | Done[Environment]:
    """Repeats get the exact packages of the first result."""
    target = candidate.target
    may_overlay = candidate.exact or (candidate.template and not evidence.needs_own_wheel(target.build))
    for record in evidence.records_of(target):
        ran = record.result and record.result.python and not record.environment.conda
        if ran and (may_overlay or not record.overlaid):
            return Done(record.locked)
    replayed = dict(evidence.task.replays).get(target)
    if not replayed or (replayed.template and not may_overlay):
        return environment_of(evidence, candidate)
    return Done(replayed.model_copy(update={"files": candidate.changes.get("files")}))


def _seed(task: Task, target: Target, repeat: int) -> int:
    """Tensors are compared run by run, so their seeds pair up. Statistics want every seed to differ."""
    override = target.override or Override()
    own = [target.build, target.device, target.variant, override.day, override.swapped, override.pinned]
    paired = task.recipe.records_tensors or override.traced
    offset = 0 if paired else zlib.crc32(json.dumps(own).encode())
    return (task.seed + offset + (0 if override.same_seed else repeat)) % 2**31
