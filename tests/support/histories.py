"""Made-up histories of commits with a noisy metric or a flaky symptom, and the search run on them. Seeded."""

import math
import random
from collections import defaultdict
from dataclasses import dataclass, replace

from bot.bisect.change_points import find_change_points
from bot.bisect.policy import Costs, metric_tolerance, policy_for
from bot.bisect.samples import ChangePoint, Estimate, Samples

MAX_RUNS = 1000  # a run's default budget
NARROW = 8


@dataclass(frozen=True)
class Scenario:
    """Sizes are in standard deviations of a run."""

    name: str
    drop: float = 0  # at each step
    steps: int = 1
    variation: float = 0  # between builds
    drift: float = 0
    drift_over: int | None = None  # so many commits, or else all
    noisier: tuple[float, float] = (1, 1)  # the bad side, by a factor between these
    heavy_tails: bool = False
    fixed_seed: bool = False
    broken: float = 0
    rates: tuple[float, float] | None = None  # of a symptom, before and after
    commits: int = 128
    run_seconds: float = 1
    build_cost: float = 20  # in runs
    said_to_differ: bool = True


# Each with the largest share of wrong answers that it may get.
NO_CLEAN_STEP = {
    Scenario("No step; builds vary by 1 sd", steps=0, variation=1): 0.05,
    Scenario("A 2 sd step; builds vary by 0.5 sd", 2, variation=0.5): 0.05,
    Scenario("Drift of 4 sd, no step", steps=0, drift=4): 0.05,
    Scenario("A 2 sd step plus drift of 2 sd", 2, drift=2): 0.05,
    Scenario("4 sd spread over 16 commits", steps=0, drift=4, drift_over=16): 0.05,
    Scenario("A 2 sd step; the bad side is 3 to 5 times as noisy", 2, noisier=(3, 5)): 0.03,
    Scenario("A fixed seed, no real change", steps=0, variation=1, fixed_seed=True): 0.05,
}


class History:
    LEVEL = 50

    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.scenario = scenario
        self.chance = chance = random.Random(f"{scenario.name} {seed}")
        last = scenario.commits - 1
        self.culprits = sorted(chance.sample(range(1, last + 1), scenario.steps))
        self.broken = {
            commit for commit in range(1, last if scenario.broken else 0) if chance.random() < scenario.broken
        }
        self.drift_over = scenario.drift_over or last
        self.drift_from = chance.randint(0, last - self.drift_over)
        self.noisier = chance.uniform(*scenario.noisier)
        self.offsets: dict[int, float] = defaultdict(lambda: chance.gauss(0, scenario.variation))

    def drifted(self, commit: int) -> float:
        return min(1, max(0, (commit - self.drift_from) / self.drift_over)) if self.scenario.drift else 0

    def run(self, commit: int) -> float:
        scenario, chance = self.scenario, self.chance
        passed = sum(commit >= culprit for culprit in self.culprits)
        if scenario.rates:
            return float(chance.random() < scenario.rates[passed])
        noise = 0 if scenario.fixed_seed else chance.gauss(0, self.noisier if passed else 1)
        if scenario.heavy_tails:  # Student's t with 3 degrees of freedom, at a variance of 1
            noise /= math.sqrt(chance.gammavariate(1.5, 2))
        level = self.LEVEL + scenario.drop * passed + scenario.drift * self.drifted(commit)
        return level + self.offsets[commit] + noise

    def bears_out(self, claim: ChangePoint) -> bool:
        """A range must hold a step, or three quarters of a drift. Only a drift may be called gradual."""
        holds_step = any(claim.before < culprit <= claim.after for culprit in self.culprits)
        holds_drift = self.drifted(claim.after) - self.drifted(claim.before) >= 0.75
        return claim.rising and (holds_step or holds_drift) and (bool(self.scenario.drift) or not claim.gradual)


@dataclass(frozen=True)
class Trial:
    right: bool  # each culprit is named as closely as broken builds allow, and nothing else is
    wrong: bool  # a change is named that is not there, or one that is there is denied
    borne_out: bool  # all that is named is there
    named: bool  # a culprit or a range
    narrow: bool  # each culprit is in a range of at most NARROW commits
    gradual: bool
    unexplained: bool
    confidence: float
    builds: int
    cost: float


def search(history: History) -> tuple[Estimate, int, int]:
    """The last estimate, and the builds and runs that it took."""
    scenario = history.scenario
    binary, last = bool(scenario.rates), scenario.commits - 1
    costs = Costs(scenario.run_seconds, scenario.build_cost * scenario.run_seconds)
    values: dict[int, list[float]] = defaultdict(list)
    broken: set[int] = set()
    for end in (0, last):  # as in a real search, a metric starts with two runs of each end
        values[end] = [history.run(end) for _ in range(1 if binary else 2)]
    while True:
        tolerance = 0 if binary else metric_tolerance(values)
        policy = policy_for(costs, said_to_differ=scenario.said_to_differ, tolerance=tolerance)
        samples = Samples(values, broken, reported=last if binary else None)
        estimate = find_change_points(replace(samples, metric=not binary), policy)
        runs = sum(map(len, values.values()))
        if not estimate.requests or runs >= MAX_RUNS:
            return estimate, len(values) + len(broken), runs
        for ask in estimate.requests:
            if ask.position in history.broken:
                broken.add(ask.position)
            else:
                values[ask.position] += [history.run(ask.position) for _ in range(ask.runs - len(values[ask.position]))]


def trial(scenario: Scenario, seed: int) -> Trial:
    history = History(scenario, seed)
    estimate, builds, runs = search(history)
    claims = sorted(estimate.change_points, key=lambda claim: claim.before)
    false = not all(map(history.bears_out, claims))
    all_alike = not (claims or estimate.undecided or estimate.unexplained or (scenario.rates and estimate.noisy))
    wrong = false or (all_alike and bool(history.culprits or scenario.drift))
    found = not wrong and len(claims) == len(history.culprits) and all(claim.settled for claim in claims)
    suspects = [range(claim.before + 1, claim.after) for claim in claims]
    return Trial(
        right=found and all(commit in history.broken for others in suspects for commit in others),
        wrong=wrong,
        borne_out=bool(claims) and not false,
        named=bool(claims),
        narrow=found and bool(claims) and all(len(others) < NARROW for others in suspects),
        gradual=any(claim.gradual for claim in claims),
        unexplained=bool(estimate.unexplained),
        confidence=math.prod(claim.confidence for claim in claims),
        builds=builds,
        cost=runs + scenario.build_cost * builds,
    )
