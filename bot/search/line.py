"""A line of builds in order, what is known about each, and where to cut a gap in it."""

import heapq
import itertools
from collections.abc import Set
from dataclasses import dataclass, field

from bot.search.noise import Samples


@dataclass(frozen=True)
class Line:
    samples: Samples
    broken: Set[int] = frozenset()  # tried, or not worth trying, and no evidence
    pending: Set[int] = frozenset()  # being tried for the first time
    cached: Set[int] = frozenset()  # installed already, by an earlier run
    accused: int | None = None  # said to fail


@dataclass(frozen=True)
class Policy:
    confirm: int = 3  # runs on each side of a boundary
    patience: int = 30  # runs of each end before "no difference" is believed
    insist: int = 20  # runs of the accused build before "it passes" is believed: 0.7^20 is under 1 in 1,000
    width: int = 1  # new builds to try at once
    build_cost: float = 20  # in runs
    max_broken: int = 40  # in one gap, before it is given up as a range
    tolerance: float = 0  # values that are closer are equal


@dataclass(frozen=True)
class Ask:
    position: int
    runs: int  # in all, those done and pending included
    reason: str


@dataclass(frozen=True)
class Step:
    """A change after `before`, at `after` at the latest. What lies between gave no evidence or was not reached."""

    before: int
    after: int
    rising: bool
    confidence: float
    settled: bool


@dataclass
class Outlook:
    steps: list[Step] = field(default_factory=list)
    asks: list[Ask] = field(default_factory=list)
    noisy: bool = False
    undecided: bool = False  # a difference is neither shown nor ruled out


def cut_points(line: Line, before: int, after: int, policy: Policy) -> list[int]:
    """Builds to try between two that differ, so that the pieces come out even. Includes those being tried."""
    broken = sorted(position for position in line.broken if before < position < after)
    pending = sorted(position for position in line.pending if before < position < after)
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
        _prefer_cached(line, low + (high - low) * cut // (cuts + 1), (high - low) // (cuts + 1) // 4)
        for _, low, high, cuts in sorted(queue)
        for cut in range(1, cuts + 1)
    ]
    return [*pending, *points]


def _prefer_cached(line: Line, position: int, reach: int) -> int:
    """An eighth of the gap off its middle still gives 95% of a bit."""
    near = [cached for cached in line.cached if abs(cached - position) <= reach]
    return min(near, key=lambda cached: abs(cached - position), default=position)
