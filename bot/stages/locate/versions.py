"""Finds where a range of builds changes: by the symptom that fits best, else by each further oracle in turn."""

import math
import statistics
from dataclasses import replace

from bot.bisect.change_points import FEWEST_TO_CONFIRM
from bot.model.evidence import Evidence
from bot.model.need import Need, Step, once
from bot.oracles import best_oracle, further_oracles
from bot.oracles.early_stop import is_curve
from bot.oracles.metric import MetricOracle
from bot.oracles.oracle import Circumstances, Oracle
from bot.reasons import reason
from bot.stages.bisecting import narrow, read, require
from bot.stages.blame.guidance import guide
from bot.stages.explain.tensors import check_seeding
from bot.stages.locate.survey import look_between, survey
from bot.targets.lines import touched
from bot.targets.templates import may_overlay
from bot.verdict.builder import kind_of
from bot.verdict.facts import Bisection, BuildRange, DeviceResult
from bot.verdict.pattern import marked_failing
from bot.verdict.proof import may_clear

HALF_PRECISION_SHARE = 0.016  # torch's own tolerance for bfloat16


def search_versions(evidence: Evidence, builds: BuildRange) -> Step[DeviceResult]:
    symptom = symptom_oracle(evidence, builds)
    reported = len(builds.candidates) - 1 if builds.reported is None else builds.reported
    bisection = _read(symptom, builds, reported if may_clear(evidence.recipe, builds) else None)
    if symptom.objection:
        result = replace(_follow(bisection, builds).value, objection=symptom.objection, listed=(), finished=True)
        return once(result, look_between(bisection))
    followed = _search(bisection, builds)
    if isinstance(followed, Need) or not bisection.seen:
        return followed
    if kind_of(followed.value) != "not_reproduced":
        return _add_metric_changes(followed.value, bisection)
    return _search_further(followed.value, bisection, builds)


def search_with(oracle: Oracle, builds: BuildRange) -> Step[DeviceResult]:
    """For a symptom that is known already."""
    return _search(_read(oracle, builds), builds)


def _search_further(passing: DeviceResult, bisection: Bisection, builds: BuildRange) -> Step[DeviceResult]:
    """Every build passes, and may still differ from the others in a metric, a tensor or its output."""
    varies: Step[DeviceResult] | None = None
    for oracle in further_oracles(bisection.oracle.base, bisection.ran):
        if len(builds.candidates) == 1 and oracle.scale != "failure":  # it compares builds with each other
            continue
        other = _read(oracle, builds)
        followed = _search(other, builds)
        if isinstance(followed, Need):
            return followed
        if other.estimate.unexplained and not other.points:  # another metric may still have a step
            varies = varies or followed
        elif other.seen and kind_of(followed.value) != "not_reproduced":
            checked = check_seeding(followed.value, other)
            return checked if isinstance(checked, Need) else _add_metric_changes(checked.value, other)
        passing = replace(passing, listed=(*passing.listed, other))
    return varies or _compare_with_peers(passing, bisection)


def symptom_oracle(evidence: Evidence, builds: BuildRange) -> Oracle:
    """From the first variant: the others are read against its symptom."""
    ran, first = list(touched(evidence, builds.candidates).values()), evidence.recipe.variant_names[0]
    reported = None if builds.reported is None else builds.candidates[builds.reported].target.build
    circumstances = Circumstances(reported, asked_for=not builds.open_ended)
    oracle = best_oracle(evidence, [each.on(each.target.device, first) for each in ran], circumstances)
    if oracle.fit or builds.candidates[0].target.variant == first:
        return oracle
    return best_oracle(evidence, ran, replace(circumstances, reported=None))


def _read(oracle: Oracle, builds: BuildRange, reported: int | None = None) -> Bisection:
    confirm = None
    if oracle.evidence.provisional and builds.catalog and oracle.scale != "level":
        # Where a commit costs no more than a repeat, the repeats can wait for a runner that would be idle.
        cheap = len(builds.candidates) == 2 and may_overlay(oracle.evidence, builds.candidates[-1])
        confirm = 1 if cheap and oracle.evidence.slots > 1 else FEWEST_TO_CONFIRM
    return read(
        oracle, builds.candidates, reported=reported, said_to_differ=builds.seeks_fix is not None, confirm=confirm
    )


def _search(bisection: Bisection, builds: BuildRange) -> Step[DeviceResult]:
    """Between two commits, along the line that guidance gives."""
    guided = guide(bisection.oracle, builds.candidates)
    if isinstance(guided, Need):
        return once(_follow(bisection, builds).value, guided)
    if guided.value is builds.candidates:
        return _follow(bisection, builds)
    last = len(guided.value) - 1
    builds = replace(builds, candidates=guided.value, named=(0, last), reported=builds.reported and last)
    reported = None if bisection.samples.reported is None else bisection.samples.reported and last
    return _follow(_read(bisection.oracle, builds, reported), builds)


def _follow(bisection: Bisection, builds: BuildRange) -> Step[DeviceResult]:
    need, target = survey(bisection, builds), builds.candidates[0].target
    failing = marked_failing(bisection, builds.reported)
    result = DeviceResult(target.device, target.variant, builds, bisection, not need, failing=failing)
    return once(replace(result, listed=(bisection,)), need)


def _add_metric_changes(result: DeviceResult, found: Bisection) -> Step[DeviceResult]:
    """A metric can change more than once while the symptom stays. Curves are left out: their runs stop early."""
    results = found.oracle.results(found.ran)
    others = [
        read(oracle, found.candidates)
        for oracle in MetricOracle.seen(found.oracle, found.ran)
        if oracle.metric != found.oracle.metric and not any(is_curve(each, oracle.metric) for each in results)
    ]
    return once(replace(result, listed=(*result.listed, *others)), *map(narrow, others))


def _compare_with_peers(result: DeviceResult, found: Bisection) -> Step[DeviceResult]:
    """A metric that is the same on every build may still be worse than on the CPU, or in another variant."""
    recipe, own = found.oracle.recipe, found.ran[-1]
    needs = []
    for oracle in MetricOracle.find(found.oracle, found.ran):
        for device, variant in recipe.peers_of(result.device, result.variant):
            if device != result.device and recipe.measures_time:
                continue
            pair = read(oracle, [own.on(device, variant), own])
            if need := require(pair, [0, 1], reason("peer")) or narrow(pair):
                needs.append(need)
            elif pair.points and pair.points[0].rising and not _is_rounding(oracle, pair):
                if device != result.device:
                    why = reason("worse_than_device", metric=oracle.metric, device=device)
                else:
                    why = reason("worse_than_variant", metric=oracle.metric, variant=variant)
                failing = frozenset(each.target for each in found.ran)
                return once(replace(result, worse_than_peer=why, failing=failing), *needs)
    return once(result, *needs)


def _is_rounding(oracle: Oracle, pair: Bisection) -> bool:
    """A variant in half precision cannot give the other's figure to the last digit."""
    if not oracle.recipe.precision_of(*(each.target.variant for each in pair.candidates)):
        return False
    one, other = (statistics.fmean(oracle.measures(each.target)) for each in pair.candidates)
    return math.isclose(one, other, rel_tol=HALF_PRECISION_SHARE)
