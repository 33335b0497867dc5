"""Keeps a batch of reports in the engine, and hands each one on as its verdict comes."""

import logging
import queue
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence

from bot.campaigns.sweep.admission import Admission, Admitted
from bot.campaigns.sweep.sources import Item
from bot.present.backlog import Entry, entry_of, unread
from bot.reasons import Reason, reason
from bot.recipe.errors import BadInput, Unreachable
from bot.store.runs import Runs

log = logging.getLogger(__name__)

# A batch shares each install. The next starts only when few are left, or newcomers would ask for evicted builds.
BATCH, FEW = 200, 10
POLL_SECONDS = 0.2


class Backlog:
    def __init__(self, items: Sequence[Item], admission: Admission) -> None:
        self.items = items
        self.admission = admission
        self.runs: Runs = admission.runs
        self.open: dict[str, Item] = {}
        self._arrivals: queue.Queue[tuple[Item, Admitted | Exception]] = queue.Queue()
        self._stopping = threading.Event()
        self._reader = threading.Thread(target=self._read, daemon=True)  # GitHub may keep it waiting for an hour
        self._ended = 0

    def entries(self, step: Callable[[], None]) -> Iterator[Entry | None]:
        """One for each item, and None after each moment of work that `step` does."""
        self._reader.start()
        while self._ended < len(self.items):
            step()
            ended = [*self._arrived(), *self._finished()]
            self._ended += len(ended)
            yield from ended
            yield None

    def close(self) -> None:
        """What has not ended is cancelled. Its results serve the next sweep."""
        self._stopping.set()
        self.admission.activity.cancelled.set()
        self._reader.join(1)
        admitted = [each.run_id for _, each in list(self._arrivals.queue) if isinstance(each, Admitted)]
        for run_id in (*self.open, *admitted):
            self.runs.close(run_id, "cancelled")

    def _read(self) -> None:
        in_batch = 0
        for number, item in enumerate(self.items):
            while in_batch >= BATCH and number - self._ended > FEW and not self._stopping.wait(POLL_SECONDS):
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
        for run_id in self.open.keys() - self.runs.open_ids(self.admission.owner):
            yield self._entry(self.open.pop(run_id), run_id)

    def _entry(self, item: Item, run_id: str, *, unchanged: bool = False) -> Entry:
        run, finding = self.runs.get(run_id), self.runs.finding(run_id)
        finding = finding if finding and run and run.state == "done" else unread(reason("unfinished"))
        return entry_of(item.source, item.title, item.url, finding, unchanged=unchanged)


def _why_unread(item: Item, error: Exception) -> Reason:
    if isinstance(error, BadInput):
        return reason("unfetched" if isinstance(error, Unreachable) else "unread", problem=str(error))
    log.error("%s could not be read", item.source, exc_info=error)
    return reason("search_error")
