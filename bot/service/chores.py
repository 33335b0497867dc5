"""The jobs that `serve` repeats, each on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from bot.github.client import GitHubError

log = logging.getLogger(__name__)

STUCK_SECONDS = 120
MAX_PAUSE_AFTER_ERROR = 10


class Chore:
    """`job` says whether it found work, and is then called again at once; otherwise after `seconds`."""

    def __init__(
        self, name: str, job: Callable[[], object], seconds: float, stopping: threading.Event, after: float = 0
    ) -> None:
        self.name = name
        self.last_done = time.monotonic()
        self.thread = threading.Thread(target=self._repeat, args=(job, seconds, stopping, after), daemon=True)
        self.thread.start()

    def _repeat(self, job: Callable[[], object], seconds: float, stopping: threading.Event, pause: float) -> None:
        while not stopping.wait(pause):
            try:
                pause = 0 if job() else seconds
                self.last_done = time.monotonic()
            except GitHubError as error:
                log.warning("the %s failed: %s", self.name, error)
                pause = max(1, seconds) if error.wait is None else max(error.wait, MAX_PAUSE_AFTER_ERROR)
            except Exception:
                log.exception("the %s failed", self.name)
                pause = max(1, min(seconds, MAX_PAUSE_AFTER_ERROR))


def stuck(chores: Sequence[Chore]) -> list[str]:
    """Those that hang, or fail each time."""
    return sorted({chore.name for chore in chores if time.monotonic() - chore.last_done > STUCK_SECONDS})
