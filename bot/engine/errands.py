"""Look-ups in progress. Each has a deadline, and each repository has threads of its own."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from bot.engine.drafting.endpoint import NO_ANSWER, DraftSettings
from bot.engine.lookups.answers import Lookups, unanswered
from bot.model.lookups import Builds, Commits, Drafting, Lookup, Reply
from bot.present.sentences import say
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
    """Its thread is never waited for beyond the deadline: one that is stuck is told to stop, and left behind."""

    lookups: Lookups
    lookup: Lookup[Any]
    scope: str
    run_id: str = ""
    activity: Activity = field(default_factory=Activity)
    thread: threading.Thread | None = None
    deadline: float = math.inf
    outcome: Model | Reason | None = None  # the answer, or why there is none

    @property
    def seconds(self) -> float:
        if isinstance(self.lookup, Builds):
            return LISTING_SECONDS
        if isinstance(self.lookup, Drafting):  # the client's own limit is for each read, and not for the whole
            return DraftSettings.from_environment().draft_seconds
        return (self.lookup.seconds if isinstance(self.lookup, Commits) else None) or OTHER_SECONDS

    @property
    def answer(self) -> Model | None:
        """A failure is an answer where the search can take it as one, and so keeps what it has found."""
        return unanswered(self.lookup, say(self.outcome)) if isinstance(self.outcome, Reason) else self.outcome

    def start(self, wake: Callable[[], None]) -> threading.Thread:
        self.deadline = time.monotonic() + self.seconds
        self.thread = threading.Thread(target=self._carry_out, args=(wake,), daemon=True)
        self.thread.start()
        return self.thread

    def has_ended(self) -> bool:
        if self.outcome is None and time.monotonic() > self.deadline:
            is_draft = isinstance(self.lookup, Drafting)
            self.outcome = Reply(problem=NO_ANSWER) if is_draft else reason("lookup_timeout", seconds=self.seconds)
            self.activity.cancelled.set()
        return self.outcome is not None

    def wait_for_answer(self) -> Model:
        """For a look-up that belongs to no run, and whose failure is an answer too."""
        self.start(lambda: None).join(self.seconds)
        if self.has_ended() and (answer := self.answer):
            return answer
        raise Cancelled

    def _carry_out(self, wake: Callable[[], None]) -> None:
        try:
            with suppress(Cancelled):
                self.outcome = self.lookups.answer(self.lookup, self.scope, self.activity)
        except Exception:
            log.exception("a look-up failed", extra={"run_id": self.run_id})
            self.outcome = reason("lookup_error")
        wake()


class Errands:
    def __init__(self, lookups: Lookups, wake: Callable[[], None]) -> None:
        self.lookups = lookups
        self.wake = wake
        self._open: dict[tuple[str, str], Errand] = {}
        self._stopped: list[threading.Thread] = []

    def add(self, run: Run, lookup: Lookup[Any]) -> None:
        self._open.setdefault((run.id, lookup.key), Errand(self.lookups, lookup, run.scope, run.id))

    def take_ended(self) -> list[Errand]:
        return [self._stop(key) for key, errand in list(self._open.items()) if errand.has_ended()]

    def start_waiting(self) -> None:
        busy = Counter(errand.scope for errand in self._open.values() if errand.thread)
        for errand in self._open.values():
            if not errand.thread and busy[errand.scope] < THREADS_PER_SCOPE:
                busy[errand.scope] += 1
                errand.start(self.wake)

    def cancel(self, run_id: str) -> None:
        for key in [key for key in self._open if key[0] == run_id]:
            self._stop(key)

    def close(self) -> None:
        for key in list(self._open):
            self._stop(key)
        deadline = time.monotonic() + CLOSING_SECONDS
        for thread in self._stopped:
            thread.join(max(0, deadline - time.monotonic()))

    def _stop(self, key: tuple[str, str]) -> Errand:
        errand = self._open.pop(key)
        errand.activity.cancelled.set()
        self._stopped = [thread for thread in (*self._stopped, errand.thread) if thread and thread.is_alive()]
        return errand
