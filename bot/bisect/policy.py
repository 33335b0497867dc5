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


@dataclass(frozen=True)
class Policy:
    confirm: int = 3  # runs on each side of a change point
    max_runs: int = 30  # of each end, before "no difference" is believed
    min_runs: int = 20  # of the reported build, before "it passes" is believed: 0.7^20 is under 1 in 1,000
    width: int = 1  # new builds to try at once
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
    return Policy(
        confirm=3 if costs.costly else 4,
        max_runs=(30 if costs.quick else 10) if said_to_differ else (8 if costs.quick else 4),
        min_runs=(20 if said_to_differ else 12) if costs.quick else 4,
        width=width,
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
