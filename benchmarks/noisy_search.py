"""The product's search on simulated histories, and against git_bayesect. Seeded.

Usage: python -m benchmarks.noisy_search [--small] [--trials 100] [TABLE ...]
"""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy
from git_bayesect import Bisector

from benchmarks.harness import command_line
from tests.support.histories import MAX_RUNS, NO_CLEAN_STEP, History, Scenario, Trial, trial
from tests.support.merges import between_commits, merged
from tests.support.simulation import sha

DROPS = (1, 2, 3, 6)  # in standard deviations
CLEAN = (
    Scenario("No change, Gaussian noise", steps=0),
    Scenario("No change, heavy tails", heavy_tails=True, steps=0),
    Scenario("No change, fails in 30% of runs", rates=(0.3, 0.3), steps=0),
    Scenario("2 sd, heavy tails (t, 3 degrees)", 2, heavy_tails=True),
    Scenario("2 sd, 10% of builds broken", 2, broken=0.1),
    Scenario("Symptom in 30% of runs", rates=(0, 0.3)),
    Scenario("Two steps of 4 sd", 4, steps=2),
    Scenario("Deterministic", rates=(0, 1)),
)
# No constant was chosen by looking at these.
UNSEEN = (
    Scenario("No step; builds vary by 3 sd", steps=0, variation=3),
    Scenario("A 5 sd step; builds vary by 1 sd", 5, variation=1),
    Scenario("10 sd spread over 40 commits", steps=0, drift=10, drift_over=40),
    Scenario("A 3 sd step; the bad side is a third as noisy", 3, noisier=(1 / 3, 1 / 3)),
    Scenario("A 4 sd step in 100,000 commits", 4, commits=100_000),
)
FLAKY = Scenario("Symptom in 30% of runs, 20 releases", rates=(0, 0.3), commits=20, said_to_differ=False)
SHORT = (
    Scenario("No step; builds vary by 1 sd", steps=0, variation=1),
    Scenario("A fixed seed, no real change", steps=0, variation=1, fixed_seed=True),
    Scenario("A 2 sd step", 2),
    Scenario("A 5 sd step", 5),
)


def bayesect(scenario: Scenario, seed: int) -> tuple[bool, int, int]:
    """Whether it is right, its builds and its runs. It gets the ideal threshold. Its index 0 is the newest commit."""
    history, last = History(scenario, seed), scenario.commits - 1
    bisector = Bisector(numpy.ones(scenario.commits))
    built: set[int] = set()  # it pays for an end only where it probes one
    runs = 0
    while bisector.distribution.max() < 0.95 and runs < 5 * MAX_RUNS:
        index = int(bisector.select())
        bisector.record(index, history.run(last - index) > History.LEVEL + scenario.drop / 2)
        built.add(index)
        runs += 1
    return [last - int(bisector.distribution.argmax())] == history.culprits, len(built), runs


def trials(scenario: Scenario, count: int) -> list[Trial]:
    return [trial(scenario, seed) for seed in range(count)]


def mean(results: Sequence[Trial], field: str) -> float:
    return statistics.fmean([getattr(each, field) for each in results] or [math.nan])


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)).replace("nan%", "-") + " |", flush=True)


def shares(results: Sequence[Trial], *fields: str) -> list[str]:
    return [f"{mean(results, field):.1%}" for field in fields]


def calibration(results: Sequence[Trial]) -> list[str]:
    return shares([each for each in results if each.named], "borne_out", "confidence")


def cost(count: int) -> None:
    row("Drop (sd)", "A build costs", "git_bayesect: right, cost", "Ours: right, cost", "Ratio", "Stated")
    for drop in DROPS:
        scenario = Scenario(f"drop {drop}", drop)
        right, builds, runs = numpy.mean([bayesect(scenario, seed) for seed in range(count)], axis=0)
        for build_cost in (20, 1):
            ours, theirs = trials(replace(scenario, build_cost=build_cost), count), runs + build_cost * builds
            both = f"{right:.1%}, {theirs:.0f}", f"{mean(ours, 'right'):.1%}, {mean(ours, 'cost'):.0f}"
            ratio = f"{mean(ours, 'cost') / theirs:.2f}"
            row(drop, build_cost, *both, ratio, calibration(ours)[1])


def clean(count: int) -> None:
    row("History", "Right", "Named", "True, where named", "Stated", "Cost")
    durations = [replace(FLAKY, run_seconds=seconds, build_cost=1 / seconds) for seconds in (0.1, 6)]
    for scenario in (*CLEAN, *durations):
        ours = trials(scenario, count)
        name = scenario.name + f", {scenario.run_seconds} s a run" * (scenario in durations)
        row(name, *shares(ours, "right", "named"), *calibration(ours), f"{mean(ours, 'cost'):.0f}")


def shapes(count: int, scenarios: Iterable[Scenario] = NO_CLEAN_STEP) -> None:
    row("History", "Wrong", "Named", "Within 8", "Gradual", "Varies", "True, where named", "Stated", "Cost")
    for scenario in scenarios:
        ours = trials(scenario, count)
        said = shares(ours, "named", "narrow", "gradual", "unexplained")
        row(scenario.name, *shares(ours, "wrong"), *said, *calibration(ours), f"{mean(ours, 'cost'):.0f}")


def unseen(count: int) -> None:
    shapes(math.ceil(count / 2), UNSEEN)


def short(count: int) -> None:
    sizes = (2, 3, 5)
    row("A change is named, of so many releases", *sizes)
    for scenario in SHORT:
        each = [trials(replace(scenario, commits=size, said_to_differ=False), count) for size in sizes]
        row(scenario.name, *(shares(results, "named")[0] for results in each))


def misled(count: int) -> None:
    row("The symptom shows in", "Wrong, with weights that favour another commit", "Wrong, with no weights")
    for rate in (0.8, 0.5):
        repository, wrong = merged(12, weights={20: 200}, rate=rate), []
        for guided in (True, False):
            culprits = [between_commits(repository, guided, seed=seed, slots=2).culprit for seed in range(10 * count)]
            wrong.append(statistics.fmean(bool(each and each.commit != sha(12)) for each in culprits))
        row(f"{rate:.0%} of runs", *(f"{share:.1%}" for share in wrong))


def main() -> None:
    tables = {table.__name__: table for table in (cost, clean, shapes, unseen, short, misled)}
    parser = command_line(__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(tables))
    options = parser.parse_args()
    if unknown := set(options.tables) - set(tables):
        parser.error(f"no table is called {', '.join(unknown)}")
    for name in options.tables or tables:
        tables[name](1 if options.small else options.trials)
        print()


if __name__ == "__main__":
    main()
