"""A report's code takes far more time, or memory, than on other builds."""

import math
from collections.abc import Mapping, Sequence

from bot.bisect.noise import Values
from bot.bisect.policy import metric_tolerance
from bot.model.target import Candidate
from bot.oracles.metric import MetricOracle
from bot.oracles.oracle import Observation, Oracle
from bot.oracles.statements import Fit
from runners.contract import Result

# For each measure: the least that counts at all, and the least factor that anyone would report.
MEASURES = {"seconds": (1e-7, 1.5), "memory_mb": (10.0, 2.0)}


class CostOracle(MetricOracle):
    fit = Fit.DIRECTED

    def __init__(self, base: Oracle, metric: str, raising: int) -> None:
        """`raising` statements fail on every build. A run in which more fail did less work."""
        super().__init__(base, metric)
        self.raising = raising

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> list[MetricOracle]:
        claims, results = base.recipe.stepwise, [result for result in base.results(ran) if result.metrics]
        if not claims or not results:
            return []
        found = [cls(base, name, min(map(_raising, results))) for name in claims.measures]
        return [oracle for oracle in found if oracle.varies(ran)]

    def varies(self, ran: Sequence[Candidate]) -> bool:
        """Whether some build's best run is beyond another's."""
        best = [min(values) for values in self.values(dict(enumerate(ran))).values() if values]
        return bool(best) and max(best) - min(best) > math.log(MEASURES[self.metric][1])

    def observe(self, result: Result) -> Observation:
        whole = self.metric in result.metrics and _raising(result) <= self.raising
        return Observation("pass") if whole else self.base.observe(result)

    def values(self, tried: Mapping[int, Candidate]) -> dict[int, list[float]]:
        least = MEASURES[self.metric][0]
        return {at: [math.log(max(least, value)) for value in self.measures(each.target)] for at, each in tried.items()}

    def tolerance(self, values: Values) -> float:
        return max(metric_tolerance(values), math.log(MEASURES[self.metric][1]))


def _raising(result: Result) -> int:
    return sum(bool(each.raised) for each in result.statements)
