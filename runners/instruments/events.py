"""Reads the events that the harness wrote."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from runners.errors import Unavailable

WHOLE_EVENT_BYTES = 16 * 1000**2
MAX_EVENT_BYTES = 256 * 1000**2
THINNED_STRIDE = 100
MAX_KINDS = 10_000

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


def last_event(events: Sequence[Event], kind: str) -> Event:
    return next((event for event in reversed(events) if event.get("event") == kind), {})
