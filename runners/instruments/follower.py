"""Watches a script while it runs."""

import time
from pathlib import Path

from runners.activity import Activity
from runners.contract import Curve, Probe
from runners.install.installed import Installed
from runners.instruments import metrics
from runners.instruments.events import WHOLE_EVENT_BYTES, read_events
from runners.instruments.outcome import without_paths
from runners.instruments.tails import tail
from runners.instruments.thinning import thin
from runners.sandbox.supervisor import Execution

READ_SECONDS = 0.25
READING_SHARE = 0.05  # of the time, at most: each reading starts from the beginning
TIMED_READ_BYTES = 1000**2  # a script waits while its pipes are not emptied, which must not count as its time
OUTPUT_LINES, OUTPUT_CHARS = 12, 2000
CURVE_POINTS = 250  # they travel with every heartbeat


class Follower:
    """Reports output and metrics as they appear, and stops a run that has left the curve of good ones."""

    def __init__(self, probe: Probe, installed: Installed, events: Path, activity: Activity) -> None:
        self.probe = probe
        self.installed = installed
        self.events = events
        self.activity = activity
        self.curves: dict[str, Curve] = {}
        self.next_read = 0.0

    def should_stop(self, execution: Execution) -> str | None:
        started = time.monotonic()
        if started < self.next_read:
            return None
        self._read_curves(execution)
        self._report(execution)
        self.next_read = started + max(READ_SECONDS, (time.monotonic() - started) / READING_SHARE)
        band = self.probe.band
        step = metrics.left_band(self.curves.get(band.metric, []), band) if band else None
        if band and step is not None:
            return f"stopped early: {band.metric} had left the good curve by step {step:g} of {band.limits[-1][0]:g}"
        return None

    def _read_curves(self, execution: Execution) -> None:
        """Past the limit they stay as they are, since no other limit is checked during a reading."""
        size = len(execution.stdout) + len(execution.stderr) + self.events.stat().st_size
        if size <= (TIMED_READ_BYTES if self.probe.timed else WHOLE_EVENT_BYTES):
            whole_lines = [text[: text.rfind("\n") + 1] for text in execution.texts]
            self.curves = metrics.read_curves(self.probe.patterns, whole_lines, read_events(self.events))

    def _report(self, execution: Execution) -> None:
        self.activity.report(
            "running",
            output=tail(without_paths(execution.log, self.installed), lines=OUTPUT_LINES, chars=OUTPUT_CHARS),
            metrics={name: curve[-1][1] for name, curve in self.curves.items()},
            curves={name: thin(curve, CURVE_POINTS) for name, curve in self.curves.items()},
            thinned=[name for name, curve in self.curves.items() if len(curve) > CURVE_POINTS],
        )
