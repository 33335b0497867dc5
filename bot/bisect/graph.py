"""Chooses commits to try in a history with merges, where some are likelier culprits than others.

A set of commits is an integer, with a bit for each position.
"""

import functools
import math
import operator
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

SPARE_BUILDS = 3  # what misleading weights may cost
UNEVEN = 0.7  # branches cannot be halved exactly, so their suspects must dwindle sooner
BITS_FOR_A_SIDE = 1.0  # a likely culprit and its parent must be built in the end anyway
BITS_FOR_CACHED = 0.4
NEARLY_SURE = 0.6


@dataclass(frozen=True)
class Graph:
    parents: Sequence[Sequence[int]]  # each commit comes after its own
    weights: Sequence[float]  # no suspect's is zero

    @cached_property
    def ancestors(self) -> list[int]:
        """Of each commit, itself included."""
        found: list[int] = []
        for at, parents in enumerate(self.parents):
            found.append(functools.reduce(operator.or_, (found[parent] for parent in parents), 1 << at))
        return found

    def cleared(self, old: Iterable[int]) -> int:
        return functools.reduce(operator.or_, (self.ancestors[at] for at in old), 0)

    def suspects(self, old: Iterable[int], new: Iterable[int]) -> int:
        """Those that may have brought the change, given commits that behave in the old way and in the new."""
        return functools.reduce(operator.and_, (self.ancestors[at] for at in new)) & ~self.cleared(old)

    def cuts(
        self, suspects: int, count: int, *, left: int, pending: Set[int], broken: Set[int], cached: Set[int]
    ) -> list[int]:
        """`count` commits to have in hand. After `left` more answers one suspect must remain, whichever it is."""
        chosen = [at for at in sorted(pending) if suspects >> at & 1]
        pieces = [suspects]
        for at in chosen:
            pieces = self._split(pieces, at)
        while len(chosen) < count:
            heaviest_first = sorted(pieces, key=lambda piece: -self._mass(piece))
            cut = next(filter(None, (self._best(each, left, broken, cached) for each in heaviest_first)), None)
            if not cut:
                break
            chosen.append(cut)
            pieces = self._split(pieces, cut)
        return chosen

    def likely_sides(self, suspects: int) -> list[int]:
        """A commit that is more likely the culprit than not, and its parent."""
        likeliest = max(members(suspects), key=self.weights.__getitem__)
        sure = self.weights[likeliest] >= NEARLY_SURE * self._mass(suspects)
        return [likeliest, *self.parents[likeliest][:1]] if sure else []

    def chance_as_side(self, suspects: int, at: int) -> float:
        """That this commit is the culprit, or the culprit's parent."""
        beside = (each for each in members(suspects) if at in (each, *self.parents[each][:1]))
        return sum(self.weights[each] for each in beside) / self._mass(suspects)

    def _split(self, pieces: list[int], at: int) -> list[int]:
        return [half for piece in pieces for half in (piece & self.ancestors[at], piece & ~self.ancestors[at]) if half]

    def _mass(self, commits: int) -> float:
        return sum(self.weights[at] for at in members(commits))

    def _best(self, piece: int, left: int, broken: Set[int], cached: Set[int]) -> int | None:
        """The one whose answer tells most, of those that leave few enough suspects either way."""
        total, size = self._mass(piece), piece.bit_count()
        below = {-1: 0}  # each commit's ancestors in the piece
        mass, as_side = {-1: 0.0}, dict[int, float]()
        for at in members(piece):
            inside = [parent for parent in self.parents[at] if parent in below]
            nearest = max(inside, key=mass.__getitem__, default=-1)
            below[at] = self.ancestors[at] & piece
            mass[at] = mass[nearest] + (self._mass(below[at] ^ below[nearest]) if inside[1:] else self.weights[at])
            for side in (at, *self.parents[at][:1]):
                as_side[side] = as_side.get(side, 0) + self.weights[at]

        branches = any(self.parents[at][1:] for at in as_side)
        most = 2 ** max(0, left - 1) * (UNEVEN if branches else 1)

        def merit(at: int) -> tuple[float, float]:
            count = below[at].bit_count()
            too_many = max(0, max(count, size - count) - most)
            bits = _entropy(mass[at] / total) + BITS_FOR_A_SIDE * as_side[at] / total + BITS_FOR_CACHED * (at in cached)
            return -too_many, bits

        return max((at for at in below if at >= 0 and at not in broken and below[at] != piece), key=merit, default=None)


def answers_allowed(suspects: int) -> int:
    return max(0, suspects.bit_count().bit_length() - 1) + SPARE_BUILDS


def members(commits: int) -> Iterator[int]:
    """In their order."""
    lowest = max(0, (commits & -commits).bit_length() - 1)
    digits = bin(commits >> lowest)[:1:-1]
    at = digits.find("1")
    while at >= 0:
        yield lowest + at
        at = digits.find("1", at + 1)


def _entropy(share: float) -> float:
    return -sum(part * math.log2(part) for part in (share, 1 - share) if part > 0)
