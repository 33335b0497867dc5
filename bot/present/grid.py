"""A curve at evenly spaced steps, which is all that Mermaid and a terminal can draw."""

import bisect
import itertools
from collections.abc import Sequence

from bot.present.document import Points


def on_grid(points: Points, steps: Sequence[float]) -> list[float]:
    """The line's value at each step. Each two steps show the highest peak and the lowest dip that lie nearest."""
    ordered = tuple(sorted(points, key=lambda point: point[0]))
    values = [_value_at(ordered, step) for step in steps]
    if len(steps) < 2:
        return values

    def slot(point: tuple[float, float]) -> int:
        return min(range(len(steps)), key=lambda at: abs(steps[at] - point[0]))

    last_pair = len(steps) // 2 - 1  # it also takes an odd step at the end
    turns = [point for point in _turns(ordered) if steps[0] <= point[0] <= steps[-1]]
    for pair, group in itertools.groupby(turns, key=lambda point: min(slot(point) // 2, last_pair)):
        by_value = sorted(group, key=lambda point: point[1])
        earlier, later = sorted([by_value[0], by_value[-1]])
        if earlier != later and slot(earlier) == slot(later):
            values[2 * pair : 2 * pair + 2] = earlier[1], later[1]
        else:
            values[slot(earlier)], values[slot(later)] = earlier[1], later[1]
    return values


def _turns(points: Points) -> list[tuple[float, float]]:
    """The ends, and each point that the line does not simply rise or fall through."""
    padded = (points[0], *points, points[-1])
    return [
        point
        for (_, before), point, (_, after) in zip(padded, points, padded[2:], strict=False)
        if not min(before, after) < point[1] < max(before, after)
    ]


def _value_at(points: Points, step: float) -> float:
    at = bisect.bisect_left(points, step, key=lambda point: point[0])
    if at in (0, len(points)):
        return points[min(at, len(points) - 1)][1]
    (start, before), (end, after) = points[at - 1 : at + 1]
    share = round((step - start) / (end - start), 9)  # a step that misses a point by rounding gets its exact value
    return (1 - share) * before + share * after
