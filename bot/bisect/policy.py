"""How much proof a search asks for, and what it may spend on it."""

import statistics
from dataclasses import dataclass

from bot.bisect.noise import Values

QUICK_RUN_SECONDS = 5
LARGE_WHEEL_BYTES = 60 * 1000**2
SLOW_SETUP_SECONDS = 15
MAX_BROKEN_COSTLY = 6
SHARE_OF_RANGE = 0.1  # a second change counts from this share of the whole range on
SHARE_OF_LEVEL = 0.001  # with no noise at all, this much is put down to rounding
SMALLEST_CHANGE = 1e-6
IDENTICAL = 1e-6  # of a value's size: the order of a sum moves it this much, and another seed far more
BEYOND_LUCK = 1.5  # the ratio of two values that another seed is not taken to explain
FAR_APART = {False: 1.2, True: 2.0}  # the ratio that variation between builds seldom reaches, by whether it is a time
# The time budget. Scripts of up to a minute get all the runs of every rule; slower ones get as many as fit.
SECONDS_TO_BELIEVE = 30 * 60  # of one build, before "it passes" or "no difference" is believed
SECONDS_TO_GIVE_UP = 2 * 3600  # of one build, while the evidence leans towards a difference
FEWEST_RUNS = 4


@dataclass(frozen=True)
class Policy:
    confirm: int = 3  # runs on each side of a change point, unless other builds have shown that it is steady
    max_runs: int = 30  # of each end, before "no difference" is believed
    min_runs: int = 20  # of the reported build, before "it passes" is believed: 0.7^20 is under 1 in 1,000
    give_up_runs: int = 120  # of one build, while a question stays open
    width: int = 1  # new builds to try at once
    spare: bool = False  # runners would be idle meanwhile
    quick: bool = False  # a run of a build that is installed costs next to nothing
    build_cost: float = 20  # in runs
    max_broken: int = 40  # in one gap, before it is given up as a range
    tolerance: float = 0  # values that are closer are equal


@dataclass(frozen=True)
class Costs:
    """What the builds of one search have cost so far."""

    run_seconds: float = 0
    setup_seconds: float = 0
    wheel_bytes: int = 0

    @property
    def quick(self) -> bool:
        return self.run_seconds < QUICK_RUN_SECONDS

    @property
    def costly(self) -> bool:
        return self.wheel_bytes > LARGE_WHEEL_BYTES or self.setup_seconds > SLOW_SETUP_SECONDS or not self.quick


def policy_for(costs: Costs, *, said_to_differ: bool, width: int = 1, tolerance: float = 0) -> Policy:
    """Ends that someone says differ get more runs before the search says that they do not."""

    def within(seconds: float, runs: int, fewest: int = FEWEST_RUNS) -> int:
        return max(fewest, min(runs, int(seconds / max(costs.run_seconds, 0.01))))

    return Policy(
        confirm=3 if costs.costly else 4,
        max_runs=within(SECONDS_TO_BELIEVE, Policy.max_runs if said_to_differ else 8),
        min_runs=within(SECONDS_TO_BELIEVE, Policy.min_runs if said_to_differ else 12),
        give_up_runs=within(SECONDS_TO_GIVE_UP, Policy.give_up_runs, 4 * FEWEST_RUNS),
        width=width,
        quick=costs.quick,
        build_cost=max(1.0, costs.setup_seconds / max(costs.run_seconds, 0.01)),
        max_broken=MAX_BROKEN_COSTLY if costs.costly else Policy.max_broken,
        tolerance=tolerance,
    )


def metric_tolerance(values: Values) -> float:
    means = [statistics.fmean(repeats) for repeats in values.values()]
    tolerance = SHARE_OF_RANGE * (max(means) - min(means))
    if any(len(set(repeats)) > 1 for repeats in values.values()):
        return tolerance
    return max(tolerance, SHARE_OF_LEVEL * max(map(abs, means)), SMALLEST_CHANGE)


def may_be_one_draw(values: Values) -> bool:
    """Whether a fixed seed could explain it all: repeats agree exactly, and the builds are not far apart."""
    if any(max(runs) - min(runs) > IDENTICAL * abs(runs[0]) for runs in values.values()):
        return False
    low, high = min(runs[0] for runs in values.values()), max(runs[0] for runs in values.values())
    return low * high < 0 or max(abs(low), abs(high)) < BEYOND_LUCK * min(abs(low), abs(high))


def are_far_apart(values: Values, *, timed: bool) -> bool:
    """For a metric in its own units. Near zero, a ratio means nothing."""
    lowest, highest = min(values.values(), key=statistics.fmean), max(values.values(), key=statistics.fmean)
    steady = 0 < max(lowest) < FAR_APART[True] * min(lowest)
    return steady and statistics.fmean(highest) > FAR_APART[timed] * statistics.fmean(lowest)
