"""The processes that `serve` starts, restarts, and takes with it however it ends."""

import ctypes
import logging
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

log = logging.getLogger(__name__)

PR_SET_PDEATHSIG = 1
RESTART_SECONDS = 1
GRACE_SECONDS = 8


class Child:
    def __init__(self, name: str, argv: Sequence[str], env: Mapping[str, str]) -> None:
        self.name = name
        self.argv = argv
        self.env = env
        self._start()

    def keep_alive(self) -> None:
        if self.process.poll() is not None and time.monotonic() > self.started + RESTART_SECONDS:
            log.warning("%s ended with status %s; starting it again", self.name, self.process.returncode)
            self._signal(signal.SIGKILL)  # gunicorn's worker would keep the port
            self._start()

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE_SECONDS)
        self._signal(signal.SIGKILL)
        self.process.wait()

    def _start(self) -> None:
        prctl = ctypes.CDLL(None).prctl
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            self.argv,
            env=self.env,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
        )

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)
