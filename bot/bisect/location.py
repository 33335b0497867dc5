"""Where one step lies, and whether a new build or a rerun tells more about that."""

import bisect
import itertools
import math
from collections.abc import Sequence

from bot.bisect.policy import Policy
from bot.bisect.samples import Request, Samples, cut_points

CONFIDENT = 0.982
MOST_CONFIDENT = 0.999  # the models are not exact enough to claim more
ONE_GAP = 0.8  # a gap that holds this much of the posterior is halved like a noiseless one
RUNS_PER_BUILD = (1, 2, 4, 8, 16)
RERUN_DISCOUNT = 0.5  # later builds also inform earlier ones, which a one-step view misses; set by the benchmark


class Location:
    """A posterior over the gaps between neighbouring builds with evidence. A gap's commits are equally likely."""

    def __init__(self, positions: list[int], weights: Sequence[float]) -> None:
        total = sum(weights)
        self.positions = positions
        self.gaps = list(itertools.pairwise(positions))
        self.mass = [weight / total for weight in weights]
        self.best = max(range(len(self.mass)), key=self.mass.__getitem__)
        self._passed = [0.0, *itertools.accumulate(self.mass)]

    def changed_by(self, position: int) -> float:
        """The chance that the step lies at or before `position`."""
        gap = max(0, bisect.bisect_left(self.positions, position) - 1)
        before, after = self.gaps[gap]
        return self._passed[gap] + self.mass[gap] * (position - before) / (after - before)

    def quantile(self, share: float) -> float:
        gap = min(bisect.bisect_left(self._passed, share), len(self.gaps)) - 1
        before, after = self.gaps[gap]
        return before + (after - before) * (share - self._passed[gap]) / self.mass[gap]

    def credible_range(self, level: float) -> tuple[int, int, float]:
        first = last = self.best
        while self._passed[last + 1] - self._passed[first] < level and (first or last < len(self.mass) - 1):
            if last == len(self.mass) - 1 or (first and self.mass[first - 1] > self.mass[last + 1]):
                first -= 1
            else:
                last += 1
        held = self._passed[last + 1] - self._passed[first]
        return self.gaps[first][0], self.gaps[last][1], min(MOST_CONFIDENT, held)

    def most_doubtful(self) -> int | None:
        """The build with evidence whose side is least clear."""
        return min(self.positions[1:-1], key=lambda position: abs(self.changed_by(position) - 0.5), default=None)

    def new_builds(self, samples: Samples, policy: Policy, separation: float, rerun: float) -> list[Request]:
        """None where a rerun tells more for its cost. A new build's run has `separation`, and a rerun has `rerun`."""
        if self.mass[self.best] >= ONE_GAP:
            builds = cut_points(samples, *self.gaps[self.best], policy)
        else:
            builds = self._quantile_builds(samples, policy)
        worth = max(
            (
                _information(self.changed_by(position), separation * runs) / (policy.build_cost + runs)
                for position in builds
                for runs in RUNS_PER_BUILD
            ),
            default=0,
        )
        doubtful = self.most_doubtful()
        if doubtful is not None and RERUN_DISCOUNT * _information(self.changed_by(doubtful), rerun) > worth:
            return []
        return [Request(position, 1, "new_build", self.changed_by(position)) for position in builds]

    def _quantile_builds(self, samples: Samples, policy: Policy) -> list[int]:
        chosen = sorted(position for position in samples.pending if self.positions[0] < position < self.positions[-1])
        gaps = [gap for gap in self.gaps if cut_points(samples, *gap, policy)]
        count = policy.width - len(chosen)
        for number in range(1, count + 1):
            target = self.quantile(number / (count + 1))
            taken = {*samples.broken, *chosen}
            free = [position for gap in gaps for position in _free_around(target, *gap, taken)]
            if free:
                chosen.append(min(free, key=lambda position: (abs(position - target), position)))
        return chosen


def _free_around(target: float, before: int, after: int, taken: set[int]) -> list[int]:
    """The gap's nearest untaken position on each side of the target."""
    start = min(max(math.floor(target), before), after - 1)
    ways = range(start, before, -1), range(start + 1, after)
    return [position for way in ways for position in itertools.islice((at for at in way if at not in taken), 1)]


def _information(chance: float, separation: float) -> float:
    """Nats that runs of this total separation give about a yes-or-no question; exact for very few and very many."""
    if not 0 < chance < 1:
        return 0.0
    entropy = -chance * math.log(chance) - (1 - chance) * math.log1p(-chance)
    return entropy * -math.expm1(-chance * (1 - chance) * separation / (2 * entropy))
