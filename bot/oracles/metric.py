"""A metric gets worse, beyond the noise."""

import math
import re
import statistics
from collections.abc import Mapping, Sequence

from bot.bisect.noise import Values
from bot.bisect.policy import SMALLEST_CHANGE, metric_tolerance
from bot.model.target import Candidate, Target
from bot.oracles.oracle import Oracle
from bot.recipe.model import Metric
from bot.shrink import checks
from bot.shrink.checks import Check

LOG_SCALE_FROM = 4  # timings and errors: the noise grows with the level
RANDOMNESS = re.compile(r"seed|(?<![a-z])rand|rng", re.IGNORECASE)
FIXED_SEED = re.compile(r"(seed|random|random_?state|rng|key) ?[(=] ?\d", re.IGNORECASE)


class MetricOracle(Oracle):
    scale = "level"
    first_runs = 2  # one run cannot tell noise from none
    marks_builds = True
    metric: str

    def __init__(self, base: Oracle, metric: str) -> None:
        super().__init__(base.evidence, base)
        self.metric = metric

    @classmethod
    def seen(cls, base: Oracle, ran: Sequence[Candidate]) -> list["MetricOracle"]:
        """One for each metric that has a known direction."""
        names = dict.fromkeys([*base.recipe.metrics, *(name for r in base.results(ran) for name in r.metrics)])
        taken = base.recipe.claims.measures  # these have an oracle of their own
        return [
            MetricOracle(base, name)
            for name in names
            if name not in taken and base.recipe.higher_is_better(name) is not None
        ]

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        """Where the recipe gives a bound, the bound is the test."""
        bounded = [name for name, each in base.recipe.metrics.items() if (each.min, each.max) != (None, None)]
        return [oracle for oracle in cls.seen(base, ran) if oracle.metric not in bounded]

    @property
    def may_fix_seed(self) -> bool:
        """Not if the script has no randomness, or takes its seed from us. A command's code cannot be seen."""
        script = self.recipe.script or ""
        if self.recipe.command or not script:
            return True
        lines = [line for line in script.splitlines() if "REPRO_SEED" not in line]
        return any(map((FIXED_SEED if "REPRO_SEED" in script else RANDOMNESS).search, lines))

    def measures(self, target: Target) -> list[float]:
        whole = (result for result in self.usable(target) if result.status != "stopped")
        values = (result.metrics[self.metric][-1][1] for result in whole if self.metric in result.metrics)
        return [value for value in values if math.isfinite(value)]

    def values(self, tried: Mapping[int, Candidate]) -> dict[int, list[float]]:
        sign = -1 if self.recipe.higher_is_better(self.metric) else 1
        raw = {position: self.measures(candidate.target) for position, candidate in tried.items()}
        everything = [value for values in raw.values() for value in values]
        medians = [statistics.median(values) for values in raw.values() if values]
        if everything and min(everything) > 0 and max(medians) > LOG_SCALE_FROM * min(medians) > SMALLEST_CHANGE:
            return {position: [sign * math.log(value) for value in values] for position, values in raw.items()}
        return {position: [sign * value for value in values] for position, values in raw.items()}

    def checks(self, script: str, good: Candidate | None, bad: Candidate) -> list[Check]:
        """Against a bound half way between the two builds, where no run of one comes near the other's."""
        sides = [self.measures(each.target) for each in (good, bad) if each]
        if len(sides) < 2 or not all(sides):
            return []
        low, high = sorted(sides, key=max)
        gap = min(high) - max(low)
        if gap <= max(max(each) - min(each) for each in sides):
            return []
        middle = math.sqrt(max(low) * min(high)) if max(low) > 0 else max(low) + gap / 2
        bound = next(b for digits in range(2, 18) if abs((b := float(f"{middle:.{digits}g}")) - middle) <= gap / 20)
        return self._against(script, "<" if low is sides[0] else ">", bound)

    def _against(self, script: str, sign: str, bound: float) -> list[Check]:
        pattern = (self.recipe.metrics.get(self.metric) or Metric()).pattern
        return list(checks.measuring(script, self.metric, pattern, f"{{}} {sign} {bound!r}"))

    def tolerance(self, values: Values) -> float:
        return metric_tolerance(values)
