"""A line of builds in order, what is known about each, and where to cut a gap in it."""

import heapq
import itertools
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from typing import Literal

from bot.bisect.noise import Values
from bot.bisect.policy import Policy

# Why runs are requested. These are stored with each probe.
Purpose = Literal[
    "splits", "confirms", "reported", "own_level", "ends_differ", "new_build", "rerun", "sharpens", "shape", "outlier"
]
# Why builds that differ get no change point.
Unexplained = Literal[
    "varies",  # from build to build, and no step stands out from that
    "few_builds",  # too few to tell a step from such variation
    "one_draw",  # repeats agree exactly, so each build may be one lucky or unlucky draw of a fixed seed
]


@dataclass(frozen=True)
class Samples:
    values: Values
    broken: Set[int] = frozenset()  # tried, or not worth trying, and no evidence
    pending: Set[int] = frozenset()  # being tried for the first time
    cached: Set[int] = frozenset()  # installed already, by an earlier run
    reported: int | None = None  # said to fail
    metric: bool = False  # the values are levels, and not passes (0) and failures (1)
    trust_identical: bool = False  # repeats of a metric that agree exactly are no lucky draw of a fixed seed
    far_apart: bool = False  # by more than builds usually vary, whatever the noise of a run
    paired: bool = False  # the question is about the two ends, so it does not matter if any two builds would differ
    weights: Sequence[float] | None = None  # how likely each build is to bring the change, where they are not alike
    cuts: Sequence[int] | None = None  # the builds to try next, where those are chosen by their weights


@dataclass(frozen=True)
class Request:
    position: int
    runs: int  # in all, those done and pending included
    purpose: Purpose
    figure: float = 0  # the candidates that it splits, or the chance that it lies past the change


@dataclass(frozen=True)
class ChangePoint:
    """A change after `before`, at `after` at the latest. What lies between gave no evidence or was not reached."""

    before: int
    after: int
    rising: bool
    confidence: float
    settled: bool
    gradual: bool = False  # spread over the builds of the range
    blurred: bool = False  # builds inside the range gave evidence, and it does not tell which side they are on
    few_builds: bool = False  # the sides differ, but too few builds exist to rule out that any two would


@dataclass
class Estimate:
    change_points: list[ChangePoint] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    noisy: bool = False
    undecided: bool = False  # a difference is neither shown nor ruled out
    unexplained: Unexplained | None = None


def cut_points(samples: Samples, before: int, after: int, policy: Policy) -> list[int]:
    """Builds to try between two that differ, so that the pieces come out even. Includes those being tried."""
    broken = sorted(position for position in samples.broken if before < position < after)
    pending = sorted(position for position in samples.pending if before < position < after)
    walls = sorted([before, *broken, *pending, after])
    pieces = [(low, high) for low, high in itertools.pairwise(walls) if high - low > 1]
    if broken:
        # Broken builds come in stretches: find the stretch's edges before searching inside it.
        at_edges = [(low, high) for low, high in pieces if high <= broken[0] or low >= broken[-1]]
        pieces = at_edges or (pieces if len(broken) < policy.max_broken else [])
    queue = [(float(low - high), low, high, 0) for low, high in pieces]
    heapq.heapify(queue)
    for _ in range(policy.width - len(pending)):
        if queue and queue[0][0] < -1:
            _, low, high, cuts = heapq.heappop(queue)
            heapq.heappush(queue, ((low - high) / (cuts + 2), low, high, cuts + 1))
    points = [
        _prefer_cached(samples, low + (high - low) * cut // (cuts + 1), (high - low) // (cuts + 1) // 4)
        for _, low, high, cuts in sorted(queue)
        for cut in range(1, cuts + 1)
    ]
    return [*pending, *points]


def spare_points(samples: Samples, before: int, after: int, cuts: Sequence[int], policy: Policy) -> list[int]:
    """For a runner that would be idle: the cached build in the gap that lies furthest from the cuts and the ends."""
    if not (policy.spare and policy.quick) or not 0 < len(cuts) <= policy.width:
        return []
    free = sorted(at for at in samples.cached if before < at < after and at not in cuts and at not in samples.broken)
    return sorted(free, key=lambda at: -min(abs(at - wall) for wall in (before, *cuts, after)))[:1]


def confirmations(samples: Samples, wanted: dict[int, int]) -> list[Request]:
    """For each build that has had fewer runs than are wanted of it."""
    return [Request(side, runs, "confirms") for side, runs in wanted.items() if len(samples.values[side]) < runs]


def level_up(samples: Samples, positions: list[int], purpose: Purpose, policy: Policy) -> list[Request]:
    """More runs of those builds that have the fewest."""
    fewest = min(len(samples.values[position]) for position in positions)
    if fewest >= policy.give_up_runs:
        return []
    runs = fewest + max(1, policy.width // len(positions), fewest // 8)
    return [Request(position, runs, purpose) for position in positions if len(samples.values[position]) < runs]


def _prefer_cached(samples: Samples, position: int, reach: int) -> int:
    """An eighth of the gap off its middle still gives 95% of a bit."""
    near = [cached for cached in samples.cached if abs(cached - position) <= reach]
    return min(near, key=lambda cached: abs(cached - position), default=position)
