"""Starts a script once for each rank, with the variables that `torchrun` would set."""

import os
import signal
import sys
import tempfile
import time
from typing import Dict, Optional

GRACE_SECONDS = 5  # for the others, once one has failed: they may wait for it for ever
PORT = "29500"  # the sandbox has a network of its own


def spread(count: int) -> None:
    """Returns in each rank. The first to fail speaks for all, or else rank 0."""
    folder, ranks = tempfile.mkdtemp(), {}
    for rank in map(str, range(count)):
        child = os.fork()
        if not child:
            os.environ.update(RANK=rank, LOCAL_RANK=rank, WORLD_SIZE=str(count), LOCAL_WORLD_SIZE=str(count))
            os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=PORT, REPRO_EVENTS=os.path.join(folder, rank))
            os.environ.setdefault("OMP_NUM_THREADS", "1")
            return
        ranks[child] = rank
    statuses = _wait(ranks)
    speaker = next((rank for rank, status in statuses.items() if status), "0")
    with open(os.path.join(folder, speaker), "a+") as own, open(os.environ["REPRO_EVENTS"], "a") as events:
        own.seek(0)
        events.write(own.read())
    sys.exit(statuses[speaker])


def _wait(ranks: Dict[int, str]) -> Dict[str, int]:
    """Their exit statuses, in the order in which they ended."""
    statuses: Dict[str, int] = {}
    deadline: Optional[float] = None
    while ranks and (deadline is None or time.monotonic() < deadline):
        child, status = os.waitpid(-1, os.WNOHANG)
        if child in ranks:
            statuses[ranks.pop(child)] = 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
            deadline = deadline or (time.monotonic() + GRACE_SECONDS if status else None)
        time.sleep(0.01)
    for child in ranks:
        os.kill(child, signal.SIGKILL)
    return statuses
