"""How strongly samples speak for a step, when neither the levels nor the noise are known.

Evidence is a log Bayes factor: "the value steps up between these two groups" against "nothing changes".
It may be read after every run: if nothing changes, it ever reaches K with a chance of about 1 in K at most.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

Values = Mapping[int, Sequence[float]]  # by position in a line of builds; higher is worse

# Bayes factors. Ends that do not differ pass the first in under 1 search of 100.
ENDS_DIFFER = math.log(100)
WORTH_A_LOOK = math.log(3)
NO_DIFFERENCE = math.log(1 / 3)
GOOD_NEVER_FAILS = 0.97  # priors on pass/fail; the rest of each is uniform over the rate
BAD_ALWAYS_FAILS = 0.6


class Tally(NamedTuple):
    runs: int = 0
    total: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: Sequence[float]) -> "Tally":
        return cls(len(values), sum(values), sum(value * value for value in values))

    @property
    def mean(self) -> float:
        return self.total / self.runs

    @property
    def scatter(self) -> float:
        return max(0.0, self.squares - self.total * self.mean)

    def plus(self, other: "Tally", sign: int = 1) -> "Tally":
        return Tally(
            self.runs + sign * other.runs, self.total + sign * other.total, self.squares + sign * other.squares
        )


def pooled(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


def log_mean_exp(values: Sequence[float]) -> float:
    top = max(values)
    return top + math.log(sum(math.exp(value - top) for value in values) / len(values))


class Rate:
    """Pass (0) and fail (1), at a rate on each side that is most likely, but not surely, never and always."""

    def __init__(self, samples: Values) -> None:
        self.tallies = {position: Tally.of(values) for position, values in samples.items()}

    def evidence(self, low: Tally, high: Tally) -> float:
        """For `high` lying above `low`."""
        step = _rate_likelihood(low, never=GOOD_NEVER_FAILS) + _rate_likelihood(high, always=BAD_ALWAYS_FAILS)
        wrong_way = math.log(0.01) if high.mean < low.mean else 0.0
        return step + wrong_way - _rate_likelihood(low.plus(high), never=0.1, always=0.1)

    def either_way(self, one: Tally, other: Tally) -> float:
        return log_mean_exp([self.evidence(one, other), self.evidence(other, one)])

    def separation(self, low: Tally, high: Tally) -> float:
        """The squared step in standard deviations: how much one run tells."""
        rate = ((low.total + 0.1) / (low.runs + 0.2) + (high.total + 0.5) / (high.runs + 1)) / 2
        return (high.mean - low.mean) ** 2 / (rate * (1 - rate))


def _rate_likelihood(tally: Tally, *, never: float = 0.0, always: float = 0.0) -> float:
    fails, passes = tally.total, tally.runs - tally.total
    uniform = math.lgamma(fails + 1) + math.lgamma(passes + 1) - math.lgamma(tally.runs + 2)
    certain = never * (fails == 0) + always * (passes == 0)
    spread = math.log(1 - never - always) + uniform
    return math.log(certain + math.exp(spread)) if certain else spread
