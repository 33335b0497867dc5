"""A report's code takes far more time, or memory, than on other builds."""

import itertools
import math
from collections.abc import Mapping, Sequence

from bot.bisect.noise import Values
from bot.bisect.policy import metric_tolerance
from bot.model.target import Candidate
from bot.oracles.metric import MetricOracle
from bot.oracles.oracle import Fit, Observation, Oracle
from bot.oracles.statements import is_good
from bot.reasons import reason
from bot.shrink import checks
from bot.shrink.checks import Check
from runners.contract import Result

# For each measure: the least that counts at all, and the least factor that anyone would report.
MEASURES = {"seconds": (1e-7, 1.5), "memory_mb": (10.0, 2.0)}
MOSTLY = 0.8  # of a script's time must be in its loops, or its set-up could hide a slowdown
LONG_SECONDS = 1
LEAKS_MB, STEADY_MB = 10, 0.5  # kept by each further run of the script's loop
CLIFF = 2  # times that factor, on a log scale: no two builds vary so much by chance


class CostOracle(MetricOracle):
    fit = Fit.DIRECTED

    def __init__(self, base: Oracle, metric: str, raising: int) -> None:
        """`raising` statements fail on every build. A run in which more fail did less work."""
        super().__init__(base, metric)
        self.raising = raising

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        claims, results = base.recipe.claims, [result for result in base.results(ran) if result.metrics]
        if not results:
            return []
        found: list[Oracle] = []
        for oracle in (cls(base, name, min(map(_raising, results))) for name in claims.measures):
            least = math.log(MEASURES[oracle.metric][1])
            best = sorted(min(values) for values in oracle.values(dict(enumerate(ran))).values() if values)
            low, high = max(itertools.pairwise(best), key=lambda gap: gap[1] - gap[0], default=(0, 0))
            if high - low > CLIFF * least:
                found.append(CliffOracle(oracle, math.exp((low + high) / 2)))
            elif best and best[-1] - best[0] > least:
                found.append(oracle)
            elif oracle.metric == "seconds" and best:
                found += _where_all_are_alike(oracle, ran, results)
        return found

    def observe(self, result: Result) -> Observation:
        whole = self.metric in result.metrics and _raising(result) <= self.raising
        return Observation("pass") if whole else self.base.observe(result)

    def values(self, tried: Mapping[int, Candidate]) -> dict[int, list[float]]:
        least = MEASURES[self.metric][0]
        return {at: [math.log(max(least, value)) for value in self.measures(each.target)] for at, each in tried.items()}

    def _against(self, script: str, sign: str, bound: float) -> list[Check]:
        return [checks.costing(script, self.metric, bound)]

    def tolerance(self, values: Values) -> float:
        return max(metric_tolerance(values), math.log(MEASURES[self.metric][1]))


class CliffOracle(Oracle):
    """Where builds fall into two groups that are far apart, each run is judged by the side that it lands on."""

    fit = Fit.DIRECTED

    def __init__(self, cost: CostOracle, bound: float) -> None:
        super().__init__(cost.evidence, cost)
        self.name, self.bound = cost.metric, float(f"{bound:.2g}")

    def observe(self, result: Result) -> Observation:
        seen, curve = self.base.observe(result), result.metrics.get(self.name)
        if seen.outcome != "pass" or (curve and curve[-1][1] <= self.bound):
            return seen
        if not curve:
            return Observation("other_failure", reason("no_metric", metric=self.name))
        return Observation("fail", reason("above", metric=self.name, bound=self.bound))

    def checks(self, script: str, good: Candidate | None, bad: Candidate) -> list[Check]:
        return [checks.costing(script, self.name, self.bound)]


class LeakOracle(Oracle):
    """Where no build is better than another, a script can still be set against itself."""

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        oracle = cls(base.evidence, base)
        outcomes = {oracle.outcome(each) for each in base.results(ran) if "kept_mb" in each.counters}
        fits = {("fail",): Fit.THROUGHOUT, ("pass",): Fit.MENDED}
        oracle.fit = Fit.DIRECTED if {"pass", "fail"} <= outcomes else fits.get(tuple(outcomes), Fit.UNSEEN)  # type: ignore[arg-type]
        return [oracle] if oracle.fit and "grows" in base.recipe.claims.complaints else []

    def observe(self, result: Result) -> Observation:
        seen, kept = self.base.observe(result), result.counters.get("kept_mb")
        if seen.outcome != "pass" or kept is None:
            return seen if seen.outcome != "pass" else Observation("other_failure", reason("no_value"))
        detail = reason("keeps_memory", megabytes=max(0, kept))
        return Observation("fail" if kept >= LEAKS_MB else "pass" if kept <= STEADY_MB else "differs", detail)


def _where_all_are_alike(oracle: CostOracle, ran: Sequence[Candidate], results: Sequence[Result]) -> list[Oracle]:
    """No slower than on a release that the report calls fast; or, with no such release, as slow as it says."""
    claims = oracle.recipe.claims
    if any(is_good(claims, each) for each in ran) and not all(is_good(claims, each) for each in ran):
        oracle.fit = Fit.MENDED
        return [oracle] if all(each.counters.get("share_in_loops", 0) >= MOSTLY for each in results) else []
    if not claims.seconds or claims.good_versions:
        return []
    slow = CliffOracle(oracle, max(LONG_SECONDS, claims.seconds / 2))
    slow.fit = Fit.THROUGHOUT
    return [slow] if all(slow.outcome(each) == "fail" for each in results) else []


def _raising(result: Result) -> int:
    return sum(bool(each.raised) for each in result.statements)
