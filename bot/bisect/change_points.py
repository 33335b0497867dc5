"""Finds where a line of builds changes. One search serves releases, nightlies, commits and dependencies."""

import itertools
import math
from dataclasses import dataclass

from bot.bisect.noise import Noise, NoiseModel, Rate, Tally, either_way, log_mean_exp, pooled
from bot.bisect.policy import Policy
from bot.bisect.samples import ChangePoint, Estimate, Purpose, Request, Samples, cut_points

# Bayes factors. Ends that do not differ pass the first in under 1 search of 100. Every build between them gets
# a chance at the second, so it is stricter.
ENDS_DIFFER = math.log(100)
THIRD_LEVEL = math.log(500)
WORTH_A_LOOK = math.log(3)
NO_DIFFERENCE = math.log(1 / 3)
GIVE_UP_AFTER = 4  # times the max_runs
CONFIDENT = 0.975
MOST_CONFIDENT = 0.999  # the models are not exact enough to claim more
ONE_GAP = 0.8  # a gap that holds this much of the posterior is halved like a noiseless one
RUNS_PER_BUILD = (1, 2, 4, 8, 16)
RERUN_DISCOUNT = 0.4  # later builds also inform earlier ones, which a one-step view misses; set by the benchmark


def find_change_points(samples: Samples, model: NoiseModel, policy: Policy) -> Estimate:
    """Between the first and last builds that have evidence. Keeps no state: any samples will do."""
    positions = sorted(samples.values)
    if not any(max(values) - min(values) > policy.tolerance / 10 for values in samples.values.values()):
        return _exact_change_points(samples, positions, policy)
    estimate = Estimate(noisy=True)
    _NoisySearch(samples, model(samples.values), policy, estimate).search(positions)
    return estimate


def _exact_change_points(samples: Samples, positions: list[int], policy: Policy) -> Estimate:
    """While all repeats agree. Confirming a boundary is also what uncovers noise."""
    estimate = Estimate()
    segments: list[list[int]] = []
    for position in positions:
        if segments and abs(samples.values[position][0] - samples.values[segments[-1][0]][0]) <= policy.tolerance:
            segments[-1].append(position)
        else:
            segments.append([position])
    for left, right in itertools.pairwise(segments):
        before, after = left[-1], right[0]
        requests = [
            Request(position, 1, "splits", after - before) for position in cut_points(samples, before, after, policy)
        ]
        requests = requests or _confirmations(samples, before, after, policy.confirm)
        sides = {position: [float(position >= after)] * len(samples.values[position]) for position in left + right}
        posterior = _Posterior(Rate(sides), left + right, rising=True)
        rising = samples.values[after][0] > samples.values[before][0]
        estimate.change_points.append(
            ChangePoint(before, after, rising, posterior.confidence(len(left) - 1), settled=not requests)
        )
        estimate.requests += requests
    reported = samples.values.get(samples.reported, ()) if samples.reported is not None else ()
    if samples.reported is not None and 0 < len(reported) < policy.min_runs and not any(reported):
        runs = min(policy.min_runs, 2 * len(reported) + 1)
        estimate.requests.append(Request(samples.reported, runs, "reported"))
    return estimate


def _confirmations(samples: Samples, before: int, after: int, runs: int) -> list[Request]:
    return [Request(side, runs, "confirms") for side in (before, after) if len(samples.values[side]) < runs]


class _Posterior:
    """Over the gaps between neighbouring builds with evidence. Every commit in a gap is equally likely."""

    def __init__(self, noise: Noise, positions: list[int], *, rising: bool) -> None:
        whole = pooled(noise.tallies[position] for position in positions)
        self.sides: list[tuple[Tally, Tally]] = []
        left = Tally()
        for position in positions[:-1]:
            left = left.plus(noise.tallies[position])
            self.sides.append((left, whole.plus(left, -1)))
        self.gaps = list(itertools.pairwise(positions))
        weights = [
            noise.evidence(*(sides if rising else sides[::-1])) + math.log(after - before)
            for sides, (before, after) in zip(self.sides, self.gaps, strict=True)
        ]
        total = log_mean_exp(weights) + math.log(len(weights))
        self.evidence = total - math.log(2 * (positions[-1] - positions[0]))  # either direction, any commit
        self.mass = [math.exp(weight - total) for weight in weights]
        self.best = max(range(len(self.mass)), key=self.mass.__getitem__)

    def confidence(self, gap: int) -> float:
        return min(MOST_CONFIDENT, self.mass[gap])

    def changed_by(self, position: int) -> float:
        """The chance that the step lies at or before `position`."""
        return sum(
            mass * min(1.0, (position - before) / (after - before))
            for mass, (before, after) in zip(self.mass, self.gaps, strict=True)
            if position > before
        )

    def quantile(self, share: float) -> float:
        for mass, (before, after) in zip(self.mass, self.gaps, strict=True):
            if share <= mass:
                return before + (after - before) * share / mass
            share -= mass
        return self.gaps[-1][1]

    def credible_range(self) -> tuple[int, int, float]:
        first = last = self.best
        while sum(self.mass[first : last + 1]) < CONFIDENT and (first or last < len(self.mass) - 1):
            if last == len(self.mass) - 1 or (first and self.mass[first - 1] > self.mass[last + 1]):
                first -= 1
            else:
                last += 1
        return self.gaps[first][0], self.gaps[last][1], min(MOST_CONFIDENT, sum(self.mass[first : last + 1]))


