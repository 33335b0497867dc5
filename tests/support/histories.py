"""Made-up histories of commits with a noisy metric or a flaky symptom, and the search run on them. Seeded."""

import math
import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from bot.bisect.change_points import find_change_points
from bot.bisect.noise import Level, Rate
from bot.bisect.policy import Policy, metric_tolerance
from bot.bisect.samples import ChangePoint, Samples

COMMITS = 128
BUILD_COST = 20
MAX_RUNS = 1000


@dataclass(frozen=True)
class Scenario:
    name: str
    drop: float = 0
    heavy_tails: bool = False
    broken: float = 0
    rates: tuple[float, float] | None = None
    steps: int = 1


@dataclass(frozen=True)
class Trial:
    right: bool
    named: bool
    confidence: float
    builds: int
    cost: int


def simulate(draw: Callable[[int], float], binary: bool, broken: set[int]) -> tuple[list[ChangePoint], int, int]:
    samples: dict[int, list[float]] = defaultdict(list)
    found_broken: set[int] = set()
    for end in (0, COMMITS - 1):  # as in a real search, a metric starts with two runs of each end
        samples[end] = [draw(end) for _ in range(1 if binary else 2)]
    while True:
        tolerance = 0 if binary else metric_tolerance(samples)
        line = Samples(samples, found_broken, reported=COMMITS - 1 if binary else None)
        estimate = find_change_points(
            line, Rate if binary else Level, Policy(build_cost=BUILD_COST, tolerance=tolerance)
        )
        runs = sum(map(len, samples.values()))
        if not estimate.requests or runs >= MAX_RUNS:
            builds = len(samples) + len(found_broken)
            return estimate.change_points, builds, runs + BUILD_COST * builds
        for ask in estimate.requests:
            if ask.position in broken:
                found_broken.add(ask.position)
            else:
                samples[ask.position] += [draw(ask.position) for _ in range(ask.runs - len(samples[ask.position]))]


def ours(scenario: Scenario, seed: int) -> Trial:
    chance = random.Random(f"{scenario.name} {seed}")
    culprits = sorted(chance.sample(range(1, COMMITS), scenario.steps))
    broken = {commit for commit in range(1, COMMITS - 1) if chance.random() < scenario.broken}

    def draw(commit: int) -> float:
        passed = sum(commit >= culprit for culprit in culprits)
        if scenario.rates:
            return float(chance.random() < scenario.rates[passed])
        noise = chance.gauss()
        if scenario.heavy_tails:  # Student's t with 3 degrees of freedom, at a variance of 1
            noise /= math.sqrt(chance.gammavariate(1.5, 2))
        return scenario.drop * passed + noise

    steps, builds, cost = simulate(draw, bool(scenario.rates), broken)
    named = [step for step in steps if step.settled and step.rising]
    right = len(named) == len(steps) == len(culprits) and all(
        step.before < culprit <= step.after and set(range(step.before + 1, step.after)) <= broken
        for step, culprit in zip(named, culprits, strict=True)
    )
    return Trial(right, bool(named), math.prod(step.confidence for step in named), builds, cost)
