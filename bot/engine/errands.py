"""Look-ups in progress. Each has a deadline, and each repository has threads of its own."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from bot.engine.lookups.answers import Lookups
from bot.model.lookups import Builds, Commits, Lookup
from bot.reasons import Reason, reason
from bot.store.runs import Run
from runners.activity import Activity
from runners.contract import Model
from runners.errors import Cancelled

log = logging.getLogger(__name__)

THREADS_PER_SCOPE = 4
LISTING_SECONDS = 300
OTHER_SECONDS = 3600  # the first fetch of a large repository
CLOSING_SECONDS = 0.5  # for a cancelled look-up to end the programs that it started


@dataclass
class Errand:
    run: Run
    lookup: Lookup[Any]
    activity: Activity = field(default_factory=Activity)
    thread: threading.Thread | None = None
    started: float = 0
    outcome: Model | Reason | None = None  # the answer, or why there is none


def seconds_for(lookup: Lookup[Any]) -> float:
    if isinstance(lookup, Builds):
        return LISTING_SECONDS
    return (lookup.seconds if isinstance(lookup, Commits) else None) or OTHER_SECONDS


class Errands:
    """Nothing ever waits for a thread: one that is stuck in a request is told to stop, and left behind."""

    def __init__(self, lookups: Lookups, wake: Callable[[], None]) -> None:
        self.lookups = lookups
        self.wake = wake
        self._open: dict[tuple[str, str], Errand] = {}
        self._stopped: list[threading.Thread] = []

    def add(self, run: Run, lookup: Lookup[Any]) -> None:
        self._open.setdefault((run.id, lookup.key), Errand(run, lookup))

    def take_ended(self) -> list[Errand]:
        ended = []
        for key, errand in list(self._open.items()):
            limit = seconds_for(errand.lookup)
            if errand.thread and errand.outcome is None and time.monotonic() > errand.started + limit:
                errand.outcome = reason("lookup_timeout", seconds=limit)
            if errand.outcome is not None:
                self._stop(key)
                ended.append(errand)
        return ended

    def start_waiting(self) -> None:
        busy = Counter(errand.run.scope for errand in self._open.values() if errand.thread)
        for errand in self._open.values():
            if not errand.thread and busy[errand.run.scope] < THREADS_PER_SCOPE:
                busy[errand.run.scope] += 1
                errand.started = time.monotonic()
                errand.thread = threading.Thread(target=self._carry_out, args=(errand,), daemon=True)
                errand.thread.start()

    def cancel(self, run_id: str) -> None:
        for key in [key for key in self._open if key[0] == run_id]:
            self._stop(key)

    def close(self) -> None:
        for key in list(self._open):
            self._stop(key)
        deadline = time.monotonic() + CLOSING_SECONDS
        for thread in self._stopped:
            thread.join(max(0, deadline - time.monotonic()))

    def _stop(self, key: tuple[str, str]) -> None:
        errand = self._open.pop(key)
        errand.activity.cancelled.set()
        self._stopped = [thread for thread in (*self._stopped, errand.thread) if thread and thread.is_alive()]

    def _carry_out(self, errand: Errand) -> None:
        try:
            with suppress(Cancelled):
                errand.outcome = self.lookups.answer(errand.lookup, errand.run.scope, errand.activity)
        except Exception:
            log.exception("a look-up failed", extra={"run_id": errand.run.id})
            errand.outcome = reason("lookup_error")
        self.wake()
