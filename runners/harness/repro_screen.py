"""Runs many scripts in forks of a process that has done their imports, and no others that could help them."""

import gc
import hashlib
import json
import mmap
import os
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from typing import Any, Callable, Dict, List, Set

import repro_literals

WARM_UPS = 4  # each import earns this many times its own duration for the scripts
POLL_SECONDS = 0.003


class Screen:
    def __init__(self, script: str, run: Callable[[str], int], emit: Callable[[Dict[str, Any]], None]) -> None:
        with open(os.environ["REPRO_SCREEN"], encoding="utf-8") as file:
            self.settings = json.load(file)
        self.script, self.run, self.emit = script, run, emit
        self.tried: Set[str] = set()
        self.ends: Any = memoryview(mmap.mmap(-1, 8)).cast("d")  # one deadline for all forks
        self.ends[0] = time.monotonic() + self.settings["seconds"]

    def all(self) -> None:
        self._group(list(range(len(self.settings["attempts"]))))

    def _group(self, numbers: List[int]) -> None:
        """Splits them by the module that most of them still need, until they share nothing more."""
        while numbers and time.monotonic() < self.ends[0]:
            modules = self.settings["modules"]
            needs = Counter(name for at in numbers for name in modules[at] if not self._is_loaded(name))
            name, count = needs.most_common(1)[0] if needs else ("", 0)
            if count == len(numbers):
                self._load(name)
            elif count < 2:
                self._attempt(numbers.pop(0))
            else:
                first = [at for at in numbers if (name in modules[at]) == (name in modules[numbers[0]])]
                os.waitpid(_fork(self._group, first), 0)
                numbers = [at for at in numbers if at not in first]

    def _is_loaded(self, name: str) -> bool:
        parent, _, own = name.rpartition(".")
        return name in self.tried or name in sys.modules or own in getattr(sys.modules.get(parent), "__dict__", ())

    def _load(self, name: str) -> None:
        started, (parent, _, own) = time.monotonic(), name.rpartition(".")
        self.tried.add(name)
        with suppress(Exception):  # each script will meet the same error
            __import__(parent or own, fromlist=[own] if parent else [])
        getattr(gc, "freeze", int)()  # or each fork's first collection copies every page. Python 3.6 lacks it
        self.ends[0] += (1 + WARM_UPS) * (time.monotonic() - started)

    def _attempt(self, number: int) -> None:
        def run() -> int:
            _prepare(self.script, self.settings["watched"], self.emit)
            return self.run(self.script)

        with open(self.script, "w", encoding="utf-8") as file:
            file.write(self.settings["attempts"][number]["script"])
        self.emit({"event": "attempt", "number": number})
        self.emit(dict(_wait(_fork(run), self.settings["timeout"]), event="attempted"))


def _fork(work: Callable[..., Any], *arguments: Any) -> int:
    child = os.fork()
    if not child:
        try:
            os._exit(work(*arguments) or 0)
        finally:
            os._exit(1)
    return child


def _prepare(script: str, watched: List[str], emit: Callable[[Dict[str, Any]], None]) -> None:
    def on_error(kind: Any, error: Any, frames: Any) -> None:
        frame = None
        variables: Dict[str, Any] = {}
        while frames:
            if frames.tb_frame.f_code.co_filename == script:
                frame = frames.tb_frame
                variables.update(frame.f_locals)
            frames = frames.tb_next
        emit({"event": "literals", "literals": repro_literals.of(variables)})
        if frame and watched:
            values = repr([eval(each, frame.f_globals, frame.f_locals) for each in watched])
            emit({"event": "values", "digest": hashlib.sha256(re.sub("0x[0-9a-f]+", "", values).encode()).hexdigest()})

    os.setsid()
    os.chdir(tempfile.mkdtemp())  # so that none finds the files of another
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(nowhere, stream)
    sys.excepthook = on_error


def _wait(child: int, timeout: float) -> Dict[str, Any]:
    deadline = time.monotonic() + timeout
    ended, status = os.waitpid(child, os.WNOHANG)
    while not ended and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        ended, status = os.waitpid(child, os.WNOHANG)
    with suppress(OSError):  # nothing of it is left
        os.killpg(child, signal.SIGKILL)
    if not ended:
        os.waitpid(child, 0)
        return {}
    return {"signal": os.WTERMSIG(status)} if os.WIFSIGNALED(status) else {"exit": os.WEXITSTATUS(status)}
