"""The shapes that a metric's history can have, each with its prior chance."""

import functools
import itertools
import math
from dataclasses import dataclass
from enum import IntEnum

import numpy
from numpy.typing import NDArray

Floats = NDArray[numpy.float64]
Indices = NDArray[numpy.intp]


class Kind(IntEnum):
    FLAT = 0
    STEP = 1
    STEP_ON_DRIFT = 2
    TWO_STEPS = 3
    RAMP = 4  # a drift is a ramp from end to end


PRIORS = {Kind.FLAT: 0.25, Kind.STEP: 0.55, Kind.STEP_ON_DRIFT: 0.04, Kind.TWO_STEPS: 0.04, Kind.RAMP: 0.06}
NOISIER_SIDE = 0.04  # the prior of a step that changes the noise as well
NOISIER_ONLY = 0.01  # and of a change in the noise alone
NOISE_RATIOS = (9.0, 100.0)  # of the two sides' variances
SHORTEST_RAMP = 5  # in commits; anything shorter is a few steps
SHORT_RAMP = 8  # widths beyond this are equally likely on a log scale
WHOLE_LINE = 0.3  # of ramps
MAX_KNOTS = 40  # builds at which two steps or a ramp can start and end; keeps the table's size linear


@dataclass(frozen=True)
class Shapes:
    """A row for each shape, a column for each build. A build's level is a + b * first + c * second."""

    kind: Indices
    start: Indices  # the last build before the change, or before the first of two
    end: Indices  # the first build after it, or after the second of two
    log_prior: Floats
    first: Floats
    second: Floats
    noise: Floats  # the variance of a run, where the quieter side's is 1
    even: int  # so many rows, the first, have the same noise throughout


def knots_for(means: Floats) -> tuple[int, ...]:
    """All builds, or of very many the ends of the largest jumps and an even spread of the rest."""
    if len(means) <= MAX_KNOTS:
        return tuple(range(len(means)))
    jumps = numpy.argsort(-numpy.abs(numpy.diff(means)))[: MAX_KNOTS // 4]
    spread = numpy.linspace(0, len(means) - 1, MAX_KNOTS // 2).astype(int)
    return tuple(numpy.unique(numpy.concatenate([jumps, jumps + 1, spread])).tolist())


@functools.lru_cache(maxsize=4)  # reruns leave the positions as they are
def shapes_for(positions: tuple[int, ...], knots: tuple[int, ...]) -> Shapes:
    at = numpy.array(positions, dtype=float) - positions[0]
    count, length = len(at), at[-1]
    gaps = numpy.arange(count - 1)
    share = numpy.diff(at) / length
    steps = (numpy.arange(count) > gaps[:, None]).astype(float)
    blocks: list[list[NDArray[numpy.generic]]] = []

    def add(kind: Kind, start: Indices, end: Indices, prior: Floats, **columns: Floats) -> None:
        blank = numpy.zeros((len(start), count))
        first, second = (blank + columns.get(name, 0) for name in ("first", "second"))
        noise = blank + columns.get("noise", 1)
        blocks.append([numpy.full(len(start), kind), start, end, numpy.log(prior), first, second, noise])

    add(Kind.FLAT, gaps[:1], gaps[:1], numpy.array([PRIORS[Kind.FLAT]]))
    add(Kind.STEP, gaps, gaps + 1, PRIORS[Kind.STEP] * share, first=steps)
    drifting = PRIORS[Kind.STEP_ON_DRIFT] * share * (1 if length >= SHORTEST_RAMP else 1e-100)
    add(Kind.STEP_ON_DRIFT, gaps, gaps + 1, drifting, first=steps, second=at / length)
    if pairs := [(start, end) for start, end in itertools.combinations(knots, 2) if end - start > 1]:
        start, end = numpy.array(pairs).T
        prior = PRIORS[Kind.TWO_STEPS] * 2 * share[start] * share[end - 1]
        add(Kind.TWO_STEPS, start, end, prior, first=steps[start], second=steps[end - 1])
        width = at[end] - at[start]
        reach = numpy.zeros(count)  # how many commits a knot stands for
        reach[list(knots)] = numpy.gradient(at[list(knots)])
        prior = reach[start] * reach[end] / (width + SHORT_RAMP) / (length * math.log1p(length / SHORT_RAMP))
        prior = (1 - WHOLE_LINE) * prior / max(1, prior.sum()) + WHOLE_LINE * (width == length)
        prior[width < min(SHORTEST_RAMP, max(3, length))] = 1e-100
        ramps = numpy.clip((at - at[start, None]) / width[:, None], 0, 1)
        add(Kind.RAMP, start, end, PRIORS[Kind.RAMP] * prior, first=ramps)
    even = sum(len(block[0]) for block in blocks)
    some = numpy.array(knots[:-1])
    each = share[some] / (2 * len(NOISE_RATIOS))
    for ratio, side in itertools.product(NOISE_RATIOS, (steps[some], 1 - steps[some])):
        add(Kind.STEP, some, some + 1, NOISIER_SIDE * each, first=steps[some], noise=1 + (ratio - 1) * side)
        add(Kind.FLAT, some, some, NOISIER_ONLY * each, noise=1 + (ratio - 1) * side)
    kind, start, end, log_prior, first, second, noise = map(numpy.concatenate, zip(*blocks, strict=True))
    return Shapes(kind, start, end, log_prior, first, second, noise, even)
