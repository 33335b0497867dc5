"""How well each shape explains a metric.

A run is its build's level plus Gaussian noise. A build's level is the shape's plus a Gaussian offset of its own, which
no number of repeats averages away. The levels and the noise are integrated out exactly, the offsets' size on a grid.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy

from bot.bisect.noise import Tally
from bot.bisect.shapes import Floats, Indices, Kind, knots_for, shapes_for

# Each with its prior. How much builds vary, in standard deviations of a run:
VARIATIONS = {0: 0.62, 0.25: 0.1, 0.5: 0.12, 1: 0.09, 2: 0.035, 5: 0.02, 20: 0.015}
WIDE, SELDOM = 2, 0.01  # wider variation is this much less likely to be why builds lie far apart
# The variance of a change's size, in units of the noise and the variation together:
EFFECTS = {1.5: 0.3, 12: 0.4, 150: 0.22, 10_000: 0.08}
STANDS_OUT = 4  # variation counts this many times in that unit: a step that it drowns is part of it
DRAWS = 12  # explanations that stand for one answer in a forecast


class Forecast(NamedTuple):
    """A row for each answer; a column for each build with evidence, then one for a new build in each gap."""

    level: Floats
    doubt: Floats  # the variance of that level
    noise: Floats  # the variance of a run


class Fit:
    def __init__(self, positions: list[int], tallies: Sequence[Tally], *, exact: bool, far_apart: bool = False) -> None:
        """Where repeats agree (`exact`), a build is one draw however often it ran, and variation is the only noise."""
        self.runs, totals, squares = numpy.array(tallies, dtype=float).T
        self.means = totals / self.runs
        self.scatter = numpy.maximum(0, squares - totals * self.means)
        self.means -= self.means.mean()
        variations = {0.0: 1.0} if exact else VARIATIONS
        if far_apart:
            variations = {size: prior * (SELDOM if size > WIDE else 1) for size, prior in variations.items()}
        if exact:
            self.runs, self.scatter = numpy.ones_like(self.runs), numpy.zeros_like(self.runs)
        self.noise = float(self.scatter.sum() / max(1, (self.runs - 1).sum()))  # the variance of a run
        self.shapes = shapes = shapes_for(tuple(positions), knots_for(self.means))
        self.variances = numpy.array(list(variations), dtype=float) ** 2
        unit = numpy.full(1, STANDS_OUT) if exact else 1 + STANDS_OUT * self.variances
        self.effects = numpy.outer(list(EFFECTS), unit)
        likelihood = numpy.concatenate(
            [self._likelihood(slice(shapes.even), even=True), self._likelihood(slice(shapes.even, None), even=False)],
            axis=-1,
        )
        joint = numpy.exp((likelihood := likelihood + shapes.log_prior) - likelihood.max())
        joint *= numpy.outer(list(EFFECTS.values()), list(variations.values()))[..., None]
        self.joint = joint / joint.sum()  # by effect, variation and shape
        self.chance: Floats = self.joint.sum(axis=(0, 1))
        self.kinds: list[float] = numpy.bincount(shapes.kind, self.chance, len(Kind)).tolist()
        self.uneven = float(self.chance[shapes.even :].sum())  # that one side is noisier
        by_variation = self.joint.sum(axis=(0, 2))
        self.variation = float(self.variances[numpy.searchsorted(by_variation.cumsum(), 0.5)])
        flat = shapes.kind == Kind.FLAT
        self.alike = min(max(float(self.joint[:, 0, flat].sum()), 1e-300), 1 - 1e-12)
        prior = numpy.exp(shapes.log_prior)
        expected = variations[0] * prior[flat].sum() / prior.sum()
        # The log Bayes factor against "all builds are alike".
        self.evidence = math.log((1 - self.alike) / self.alike) - math.log((1 - expected) / expected)

    def _likelihood(self, rows: slice, *, even: bool) -> Floats:
        first, second, means = self.shapes.first[rows], self.shapes.second[rows], self.means
        noise = self.shapes.noise[:1] if even else self.shapes.noise[rows]
        weights = 1 / (self.variances[:, None, None] + noise / self.runs)

        def total(columns: Floats) -> Floats:
            summed: Floats = weights[:, 0] @ columns.T if even else numpy.einsum("vsb,sb->vs", weights, columns)
            return summed

        whole, y, a = weights.sum(axis=-1), weights @ means, total(first)
        precision = 1 / self.effects[..., None]
        aa, ay = total(first * first) - a * a / whole + precision, total(first * means) - a * y / whole
        explained, volume = ay * ay / aa, aa / precision
        if even:  # the others have no second column
            b = total(second)
            ab = total(first * second) - a * b / whole
            bb = total(second * second) - b * b / whole + precision - ab * ab / aa
            by = total(second * means) - b * y / whole - ab * ay / aa
            explained, volume = explained + by * by / bb, volume * bb / precision
        spread = weights @ means**2 - y * y / whole + (1 / noise) @ self.scatter
        scale = numpy.log(weights).sum(axis=-1) - numpy.log(noise) @ (self.runs - 1)
        residual = numpy.maximum(spread - explained, 1e-12 * spread + 1e-300)
        likelihood: Floats = (scale - numpy.log(volume * whole) - (self.runs.sum() - 1) * numpy.log(residual)) / 2
        return likelihood

    def by_gap(self, rows: Indices, gaps: Indices) -> Floats:
        return numpy.bincount(gaps[rows], self.chance[rows], len(self.means) - 1).astype(float)

    def holding(self) -> Floats:
        """For each first and last build, the chance that a whole change lies between them."""
        shapes, count = self.shapes, len(self.means)
        two = self.chance * (shapes.kind == Kind.TWO_STEPS)
        one = self.chance * (shapes.kind != Kind.FLAT) - two
        # A range that holds both of two steps counts each of them, so the pair is taken off once.
        exactly = numpy.zeros((count, count))
        numpy.add.at(exactly, (shapes.start, shapes.end), one - two)
        gaps = numpy.arange(count - 1)
        rows = numpy.flatnonzero(two)
        exactly[gaps, gaps + 1] += self.by_gap(rows, shapes.start) + self.by_gap(rows, shapes.end - 1)
        held: Floats = exactly[::-1].cumsum(axis=0)[::-1].cumsum(axis=1)
        return held

    def forecast(self, answers: Sequence[Indices]) -> Forecast:
        """What more runs would show under each answer, which is a set of shapes."""
        drawn = []
        for rows in answers:
            joint = self.joint[..., rows]
            passed = joint.cumsum()
            picks = numpy.searchsorted(passed, (numpy.arange(DRAWS) + 0.5) / DRAWS * passed[-1])
            effect, variation, row = numpy.unravel_index(picks, joint.shape)
            drawn.append((effect, variation, rows[row]))
        effect, variation, row = numpy.concatenate(drawn, axis=1)
        noise, variance = self.shapes.noise[row], self.variances[variation, None]
        weights = 1 / (variance + noise / self.runs)
        design = numpy.stack([numpy.ones_like(noise), self.shapes.first[row], self.shapes.second[row]], axis=1)
        weighted = design * weights[:, None]
        ridge = numpy.diag([0, 1, 1]) / self.effects[effect, variation, None, None]
        solved = numpy.linalg.inv(weighted @ design.transpose(0, 2, 1) + ridge) @ design
        fitted = ((weighted @ self.means)[:, None] @ solved)[:, 0]
        leverage = (solved * design).sum(axis=1)
        residual = (weights * self.means * (self.means - fitted)).sum(axis=1) + (1 / noise) @ self.scatter
        scale = numpy.maximum(residual, 1e-12 * self.means.var() + 1e-100)[:, None] / max(1, self.runs.sum() - 2)
        own = variance * weights  # how far a build's own runs outweigh the shape
        known = fitted + own * (self.means - fitted), scale * ((1 - own) * variance + (1 - own) ** 2 * leverage)
        either_side = numpy.diff(fitted) ** 2 / 4 * (self.shapes.kind[row] != Kind.RAMP)[:, None]
        level = numpy.hstack([known[0], _between(fitted)])
        doubt = numpy.hstack([known[1], scale * (variance + _between(leverage)) + either_side])
        noise = scale * numpy.hstack([noise, _between(noise)])
        level, doubt, noise = (each.reshape(len(answers), DRAWS, -1) for each in (level, doubt, noise))
        return Forecast(level.mean(axis=1), doubt.mean(axis=1) + level.var(axis=1), noise.mean(axis=1))


def _between(columns: Floats) -> Floats:
    return (columns[:, 1:] + columns[:, :-1]) / 2
