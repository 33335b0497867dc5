"""The search for a symptom that shows in some runs only."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from bot.bisect.location import Location
from bot.bisect.noise import ENDS_DIFFER, NO_DIFFERENCE, WORTH_A_LOOK, Rate, Tally, log_mean_exp, pooled
from bot.bisect.policy import Policy
from bot.bisect.samples import ChangePoint, Estimate, Purpose, Request, Samples, confirmations, cut_points, level_up

THIRD_LEVEL = math.log(500)  # stricter than for the ends, since every build between them gets a chance at it
# A search stops when the rate happens to look high, and then trusts passes too much. So it asks for more
# than it states.
CONFIDENT = 0.99
MOST_STATED = 0.985
LEAST_PRIOR = 1e-12


class OneStep(Location):
    """Where the step lies, given that there is one in this direction, and the evidence that there is."""

    def __init__(
        self, noise: Rate, positions: list[int], *, rising: bool, prior: Sequence[float] | None = None
    ) -> None:
        tallies = [noise.tallies[position] for position in positions]
        whole = pooled(tallies)
        self.sides = [(left, whole.plus(left, -1)) for left in itertools.accumulate(tallies[:-1], Tally.plus)]
        gaps = [
            sum(prior[low + 1 : high + 1], LEAST_PRIOR) if prior else high - low
            for low, high in itertools.pairwise(positions)
        ]
        weights = [
            noise.evidence(*(sides if rising else sides[::-1])) + math.log(gap)
            for sides, gap in zip(self.sides, gaps, strict=True)
        ]
        total = log_mean_exp(weights) + math.log(len(weights))
        self.evidence = total - math.log(2 * sum(gaps))  # either direction, any commit
        super().__init__(positions, [math.exp(weight - total) for weight in weights])


@dataclass
class RateSearch:
    samples: Samples
    noise: Rate
    policy: Policy
    estimate: Estimate

    def search(self, positions: list[int]) -> None:
        if len(positions) < 2:
            return
        tallies = self.noise.tallies
        first, last = positions[0], positions[-1]
        oddness = {middle: self._oddness(positions, middle) for middle in positions[1:-1]}
        odd = max(oddness, key=oddness.__getitem__, default=first)
        if oddness.get(odd, 0) >= THIRD_LEVEL:
            self.search([position for position in positions if position <= odd])
            self.search([position for position in positions if position >= odd])
            return
        rising = tallies[last].mean > tallies[first].mean
        step = OneStep(self.noise, positions, rising=rising)
        ends = self.noise.either_way(tallies[first], tallies[last])
        differ = max(ends, step.evidence) >= ENDS_DIFFER and self._large(*step.sides[step.best])
        suspect = oddness.get(odd, 0) >= WORTH_A_LOOK
        if suspect and (requests := level_up(self.samples, [first, odd, last], "own_level", self.policy)):
            self.estimate.requests += requests
            self.estimate.undecided = True
            if differ:
                before, after, _ = step.credible_range(CONFIDENT)
                self.estimate.change_points.append(ChangePoint(before, after, rising, 0.5, settled=False))
        elif differ:
            self._locate(step, rising)
            if (found := self.estimate.change_points[-1]).settled:
                self._search_side([position for position in positions if position <= found.before])
                self._search_side([position for position in positions if position >= found.after])
        else:
            runs = min(tallies[first].runs, tallies[last].runs)
            small = ends >= ENDS_DIFFER  # real, and too small to matter
            if not small and (ends > NO_DIFFERENCE or runs < self.policy.max_runs):
                requests = level_up(self.samples, [first, last], "ends_differ", self.policy)
                self.estimate.requests += requests
                self.estimate.undecided |= bool(requests) or ends > WORTH_A_LOOK

    def _search_side(self, positions: list[int]) -> None:
        """Many builds with one run each can show a smaller step that none of them shows alone."""
        if len(positions) > 2:
            tallies = self.noise.tallies
            step = OneStep(self.noise, positions, rising=tallies[positions[-1]].mean > tallies[positions[0]].mean)
            if step.evidence >= THIRD_LEVEL and self._large(*step.sides[step.best]):
                self.search(positions)

    def _large(self, one: Tally, other: Tally) -> bool:
        return abs(one.mean - other.mean) > self.policy.tolerance

    def _oddness(self, positions: list[int], middle: int) -> float:
        """The evidence that a build differs from both ends."""
        tallies = self.noise.tallies
        own = tallies[middle]
        ends = tallies[positions[0]], tallies[positions[-1]]
        if not all(self._large(own, end) for end in ends):
            return -math.inf
        return min(self.noise.either_way(own, end) for end in ends)

    def _locate(self, step: OneStep, rising: bool) -> None:
        gap = step.gaps[step.best]
        if step.mass[step.best] >= CONFIDENT and not cut_points(self.samples, *gap, self.policy):
            requests = confirmations(self.samples, dict.fromkeys(gap, min(self.policy.confirm, 2)))
        else:
            separation = self.noise.separation(*step.sides[step.best])
            requests = step.new_builds(self.samples, self.policy, separation, separation) or self._rerun(step)
        self.estimate.requests += requests
        before, after, confidence = step.credible_range(CONFIDENT)
        confidence = min(confidence, MOST_STATED)
        self.estimate.change_points.append(ChangePoint(before, after, rising, confidence, settled=not requests))

    def _rerun(self, step: OneStep) -> list[Request]:
        if (doubtful := step.most_doubtful()) is None:
            return []
        purpose: Purpose = "rerun"
        chance = step.changed_by(doubtful)
        # A build is only as well known as the levels that it is compared with.
        index = step.positions.index(doubtful)
        sides = {step.positions[index - 1]: step.sides[index - 1][0], step.positions[index + 1]: step.sides[index][1]}
        neighbour = min(sides, key=lambda position: sides[position].runs)
        if self.noise.tallies[doubtful].runs > sides[neighbour].runs:
            doubtful, purpose = neighbour, "sharpens"
        return [Request(doubtful, self.noise.tallies[doubtful].runs + self.policy.width, purpose, chance)]
