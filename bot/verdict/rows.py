"""The rows of a finding: one for each build, device and variant that was run or could not be."""

import statistics
from collections.abc import Sequence

from bot.bisect.noise import ENDS_DIFFER, NO_DIFFERENCE
from bot.bisect.outliers import tame
from bot.bisect.policy import may_be_one_draw, metric_tolerance
from bot.builds.model import short
from bot.model.finding import Bound, Outcome, Row, Summary
from bot.model.target import Candidate, Target
from bot.oracles.cost import CliffOracle, CostOracle, LeakOracle
from bot.oracles.metric import MetricOracle
from bot.oracles.oracle import Oracle
from bot.recipe.model import Recipe
from bot.targets.lines import touched
from bot.targets.requirements import why_unbuildable
from bot.verdict.builder import conclusion, contrast, deciding_point, kind_of
from bot.verdict.facts import DeviceResult
from bot.verdict.pattern import marked_failing
from runners.contract import Curve, Result
from runners.instruments.thinning import fingerprint, thin

OUTCOME_ORDER: tuple[Outcome, ...] = ("fail", "differs", "pass", "other_failure", "unavailable")
MAX_CURVE_POINTS = 122  # in 30 stretches: in Actions a whole finding must fit into a comment
MAX_UNTRIED_SHOWN = 12
COST_ORACLES = (CostOracle, CliffOracle, LeakOracle)


def rows_of(result: DeviceResult, lead: DeviceResult) -> list[Row]:
    oracle, cause = result.oracle, result.cause
    if not oracle:  # nothing could run here, which shows against each of the lead's builds
        builds = [each.target.build for each in _shown(lead) if result.objection and not each.target.override]
        absent = {"device": result.device, "variant": result.variant, "outcome": "unavailable", "runs": 0}
        return [Row.model_validate({"build": build, "detail": result.objection, **absent}) for build in builds]
    reference = next((each.target for each in contrast(lead) or (lead.bisection.ran if lead.bisection else ())), None)
    finer = (*cause.bisections, *result.fix.bisections)
    failing = result.failing.union(*(marked_failing(each, None) for each in finer if each.points))
    failing |= {side.target for side in cause.dependency_sides[1:2] if oracle.marks_builds}
    rows = (_row(oracle, each, each.target in failing, reference) for each in _shown(result))
    shown = [row for row in rows if row]
    if kind_of(result) not in ("inconclusive", "not_reproduced") and not isinstance(oracle, COST_ORACLES):
        shown = [_without(row, oracle.recipe.claims.measures) for row in shown]
    return list(map(_unjudged, shown)) if oracle.scale == "identity" and kind_of(result) == "changed" else shown


def _without(row: Row, measures: Sequence[str]) -> Row:
    """Time and memory are measured on a word of the report. They say nothing once the symptom proves to be another."""
    return row.model_copy(
        update={"metrics": {name: each for name, each in row.metrics.items() if name not in measures}}
    )


def _unjudged(row: Row) -> Row:
    """Where nothing says which behaviour is right, no build is known to pass."""
    return row.model_copy(update={"outcome": "differs"}) if row.outcome == "pass" else row


def bounds_of(recipe: Recipe) -> list[Bound]:
    bounded = {name: each for name, each in recipe.metrics.items() if (each.min, each.max) != (None, None)}
    return [Bound(metric=name, min=each.min, max=each.max) for name, each in bounded.items()]


def _shown(result: DeviceResult) -> list[Candidate]:
    builds, bisection, cause = result.range, result.bisection, result.cause
    if not builds or not bisection:
        return []
    whole = not builds.open_ended and len(builds.candidates) <= 2 * len(bisection.tried) + MAX_UNTRIED_SHOWN
    evidence = bisection.oracle.evidence
    tried = [at for at, each in touched(evidence, builds.candidates).items() if evidence.records_of(each.target)]
    own = list(builds.candidates) if whole else [builds.candidates[at] for at in sorted({*builds.named, *tried})]
    # Each finer search goes where it belongs in history: after the last build before the change that it narrows.
    for finer, point in ((cause, deciding_point(result)), (result.fix, conclusion(result).fixed)):
        outer = bisection
        for inner in finer.bisections:
            before = point and outer.candidates[point.before]
            at = own.index(before) + 1 if before and before in own else len(own)
            known = {each.target for each in own}
            own[at:at] = [each for each in inner.tried.values() if each.target not in known]
            outer, point = (inner, inner.points[0]) if inner.points else (outer, point)
    return list({each.target: each for each in (*own, *result.also_shown, *cause.dependency_sides)}.values())


