"""A report's code takes far more time, or memory, than on other builds."""

import itertools
import math
from collections.abc import Mapping, Sequence

from bot.bisect.noise import Values
from bot.bisect.policy import metric_tolerance
from bot.model.target import Candidate
from bot.oracles.metric import MetricOracle
from bot.oracles.oracle import Fit, Observation, Oracle
from bot.reasons import reason
from bot.shrink import checks
from bot.shrink.checks import Check
from runners.contract import Result

# For each measure: the least that counts at all, and the least factor that anyone would report.
MEASURES = {"seconds": (1e-7, 1.5), "memory_mb": (10.0, 2.0)}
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


def _raising(result: Result) -> int:
    return sum(bool(each.raised) for each in result.statements)
