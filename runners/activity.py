"""What a probe is doing now, and the switch that stops it."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from runners.contract import Progress
from runners.errors import Cancelled


class Activity:
    def __init__(self, probe_id: str = "") -> None:
        self.progress = Progress(probe_id=probe_id, stage="starting")
        self.cancelled = threading.Event()
        self.queued_seconds = 0.0  # behind other scripts, which says nothing about what this build costs
        # Long work calls this now and then. If a timed probe wants the machine, it waits inside the given block.
        self.step_aside: Callable[[AbstractContextManager[None]], None] = lambda _: None

    def report(self, stage: str, **seen: Any) -> None:
        """`seen` holds further fields of `Progress`."""
        self.progress = Progress(probe_id=self.progress.probe_id, stage=stage, **seen)

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled
