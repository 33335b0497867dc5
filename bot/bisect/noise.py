"""How strongly samples speak for a step, when neither the levels nor the noise are known.

Each model gives a log Bayes factor: "the value steps up between these two groups" against "nothing changes".
It may be read after every run: if nothing changes, it ever reaches K with a chance of about 1 in K at most.
"""

import itertools
import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

Values = Mapping[int, Sequence[float]]  # by position in a line of builds; higher is worse

# Bayes factors. Ends that do not differ pass the first in under 1 search of 100.
ENDS_DIFFER = math.log(100)
WORTH_A_LOOK = math.log(3)
NO_DIFFERENCE = math.log(1 / 3)
# Prior variances of step / spread, mixed equally: steps of about 1, 3 and 10 standard deviations.
EFFECT_VARIANCES = (1.0, 10.0, 100.0)
CLIP_SPREADS = 2.5  # an outlier counts as this many standard deviations beyond the outermost level
MIN_RESIDUALS_TO_CLIP = 10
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


class Noise(Protocol):
    tallies: dict[int, Tally]

    def evidence(self, low: Tally, high: Tally) -> float:
        """For `high` lying above `low`."""

    def separation(self, low: Tally, high: Tally) -> float:
        """The squared step in standard deviations: how much one run tells."""


NoiseModel = Callable[[Values], Noise]


def either_way(noise: Noise, one: Tally, other: Tally) -> float:
    return log_mean_exp([noise.evidence(one, other), noise.evidence(other, one)])


class Level:
    """A metric: two Gaussian levels of one spread, all three integrated out."""

    def __init__(self, samples: Values) -> None:
        low, high = _clip_bounds(samples)
        origin = next(iter(samples.values()))[0]  # or the squares of large levels lose the noise
        self.tallies = {
            position: Tally.of([min(high, max(low, value)) - origin for value in values])
            for position, values in samples.items()
        }

    def evidence(self, low: Tally, high: Tally) -> float:
        both = low.plus(high)
        if both.scatter <= 0:
            return 0.0
        freedom = both.runs - 1
        weight = low.runs * high.runs / both.runs
        each = []
        for variance in EFFECT_VARIANCES:
            shrink = 1 + variance * weight
            correlation = (high.mean - low.mean) * weight * math.sqrt(variance / (shrink * both.scatter))
            unexplained = -math.log(max(1 - correlation**2, 1 / shrink))
            # Twice the chance that the step is upward: Student's t through Wallace's normal approximation.
            score = math.copysign(math.sqrt((freedom - 0.5) * unexplained), correlation)
            upward = math.erfc(-score / math.sqrt(2))
            each.append((freedom * unexplained - math.log(shrink)) / 2 + math.log(upward + 1e-300))
        return log_mean_exp(each)

    def separation(self, low: Tally, high: Tally) -> float:
        variance = (low.scatter + high.scatter) / max(1, low.runs + high.runs - 2)
        return (high.mean - low.mean) ** 2 / variance if variance else math.inf


class Rate:
    """Pass (0) and fail (1), at a rate on each side that is most likely, but not surely, never and always."""

    def __init__(self, samples: Values) -> None:
        self.tallies = {position: Tally.of(values) for position, values in samples.items()}

    def evidence(self, low: Tally, high: Tally) -> float:
        step = _rate_likelihood(low, never=GOOD_NEVER_FAILS) + _rate_likelihood(high, always=BAD_ALWAYS_FAILS)
        wrong_way = math.log(0.01) if high.mean < low.mean else 0.0
        return step + wrong_way - _rate_likelihood(low.plus(high), never=0.1, always=0.1)

    def separation(self, low: Tally, high: Tally) -> float:
        rate = ((low.total + 0.1) / (low.runs + 0.2) + (high.total + 0.5) / (high.runs + 1)) / 2
        return (high.mean - low.mean) ** 2 / (rate * (1 - rate))


def _rate_likelihood(tally: Tally, *, never: float = 0.0, always: float = 0.0) -> float:
    fails, passes = tally.total, tally.runs - tally.total
    uniform = math.lgamma(fails + 1) + math.lgamma(passes + 1) - math.lgamma(tally.runs + 2)
    certain = never * (fails == 0) + always * (passes == 0)
    spread = math.log(1 - never - always) + uniform
    return math.log(certain + math.exp(spread)) if certain else spread


def _clip_bounds(samples: Values) -> tuple[float, float]:
    """One diverged run would otherwise pass for a huge spread and hide the step."""
    medians = {position: statistics.median(values) for position, values in samples.items() if len(values) > 1}
    gaps = [abs(b - a) for values in samples.values() for a, b in itertools.pairwise(values)]
    if len(gaps) < MIN_RESIDUALS_TO_CLIP or not (typical := statistics.median(gaps)):
        return -math.inf, math.inf
    margin = CLIP_SPREADS * typical / 0.954  # the median gap between two Gaussian draws, in standard deviations
    return min(medians.values()) - margin, max(medians.values()) + margin
