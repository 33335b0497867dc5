"""The rows of a finding: one for each build, device and variant that was run or could not be."""

import math
import statistics
from collections.abc import Sequence

from bot.bisect.change_points import ENDS_DIFFER, NO_DIFFERENCE
from bot.bisect.noise import Level, either_way
from bot.bisect.policy import metric_tolerance
from bot.search.finding import Outcome, Row, Summary
from bot.search.inquiry import Candidate
from bot.search.lanes import Lane
from bot.search.signals import MetricSignal, Signal
from bot.search.verdicts import short

OUTCOME_ORDER: tuple[Outcome, ...] = ("fail", "pass", "other_failure", "unavailable")
MAX_CURVE_POINTS = 60


def rows_of(lane: Lane, candidates: Sequence[Candidate], reference: Candidate | None) -> list[Row]:
    signal, inquiry = lane.walk.signal, lane.walk.inquiry
    rows = []
    for candidate in candidates:
        trial, build = candidate.trial, candidate.build
        results = inquiry.results(trial)
        outcomes = [signal.judge.outcome(result) for result in results]
        outcome: Outcome = min(outcomes, key=OUTCOME_ORDER.index, default="unavailable")
        telling = results[outcomes.index(outcome)] if results else None
        if not telling and trial not in inquiry.unbuildable:
            continue
        runs = outcomes.count("pass") + outcomes.count("fail") or len(outcomes)
        failures = runs if trial in lane.failing else outcomes.count("fail")
        rows.append(
            Row(
                build=trial.build,
                device=trial.device,
                variant=trial.variant,
                outcome="fail" if trial in lane.failing else outcome,
                runs=runs,
                failures=failures,
                metrics=_summaries(signal, candidate, reference),
                kind=build.kind,
                yanked=build.yanked,
                twist=trial.twist or None,
                detail=signal.judge.detail(telling) if telling else inquiry.unbuildable[trial],
                python=telling and telling.python,
                device_seen=telling and telling.device_seen,
                stopped_early=sum(result.status == "stopped" for result in results),
            )
        )
    return rows


def _summaries(signal: Signal, candidate: Candidate, reference: Candidate | None) -> dict[str, Summary]:
    results = signal.evidence(candidate.trial)
    summaries = {}
    for name in dict.fromkeys(name for result in results for name in result.metrics):
        metric = MetricSignal(signal.inquiry, signal.judge, name)
        curve = max((result.metrics.get(name, []) for result in results), key=len)
        values = metric.raw(candidate.trial)
        fields: dict[str, object] = {
            "mean": statistics.fmean(values) if values else curve[-1][1],
            "spread": statistics.stdev(values) if len(values) > 1 else None,
            "runs": len(values),
            "curve": curve[::-1][:: math.ceil(len(curve) / MAX_CURVE_POINTS)][::-1] if len(curve) > 1 else [],
        }
        if reference and reference.trial != candidate.trial and values and (base := metric.raw(reference.trial)):
            fields |= {
                "reference": " ".join(filter(None, [short(reference.trial.build), reference.trial.variant])),
                "change": statistics.fmean(values) - statistics.fmean(base),
                "beyond_noise": _beyond_noise(base, values),
            }
        summaries[name] = Summary.model_validate(fields)
    return summaries


def _beyond_noise(base: list[float], values: list[float]) -> bool | None:
    if min(len(base), len(values)) < 2:
        return None
    samples = {0: base, 1: values}
    if len(set(base)) == len(set(values)) == 1:
        return abs(base[0] - values[0]) > metric_tolerance(samples)
    noise = Level(samples)
    evidence = either_way(noise, noise.tallies[0], noise.tallies[1])
    return True if evidence >= ENDS_DIFFER else False if evidence <= NO_DIFFERENCE + 1 else None