def _row(oracle: Oracle, candidate: Candidate, failing: bool, reference: Target | None) -> Row | None:
    target = candidate.target
    results = oracle.evidence.results(target)
    outcomes = [oracle.outcome(result) for result in results]
    outcome: Outcome = min(outcomes, key=OUTCOME_ORDER.index, default="unavailable")
    telling = results[outcomes.index(outcome)] if results else None
    detail = oracle.observe(telling).detail if telling else why_unbuildable(oracle.evidence, candidate)
    if not telling and not detail:
        return None
    runs = len(oracle.usable(target)) or len(outcomes)
    return Row(
        build=target.build,
        device=target.device,
        variant=target.variant,
        outcome="fail" if failing else outcome,
        runs=runs,
        failures=runs if failing else outcomes.count("fail"),
        metrics=_summaries(oracle, target, reference, failing),
        kind=candidate.kind,
        yanked=candidate.build.yanked,
        twist=target.override,
        detail=detail,
        python=telling and telling.python,
        device_seen=telling and telling.device_seen,
        stopped_early=sum(result.status == "stopped" for result in results),
    )


def _summaries(oracle: Oracle, target: Target, reference: Target | None, failing: bool) -> dict[str, Summary]:
    results = oracle.usable(target)
    summaries = {}
    for name in dict.fromkeys(name for result in results for name in result.metrics):
        metric = MetricOracle(oracle, name)
        measured = [each for each in results if name in each.metrics]
        failed = [each for each in measured if oracle.outcome(each) == "fail"]
        drawn = max(failed or measured, key=lambda each: _reach(each.metrics[name]))
        values = metric.measures(target)
        fields: dict[str, object] = {
            "mean": statistics.fmean(values) if values else drawn.metrics[name][-1][1],
            "spread": statistics.stdev(values) if len(values) > 1 else None,
            "runs": len(values),
            "values": values,
            **_curve_fields(drawn, name),
        }
        if reference and reference != target and values and (base := metric.measures(reference)):
            device = reference.device if len(oracle.recipe.devices) > 1 else None
            fields |= {
                "reference": " ".join(filter(None, [short(reference.build), device, reference.variant])),
                "change": statistics.fmean(values) - statistics.fmean(base),
                "beyond_noise": _beyond_noise(base, values, trust_identical=failing or not metric.may_fix_seed),
            }
        summaries[name] = Summary.model_validate(fields)
    return summaries


def _reach(curve: Curve) -> tuple[float, int]:
    """Once curves are thinned, the one with most points need not be the one that went furthest."""
    return curve[-1][0], len(curve)


def _curve_fields(result: Result, name: str) -> dict[str, object]:
    curve = result.metrics[name]
    kept = thin(curve, MAX_CURVE_POINTS)
    whole = result.thinned_from.get(name) or (fingerprint(curve) if len(kept) < len(curve) else None)
    return {"curve": kept if len(kept) > 1 else [], "thinned_from": whole}


def _beyond_noise(base: list[float], values: list[float], *, trust_identical: bool) -> bool | None:
    if min(len(base), len(values)) < 2:
        return None
    samples = {0: base, 1: values}
    if len(set(base)) == len(set(values)) == 1:
        differ = abs(base[0] - values[0]) > metric_tolerance(samples)
        return None if differ and not trust_identical and may_be_one_draw(samples) else differ
    from bot.bisect.fit import Fit  # NumPy takes 0.1 s to load, and most runs have no metric

    evidence = Fit([0, 1], list(tame(samples)[0].values()), exact=False).evidence  # as the search weighs it
    return True if evidence >= ENDS_DIFFER else False if evidence <= NO_DIFFERENCE + 1 else None
