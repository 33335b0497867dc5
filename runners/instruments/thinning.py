"""Shortens a long curve without hiding a spike or smoothing an oscillation."""

import hashlib
import itertools
import math
from array import array

from runners.contract import Curve

MAX_CURVE_POINTS = 500
KEPT_OF_A_STRETCH = 4


def thin(curve: Curve, most: int = MAX_CURVE_POINTS) -> Curve:
    """Of each stretch, the lowest and the highest point stay, the first that is not finite, and the last.

    The last points fall on the same steps in every run, so that runs can still be compared step by step.
    """
    if len(curve) <= most:
        return curve
    values = [value for _, value in curve]
    lost = next((at for at, value in enumerate(values) if not math.isfinite(value)), 0)
    kept = {0, max(0, lost - 1)}
    for stretch in _stretches(curve, (most - 2) // KEPT_OF_A_STRETCH):
        finite = [at for at in stretch if math.isfinite(values[at])]
        not_finite = [at for at in stretch if not math.isfinite(values[at])]
        kept.update([stretch[-1], *not_finite[:1]])
        if finite:
            kept.update([min(finite, key=values.__getitem__), max(finite, key=values.__getitem__)])
    return [curve[at] for at in sorted(kept)]


def fingerprint(curve: Curve) -> str:
    """Taken before thinning, it tells curves that are the same from those that only look it."""
    return hashlib.sha256(array("d", itertools.chain.from_iterable(curve))).hexdigest()[:16]


def _stretches(curve: Curve, count: int) -> list[list[int]]:
    """Positions in the curve, in stretches of equal width on a chart. Where steps do not rise, of equal length."""
    places = [step for step, _ in curve]
    if places != sorted(places) or not 0 < places[-1] - places[0] < math.inf:
        places = list(range(len(curve)))
    width = places[-1] - places[0]
    stretches: list[list[int]] = [[] for _ in range(count)]
    for at, place in enumerate(places):
        stretches[min(count - 1, int((place - places[0]) / width * count))].append(at)
    return [stretch for stretch in stretches if stretch]
