"""Probes share a machine, but one that measures time has it alone. A source build steps aside for it."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from runners.activity import Activity
from runners.cache.locks import fair_lock, lock, try_lock


class Cores:
    def __init__(self, count: int | None) -> None:
        self._free = threading.Semaphore(count or sys.maxsize)

    @contextmanager
    def one(self, activity: Activity) -> Iterator[None]:
        started = time.monotonic()
        while not self._free.acquire(timeout=0.1):
            activity.report("waiting for a free core")
            activity.check()
        activity.queued_seconds += time.monotonic() - started
        try:
            yield
        finally:
            self._free.release()


@contextmanager
def machine(home: Path, activity: Activity, *, alone: bool = False) -> Iterator[None]:
    path, wanted = home / "locks" / "machine", home / "locks" / "machine-wanted"
    if alone:
        with lock(wanted, activity, shared=True), fair_lock(path, activity, shared=False):
            yield
        return
    with ExitStack() as share:

        def step_aside(paused: AbstractContextManager[None]) -> None:
            with try_lock(wanted) as unwanted:
                if unwanted:
                    return
            with paused:
                share.close()
                share.enter_context(fair_lock(path, activity, shared=True))

        share.enter_context(fair_lock(path, activity, shared=True))
        before, activity.step_aside = activity.step_aside, step_aside
        try:
            yield
        finally:
            activity.step_aside = before
