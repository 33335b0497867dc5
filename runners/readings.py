"""Reads metrics and the harness's events from a probe's output. All of it is a stranger's text."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import regex

from runners.contract import Curve, EarlyStopBounds
from runners.errors import Unavailable

PATTERN_SECONDS = 2
WHOLE_EVENT_BYTES = 16 * 1000**2
MAX_EVENT_BYTES = 256 * 1000**2
THINNED_STRIDE = 100
MAX_KINDS = 10_000
MAX_METRICS = 20
MAX_CURVE_POINTS = 500
STEPS_OUTSIDE_BAND = 3  # in a row; one or two can be a loss spike
COLOURS = regex.compile(r"\x1b\[[0-9;]*m")

Event = dict[str, Any]


def read_events(path: Path) -> list[Event]:
    """Past `WHOLE_EVENT_BYTES` curves are thinned. The last of each metric, and of each other kind, always stays."""
    if path.stat().st_size > MAX_EVENT_BYTES:
        raise Unavailable(f"the script recorded more than {MAX_EVENT_BYTES // 1000**2} MB of metrics")
    events = []
    counts: Counter[tuple[str, str]] = Counter()
    latest: dict[tuple[str, str], Event] = {}
    read = kept = 0
    with path.open("rb") as file:
        while read <= MAX_EVENT_BYTES and (line := file.readline(WHOLE_EVENT_BYTES)):
            read += len(line)
            try:
                event = json.loads(line)
            except (ValueError, RecursionError):  # half written, or the script's own scribble
                continue
            if not isinstance(event, dict):
                continue
            is_metric = event.get("event") == "metric"
            kind = str(event.get("event"))[:60], str(event.get("name"))[:60] if is_metric else ""
            if kind not in counts and len(counts) >= MAX_KINDS:
                continue
            if is_metric and event.get("step") is None:
                event["step"] = counts[kind]
            counts[kind] += 1
            latest.pop(kind, None)
            thinned = is_metric and read > WHOLE_EVENT_BYTES and counts[kind] % THINNED_STRIDE
            if thinned or kept > 2 * WHOLE_EVENT_BYTES:
                latest[kind] = event
            else:
                events.append(event)
                kept += len(line)
    return [*events, *latest.values()]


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
            values = [value for found in find_all(pattern, text) if (value := _number(found)) is not None]
            if values:
                curves[name] = [(float(step), value) for step, value in enumerate(values)]
                break
    for event in events:
        if event.get("event") == "metric" and (value := _number(event.get("value"))) is not None:
            name = str(event.get("name"))[:60]
            if name in curves or len(curves) < MAX_METRICS:
                curve = curves.setdefault(name, [])
                step = _number(event.get("step"))
                curve.append((step if step is not None and math.isfinite(step) else len(curve), value))
    return curves


def thin(curve: Curve) -> Curve:
    """Bounded in length; the last point, which is the metric's value, always stays."""
    stride = math.ceil(len(curve) / MAX_CURVE_POINTS)
    return curve[::-1][::stride][::-1]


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


def _number(text: object) -> float | None:
    try:
        return float(str(text).strip().rstrip(".%"))  # `[0-9.]+` also takes the full stop that ends a sentence
    except ValueError:
        return None
