"""Reads the events that the harness wrote."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from runners.contract import Curve
from runners.errors import Unavailable
from runners.instruments.thinning import thin

WHOLE_EVENT_BYTES = 16 * 1000**2
MAX_EVENT_BYTES = 256 * 1000**2
MAX_LATE_POINTS = 20_000  # of one metric, past those bytes
MAX_METRICS = 20
MAX_KINDS = 10_000

Event = dict[str, Any]


def read_events(path: Path) -> list[Event]:
    """Past `WHOLE_EVENT_BYTES` curves are thinned. The last of each metric, and of each other kind, always stays."""
    if path.stat().st_size > MAX_EVENT_BYTES:
        raise Unavailable(f"the script recorded more than {MAX_EVENT_BYTES // 1000**2} MB of metrics")
    events = []
    counts: Counter[tuple[str, str]] = Counter()
    latest: dict[tuple[str, str], Event] = {}
    late: dict[str, Curve] = {}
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
            if is_metric and read > WHOLE_EVENT_BYTES:
                add_point(late, event)
                if len(curve := late.get(kind[1], [])) > MAX_LATE_POINTS:
                    curve[:] = thin(curve, MAX_LATE_POINTS // 10)
            elif kept > 2 * WHOLE_EVENT_BYTES:
                latest[kind] = event
            else:
                events.append(event)
                kept += len(line)
    for name, curve in late.items():
        events += [{"event": "metric", "name": name, "step": step, "value": value} for step, value in curve]
    return [*events, *latest.values()]


def add_point(curves: dict[str, Curve], event: Event) -> None:
    """If the event is a metric's."""
    if event.get("event") == "metric" and (value := number_in(event.get("value"))) is not None:
        name = str(event.get("name"))[:60]
        if name in curves or len(curves) < MAX_METRICS:
            curve = curves.setdefault(name, [])
            step = number_in(event.get("step"))
            curve.append((step if step is not None and math.isfinite(step) else len(curve), value))


def number_in(text: object) -> float | None:
    try:
        return float(str(text).strip().rstrip(".%"))  # `[0-9.]+` also takes the full stop that ends a sentence
    except ValueError:
        return None


def last_event(events: Sequence[Event], kind: str) -> Event:
    return next((event for event in reversed(events) if event.get("event") == kind), {})
