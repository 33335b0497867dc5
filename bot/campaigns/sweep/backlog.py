"""Keeps a batch of reports in the engine, and hands each one on as its verdict comes."""

import logging
import queue
import sqlite3
import threading
from collections.abc import Iterator, Sequence

from bot.campaigns.sweep.admission import Admission, Admitted
from bot.campaigns.sweep.sources import Item
from bot.present.backlog import Entry, entry_of, unread
from bot.reasons import Reason, reason
from bot.recipe.errors import BadInput, Unreachable

log = logging.getLogger(__name__)

# A batch shares each install. The next starts only when few are left, or newcomers would ask for evicted builds.
BATCH, FEW = 200, 10
POLL_SECONDS = 0.2


class Backlog:
    def __init__(self, items: Sequence[Item], admission: Admission) -> None:
        self.items = items
        self.admission = admission
        self.session = admission.session
        self.ended: list[Entry] = []
        self.open: dict[str, Item] = {}
        self._arrivals: queue.Queue[tuple[Item, Admitted | Exception]] = queue.Queue()
        self._stopping = threading.Event()
        self._reader = threading.Thread(target=self._read, daemon=True)  # GitHub may keep it waiting for an hour

    def entries(self, wait: float = POLL_SECONDS) -> Iterator[Entry | None]:
        """One for each item, and None after each moment of work."""
        self._reader.start()
        while len(self.ended) < len(self.items):
            self.session.step(wait)
            for entry in [*self._arrived(), *self._finished()]:
                self.ended.append(entry)
                yield entry
            yield None

    def in_order(self) -> list[Entry]:
        """Those that have ended, in the order of the items."""
        positions = {item.source: position for position, item in enumerate(self.items)}
        return sorted(self.ended, key=lambda entry: positions[entry.source])

    def close(self) -> None:
        self._stopping.set()
        self.admission.renewal.stop()
        if self._reader.is_alive():
            self._reader.join(1)

    def _read(self) -> None:
        in_batch = 0
        for number, item in enumerate(self.items):
            while in_batch >= BATCH and number - len(self.ended) > FEW and not self._stopping.wait(POLL_SECONDS):
                pass
            if self._stopping.is_set():
                return
            in_batch = in_batch % BATCH
            try:
                admitted = self.admission.admit(item)
                in_batch += not admitted.unchanged
                self._arrivals.put((item, admitted))
            except Exception as error:
                self._arrivals.put((item, error))

    def _arrived(self) -> Iterator[Entry]:
        for _ in range(self._arrivals.qsize()):
            item, admitted = self._arrivals.get()
            if isinstance(admitted, sqlite3.DatabaseError):  # no fault of one report's
                raise admitted
            if isinstance(admitted, Exception):
                yield entry_of(item.source, item.title, item.url, unread(_why_unread(item, admitted)))
            elif admitted.unchanged:
                yield self._entry(item, admitted.run_id, unchanged=True)
            else:
                self.open[admitted.run_id] = item

    def _finished(self) -> Iterator[Entry]:
        for run_id in self.open.keys() - self.session.open_runs():
            yield self._entry(self.open.pop(run_id), run_id)

    def _entry(self, item: Item, run_id: str, *, unchanged: bool = False) -> Entry:
        status = self.session.status(run_id)
        finding = status.finding if status.state == "done" and status.finding.done else unread(reason("unfinished"))
        return entry_of(item.source, item.title, item.url, finding, unchanged=unchanged)


def _why_unread(item: Item, error: Exception) -> Reason:
    if isinstance(error, BadInput):
        return reason("unfetched" if isinstance(error, Unreachable) else "unread", problem=str(error))
    log.error("%s could not be read", item.source, exc_info=error)
    return reason("search_error")
