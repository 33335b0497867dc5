"""Has each library's adapter set the script's calls beside their references: eager, or the CPU."""

import functools
import importlib
import json
import os
import sys
import time
from collections import Counter
from contextlib import contextmanager
from typing import Any, Dict, Iterator, Optional

import repro_hooks
import repro_launch

ADAPTERS = {"torch": "repro_torch.compiling", "jax": "repro_jax"}
ADAPTERS_AGAINST_CPU = {"torch": "repro_torch.against_cpu"}
CALLS_PER_LINE, CALLS_IN_ALL = 3, 24  # a loop's later turns seldom compile anything new


class Session:
    """What the adapters share: which calls are compared, and for how long."""

    def __init__(self, script: str) -> None:
        with open(os.environ["REPRO_REFERENCES"], encoding="utf-8") as file:
            self.settings = json.load(file)
        self.script = script
        self.pid = os.getpid()
        self.seconds_left = self.settings["seconds"]
        self.inside_a_call = False
        self.is_reference = False  # then compiled functions that it calls are eager too
        self._calls: Dict[str, int] = Counter()

    def next_place(self) -> Optional[str]:
        """The script's lines that lead to this call, and its number there. None if it is not to be compared."""
        if self.inside_a_call or os.getpid() != self.pid:
            return None
        frame: Any = sys._getframe()
        lines = []
        while frame:
            lines += [str(frame.f_lineno)] if frame.f_code.co_filename == self.script else []
            frame = frame.f_back
        where = ">".join(reversed(lines))
        self._calls[where] += 1
        place = "{}#{}".format(where, self._calls[where])
        compared = sum(min(count, CALLS_PER_LINE) for count in self._calls.values())
        if self.settings["locate"]:
            return place if place == self.settings["locate"] else None
        if self._calls[where] <= CALLS_PER_LINE and compared <= CALLS_IN_ALL and self.seconds_left > 0:
            return place
        if self._calls[where] <= CALLS_PER_LINE + 1:
            self.report(place, "", {"unsure": True})
        return None

    @contextmanager
    def calling(self) -> Iterator[None]:
        outer, self.inside_a_call = self.inside_a_call, True
        try:
            yield
        finally:
            self.inside_a_call = outer

    @contextmanager
    def spending(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds_left -= time.monotonic() - started

    def describe(self, error: BaseException) -> Dict[str, Any]:
        return dict(repro_launch.describe(error, "", b""))

    def report(self, place: str, by: str, found: Optional[Dict[str, Any]]) -> None:
        repro_launch.emit(dict({"unsure": True} if found is None else found, event="compared", place=place, by=by))
        if self.settings["locate"]:
            os._exit(0)


def start(script: str) -> None:
    session = Session(script)
    for library, adapter in (ADAPTERS_AGAINST_CPU if session.settings["against_cpu"] else ADAPTERS).items():
        repro_hooks.after_import(library, functools.partial(_attach, adapter, session))


def _attach(adapter: str, session: Session) -> None:
    try:
        module = importlib.import_module(adapter)
    except ImportError:  # there is no NumPy to compare with
        return
    module.attach(session)
