"""Runs something so that the script cannot tell."""

import os
import pickle
import select
import signal
import time
import warnings
from contextlib import suppress
from typing import Any, Callable, Optional, Tuple


class Fork:
    """A copy of the process as it is now, which does its work once it is sent something."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        (self.answers, answer), (question, self.questions) = os.pipe(), os.pipe()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about threads, none of which the copy needs
            self.pid = os.fork()
        if not self.pid:
            try:
                self._work(work, (question, answer))
            finally:
                os._exit(0)
        os.close(question)
        os.close(answer)

    def _work(self, work: Callable[[Any], Any], pipes: Tuple[int, int]) -> None:
        os.setpgid(0, 0)
        os.close(self.questions)
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        with open(pipes[0], "rb") as question, open(pipes[1], "wb") as answer:
            answer.write(pickle.dumps(work(pickle.load(question))))

    def ask(self, question: Any, seconds: float) -> Optional[Any]:
        """None if it fails, or takes longer."""
        deadline = time.monotonic() + seconds
        try:
            with open(self.questions, "wb") as questions, open(self.answers, "rb") as answers:
                questions.write(pickle.dumps(question))
                questions.flush()
                ready = select.select([answers], [], [], max(0, deadline - time.monotonic()))[0]
                return pickle.load(answers) if ready else None
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        finally:
            for kill in (os.killpg, os.kill):
                with suppress(OSError):
                    kill(self.pid, signal.SIGKILL)
            with suppress(OSError):
                os.waitpid(self.pid, 0)


def in_fork(work: Callable[[], Any], seconds: float) -> Optional[Any]:
    return Fork(lambda _: work()).ask(None, seconds)
