"""Finds where a line of builds changes. One search serves releases, nightlies, commits and dependencies."""

import itertools
import math
from dataclasses import dataclass

from bot.search.line import Ask, Line, Outlook, Policy, Step, cut_points
from bot.search.noise import Noise, NoiseModel, Rate, Tally, either_way, log_mean_exp, pooled

# Bayes factors. Ends that do not differ pass the first in under 1 search of 100. Every build between them gets
# a chance at the second, so it is stricter.
ENDS_DIFFER = math.log(100)
THIRD_LEVEL = math.log(500)
WORTH_A_LOOK = math.log(3)
NO_DIFFERENCE = math.log(1 / 3)
GIVE_UP_AFTER = 4  # times the patience
CONFIDENT = 0.975
MOST_CONFIDENT = 0.999  # the models are not exact enough to claim more
ONE_GAP = 0.8  # a gap that holds this much of the posterior is halved like a noiseless one
RUNS_PER_BUILD = (1, 2, 4, 8, 16)
RERUN_DISCOUNT = 0.4  # later builds also inform earlier ones, which a one-step view misses; set by the benchmark


def find_steps(line: Line, model: NoiseModel, policy: Policy) -> Outlook:
    """Between the first and last builds that have evidence. Keeps no state: any samples will do."""
    positions = sorted(line.samples)
    if not any(max(values) - min(values) > policy.tolerance / 10 for values in line.samples.values()):
        return _exact_steps(line, positions, policy)
    outlook = Outlook(noisy=True)
    _NoisySearch(line, model(line.samples), policy, outlook).search(positions)
    return outlook


def _exact_steps(line: Line, positions: list[int], policy: Policy) -> Outlook:
    """While all repeats agree. Confirming a boundary is also what uncovers noise."""
    outlook = Outlook()
    stretches: list[list[int]] = []
    for position in positions:
        if stretches and abs(line.samples[position][0] - line.samples[stretches[-1][0]][0]) <= policy.tolerance:
            stretches[-1].append(position)
        else:
            stretches.append([position])
    for left, right in itertools.pairwise(stretches):
        before, after = left[-1], right[0]
        reason = f"splits the {after - before} candidates"
        asks = [Ask(position, 1, reason) for position in cut_points(line, before, after, policy)]
        asks = asks or _confirmations(line, before, after, policy.confirm)
        sides = {position: [float(position >= after)] * len(line.samples[position]) for position in left + right}
        posterior = _Posterior(Rate(sides), left + right, rising=True)
        rising = line.samples[after][0] > line.samples[before][0]
        outlook.steps.append(Step(before, after, rising, posterior.confidence(len(left) - 1), settled=not asks))
        outlook.asks += asks
    accused = line.samples.get(line.accused, ()) if line.accused is not None else ()
    if line.accused is not None and 0 < len(accused) < policy.insist and not any(accused):
        runs = min(policy.insist, 2 * len(accused) + 1)
        outlook.asks.append(Ask(line.accused, runs, "is said to fail; the symptom may not show on every run"))
    return outlook


def _confirmations(line: Line, before: int, after: int, runs: int) -> list[Ask]:
    return [Ask(side, runs, "confirms the boundary") for side in (before, after) if len(line.samples[side]) < runs]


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
    line: Line
    noise: Noise
    policy: Policy
    outlook: Outlook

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
        if suspect and (asks := self._level_up([first, odd, last], "may stand at a level of its own")):
            self.outlook.asks += asks
            self.outlook.undecided = True
            if differ:
                self.outlook.steps.append(Step(*posterior.credible_range()[:2], rising, 0.5, settled=False))
        elif differ:
            self._locate(positions, posterior, rising)
            if (step := self.outlook.steps[-1]).settled:
                self._search_side([position for position in positions if position <= step.before])
                self._search_side([position for position in positions if position >= step.after])
        else:
            runs = min(tallies[first].runs, tallies[last].runs)
            small = ends >= ENDS_DIFFER  # real, and too small to matter
            if not small and (ends > NO_DIFFERENCE or runs < self.policy.patience):
                asks = self._level_up([first, last], "tests whether the two ends differ")
                self.outlook.asks += asks
                self.outlook.undecided |= bool(asks) or ends > WORTH_A_LOOK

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

    def _level_up(self, positions: list[int], reason: str) -> list[Ask]:
        fewest = min(self.noise.tallies[position].runs for position in positions)
        if fewest >= GIVE_UP_AFTER * self.policy.patience:
            return []
        runs = fewest + max(1, self.policy.width // len(positions))
        return [Ask(position, runs, reason) for position in positions if self.noise.tallies[position].runs < runs]

    def _locate(self, positions: list[int], posterior: _Posterior, rising: bool) -> None:
        before, after = posterior.gaps[posterior.best]
        mass = posterior.mass[posterior.best]
        cuts = cut_points(self.line, before, after, self.policy)
        if mass >= CONFIDENT and not cuts:
            asks = _confirmations(self.line, before, after, min(self.policy.confirm, 2))
        else:
            builds = cuts if mass >= ONE_GAP else self._quantile_builds(positions, posterior)
            asks = self._most_telling(positions, posterior, builds)
        self.outlook.asks += asks
        first, last, confidence = posterior.credible_range()
        self.outlook.steps.append(Step(first, last, rising, confidence, settled=not asks))

    def _quantile_builds(self, positions: list[int], posterior: _Posterior) -> list[int]:
        chosen = [position for position in self.line.pending if positions[0] < position < positions[-1]]
        free = {
            position
            for before, after in posterior.gaps
            if cut_points(self.line, before, after, self.policy)
            for position in range(before + 1, after)
        } - {*self.line.broken, *chosen}
        count = self.policy.width - len(chosen)
        for number in range(1, min(count, len(free)) + 1):
            target = posterior.quantile(number / (count + 1))
            chosen.append(min(free - set(chosen), key=lambda position: (abs(position - target), position)))
        return chosen

    def _most_telling(self, positions: list[int], posterior: _Posterior, builds: list[int]) -> list[Ask]:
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
            return [
                Ask(position, 1, f"is {posterior.changed_by(position):.0%} likely past the step") for position in builds
            ]
        reason = f"is {doubts[doubtful]:.0%} likely past the step; a rerun tells more than a new build"
        # A build is only as well known as the levels that it is compared with.
        index = positions.index(doubtful)
        sides = {positions[index - 1]: posterior.sides[index - 1][0], positions[index + 1]: posterior.sides[index][1]}
        neighbour = min(sides, key=lambda position: sides[position].runs)
        if self.noise.tallies[doubtful].runs > sides[neighbour].runs:
            doubtful, reason = neighbour, "sharpens the level that its neighbour is compared with"
        return [Ask(doubtful, self.noise.tallies[doubtful].runs + self.policy.width, reason)]


def _information(chance: float, separation: float) -> float:
    """Nats that runs of this total separation give about a yes-or-no question; exact for very few and very many."""
    if not 0 < chance < 1:
        return 0.0
    entropy = -chance * math.log(chance) - (1 - chance) * math.log1p(-chance)
    return entropy * -math.expm1(-chance * (1 - chance) * separation / (2 * entropy))
