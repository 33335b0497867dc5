"""The probe that best tells rival explanations of a metric apart, for its cost."""

from collections.abc import Mapping

import numpy

from bot.bisect.fit import Fit
from bot.bisect.policy import Policy
from bot.bisect.samples import Request
from bot.bisect.shapes import Kind

MAX_ANSWERS = 6
NEW_BUILD_RUNS = (1, 6)
MORE_RUNS = (0.35, 1)  # of those that a build has
FUTILE = 1e-3  # the share of the doubt that a run must remove
AS_TELLING = 0.6


def most_telling(
    fit: Fit, positions: list[int], new: Mapping[int, int], policy: Policy, *, step: int | None, reruns: bool
) -> list[Request]:
    """`new` has a build for each gap that can take one. Shapes that share the step in gap `step` are no rivals."""
    shapes, count = fit.shapes, len(positions)
    answer = numpy.where(shapes.kind == Kind.RAMP, 1, shapes.start * count + shapes.end + 1)
    answer[shapes.kind == Kind.FLAT] = 0
    if step is not None:
        agrees = (shapes.kind == Kind.TWO_STEPS) & ((shapes.start == step) | (shapes.end == step + 1))
        answer[agrees] = step * count + step + 2
    chances = numpy.bincount(answer, fit.chance)
    likely = [each for each in numpy.argsort(-chances)[:MAX_ANSWERS] if chances[each] > 1e-9]
    if len(likely) < 2:
        return []
    level, doubt, noise = fit.forecast([numpy.flatnonzero(answer == each) for each in likely])
    more = numpy.ceil(numpy.outer(MORE_RUNS, fit.runs))
    runs = numpy.hstack([more, numpy.outer(NEW_BUILD_RUNS, numpy.ones(count - 1))])
    cost = runs + policy.build_cost * (numpy.arange(2 * count - 1) >= count)
    # Under each answer the new runs' mean is Gaussian. The overlap of two (Bhattacharyya's) is the doubt that stays.
    variance = doubt[:, None] + noise[:, None] / (runs if reruns else numpy.ones_like(runs))
    one, other = numpy.triu_indices(len(likely), 1)
    both = variance[one] + variance[other]
    overlap = numpy.sqrt(2 * numpy.sqrt(variance[one] * variance[other]) / both)
    overlap *= numpy.exp(-((level[one] - level[other])[:, None] ** 2) / (4 * both))
    stakes = numpy.sqrt(chances[likely][one] * chances[likely][other])
    gain = numpy.tensordot(stakes / stakes.sum(), 1 - overlap, 1)
    allowed = numpy.concatenate([reruns & (fit.runs < policy.give_up_runs), [gap in new for gap in range(count - 1)]])
    worth = (gain / cost * (gain > FUTILE * runs)).max(axis=0) * allowed
    best = int(worth.argmax())
    if not worth[best]:
        return []
    if best >= count:
        return [Request(new[best - count], 1, "shape")]
    # Reruns that are about as telling go together: they fill idle runners, and each plan costs milliseconds.
    chosen = numpy.flatnonzero(worth[:count] >= AS_TELLING * worth[best]).tolist()
    share = policy.width // len(chosen)
    return [Request(positions[each], int(fit.runs[each] + max(more[0, each], share)), "shape") for each in chosen]
