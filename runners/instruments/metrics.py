"""Reads metrics from a probe's output and events."""

from collections.abc import Mapping, Sequence
from typing import Any

import regex

from runners.contract import Curve, EarlyStopBounds
from runners.errors import Unavailable
from runners.instruments.events import Event, add_point, number_in
from runners.instruments.thinning import fingerprint, thin

PATTERN_SECONDS = 2
STEPS_OUTSIDE_BAND = 3  # in a row; one or two can be a loss spike
COLOURS = regex.compile(r"\x1b\[[0-9;]*m")


def find_all(pattern: str, text: str) -> list[str]:
    """Each match's first group, or the whole match where there is none. A pasted message also matches as plain text."""
    pattern, text = pattern.replace("\xa0", " "), COLOURS.sub("", text).replace("\xa0", " ")
    try:
        matches = regex.finditer(pattern, text, regex.MULTILINE, timeout=PATTERN_SECONDS)
        found = [(match[1] or "") if match.groups() else match[0] for match in matches]
    except TimeoutError:
        raise Unavailable(f"the pattern `{pattern}` ran for more than {PATTERN_SECONDS} s") from None
    return found or [pattern] * text.count(pattern)


def read_curves(patterns: Mapping[str, str], texts: Sequence[str], events: Sequence[Event]) -> dict[str, Curve]:
    curves: dict[str, Curve] = {}
    for name, pattern in patterns.items():
        for text in texts:
            values = [value for found in find_all(pattern, text) if (value := number_in(found)) is not None]
            if values:
                curves[name] = [(float(step), value) for step, value in enumerate(values)]
                break
    for event in events:
        add_point(curves, event)
    return curves


def thinned(curves: Mapping[str, Curve]) -> dict[str, Any]:
    """The fields of `Result` that hold them."""
    kept = {name: thin(curve) for name, curve in curves.items()}
    shortened = {name: fingerprint(curve) for name, curve in curves.items() if len(kept[name]) < len(curve)}
    return {"metrics": kept, "thinned_from": shortened}


def left_band(curve: Curve, band: EarlyStopBounds) -> float | None:
    """The step by which the curve has clearly left the band of good runs."""
    limits = dict(band.limits)
    outside = 0
    for step, value in curve:
        if step in limits:
            inside = value >= limits[step] if band.higher_is_better else value <= limits[step]
            outside = 0 if inside else outside + 1
            if outside == STEPS_OUTSIDE_BAND:
                return step
    return None
