"""The product's search against git_bayesect, on simulated histories. Seeded.

Usage: python -m benchmarks.noisy_search [--trials 300]
"""

import argparse
import math
import random
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy
from git_bayesect import Bisector

from tests.support.histories import BUILD_COST, COMMITS, MAX_RUNS, Scenario, Trial, ours

TARGETS = {1: 0.40, 2: 0.62, 3: 0.85, 6: 1.05}


def bayesect(scenario: Scenario, seed: int) -> Trial:
    """Given the ideal threshold, half way between the levels. Its index 0 is the newest commit."""
    chance = random.Random(f"{scenario.name} {seed}")
    culprit = chance.sample(range(1, COMMITS), 1)[0]
    bisector = Bisector(numpy.ones(COMMITS))
    built: set[int] = set()  # it pays for an end only where it probes one
    runs = 0
    while bisector.distribution.max() < 0.95 and runs < 5 * MAX_RUNS:
        index = int(bisector.select())
        value = scenario.drop * (COMMITS - 1 - index >= culprit) + chance.gauss()
        bisector.record(index, value > scenario.drop / 2)
        built.add(index)
        runs += 1
    named = COMMITS - 1 - int(bisector.distribution.argmax())
    return Trial(named == culprit, True, float(bisector.distribution.max()), len(built), runs + BUILD_COST * len(built))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    count = parser.parse_args().trials
    with ProcessPoolExecutor() as pool:

        def trials(search: Callable[[Scenario, int], Trial], scenario: Scenario) -> list[Trial]:
            return list(pool.map(search, [scenario] * count, range(count), chunksize=10))

        def mean(results: list[Trial], field: str) -> float:
            return statistics.fmean([getattr(trial, field) for trial in results] or [math.nan])

        print("| Drop (sd) | git_bayesect: right, cost | Ours: right, cost | Ratio | Target | Stated confidence |")
        for drop, target in TARGETS.items():
            scenario = Scenario(f"drop {drop}", drop)
            theirs, mine = trials(bayesect, scenario), trials(ours, scenario)
            print(
                f"| {drop} | {mean(theirs, 'right'):.1%}, {mean(theirs, 'cost'):.0f} "
                f"| {mean(mine, 'right'):.1%}, {mean(mine, 'cost'):.0f} "
                f"| {mean(mine, 'cost') / mean(theirs, 'cost'):.2f} | {target:.2f} "
                f"| {mean([trial for trial in mine if trial.named], 'confidence'):.1%} |",
                flush=True,
            )
        print("\n| History | Right | A culprit named | Right, where named | Stated confidence | Cost | Most builds |")
        for scenario in (
            Scenario("No change, Gaussian noise", steps=0),
            Scenario("No change, heavy tails", heavy_tails=True, steps=0),
            Scenario("No change, fails in 30% of runs", rates=(0.3, 0.3), steps=0),
            Scenario("2 sd, heavy tails (t, 3 degrees)", 2, heavy_tails=True),
            Scenario("2 sd, 10% of builds broken", 2, broken=0.1),
            Scenario("Symptom in 30% of runs", rates=(0, 0.3)),
            Scenario("Two steps of 4 sd", 4, steps=2),
            Scenario("Deterministic", rates=(0, 1)),
        ):
            mine = trials(ours, scenario)
            named = [trial for trial in mine if trial.named]
            print(
                f"| {scenario.name} | {mean(mine, 'right'):.1%} | {mean(mine, 'named'):.1%} "
                f"| {mean(named, 'right'):.1%} | {mean(named, 'confidence'):.1%} "
                f"| {mean(mine, 'cost'):.0f} | {max(trial.builds for trial in mine)} |".replace("nan%", "-"),
                flush=True,
            )


if __name__ == "__main__":
    main()