@dataclass
class _NoisySearch:
    samples: Samples
    noise: Noise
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
        posterior = _Posterior(self.noise, positions, rising=rising)
        ends = either_way(self.noise, tallies[first], tallies[last])
        differ = max(ends, posterior.evidence) >= ENDS_DIFFER and self._large(*posterior.sides[posterior.best])
        suspect = oddness.get(odd, 0) >= WORTH_A_LOOK
        if suspect and (requests := self._level_up([first, odd, last], "own_level")):
            self.estimate.requests += requests
            self.estimate.undecided = True
            if differ:
                self.estimate.change_points.append(
                    ChangePoint(*posterior.credible_range()[:2], rising, 0.5, settled=False)
                )
        elif differ:
            self._locate(positions, posterior, rising)
            if (step := self.estimate.change_points[-1]).settled:
                self._search_side([position for position in positions if position <= step.before])
                self._search_side([position for position in positions if position >= step.after])
        else:
            runs = min(tallies[first].runs, tallies[last].runs)
            small = ends >= ENDS_DIFFER  # real, and too small to matter
            if not small and (ends > NO_DIFFERENCE or runs < self.policy.max_runs):
                requests = self._level_up([first, last], "ends_differ")
                self.estimate.requests += requests
                self.estimate.undecided |= bool(requests) or ends > WORTH_A_LOOK

    def _search_side(self, positions: list[int]) -> None:
        """Many builds with one run each can show a smaller step that none of them shows alone."""
        if len(positions) > 2:
            tallies = self.noise.tallies
            posterior = _Posterior(
                self.noise, positions, rising=tallies[positions[-1]].mean > tallies[positions[0]].mean
            )
            if posterior.evidence >= THIRD_LEVEL and self._large(*posterior.sides[posterior.best]):
                self.search(positions)

    def _large(self, one: Tally, other: Tally) -> bool:
        return abs(one.mean - other.mean) > self.policy.tolerance

    def _oddness(self, positions: list[int], middle: int) -> float:
        """The evidence that a build differs from both ends, each with the builds that are like it."""
        tallies = self.noise.tallies
        own = tallies[middle]
        ends = tallies[positions[0]], tallies[positions[-1]]
        if not all(self._large(own, end) for end in ends):
            return -math.inf
        return min(either_way(self.noise, own, end) for end in ends)

    def _level_up(self, positions: list[int], purpose: Purpose) -> list[Request]:
        fewest = min(self.noise.tallies[position].runs for position in positions)
        if fewest >= GIVE_UP_AFTER * self.policy.max_runs:
            return []
        runs = fewest + max(1, self.policy.width // len(positions))
        return [Request(position, runs, purpose) for position in positions if self.noise.tallies[position].runs < runs]

    def _locate(self, positions: list[int], posterior: _Posterior, rising: bool) -> None:
        before, after = posterior.gaps[posterior.best]
        mass = posterior.mass[posterior.best]
        cuts = cut_points(self.samples, before, after, self.policy)
        if mass >= CONFIDENT and not cuts:
            requests = _confirmations(self.samples, before, after, min(self.policy.confirm, 2))
        else:
            builds = cuts if mass >= ONE_GAP else self._quantile_builds(positions, posterior)
            requests = self._most_telling(positions, posterior, builds)
        self.estimate.requests += requests
        first, last, confidence = posterior.credible_range()
        self.estimate.change_points.append(ChangePoint(first, last, rising, confidence, settled=not requests))

    def _quantile_builds(self, positions: list[int], posterior: _Posterior) -> list[int]:
        chosen = [position for position in self.samples.pending if positions[0] < position < positions[-1]]
        free = {
            position
            for before, after in posterior.gaps
            if cut_points(self.samples, before, after, self.policy)
            for position in range(before + 1, after)
        } - {*self.samples.broken, *chosen}
        count = self.policy.width - len(chosen)
        for number in range(1, min(count, len(free)) + 1):
            target = posterior.quantile(number / (count + 1))
            chosen.append(min(free - set(chosen), key=lambda position: (abs(position - target), position)))
        return chosen

    def _most_telling(self, positions: list[int], posterior: _Posterior, builds: list[int]) -> list[Request]:
        """Another run of a build that exists, or new builds: whichever tells more for its cost."""
        separation = self.noise.separation(*posterior.sides[posterior.best])
        doubts = {position: posterior.changed_by(position) for position in positions[1:-1]}
        doubtful = min(doubts, key=lambda position: abs(doubts[position] - 0.5), default=None)
        rerun_worth = RERUN_DISCOUNT * _information(doubts[doubtful], separation) if doubtful is not None else 0
        build_worth = max(
            (
                _information(posterior.changed_by(position), separation * runs) / (self.policy.build_cost + runs)
                for position in builds
                for runs in RUNS_PER_BUILD
            ),
            default=-1,
        )
        if doubtful is None or build_worth > rerun_worth:
            return [Request(position, 1, "new_build", posterior.changed_by(position)) for position in builds]
        purpose: Purpose = "rerun"
        chance = doubts[doubtful]
        # A build is only as well known as the levels that it is compared with.
        index = positions.index(doubtful)
        sides = {positions[index - 1]: posterior.sides[index - 1][0], positions[index + 1]: posterior.sides[index][1]}
        neighbour = min(sides, key=lambda position: sides[position].runs)
        if self.noise.tallies[doubtful].runs > sides[neighbour].runs:
            doubtful, purpose = neighbour, "sharpens"
        return [Request(doubtful, self.noise.tallies[doubtful].runs + self.policy.width, purpose, chance)]


def _information(chance: float, separation: float) -> float:
    """Nats that runs of this total separation give about a yes-or-no question; exact for very few and very many."""
    if not 0 < chance < 1:
        return 0.0
    entropy = -chance * math.log(chance) - (1 - chance) * math.log1p(-chance)
    return entropy * -math.expm1(-chance * (1 - chance) * separation / (2 * entropy))
