"""Runs a script as a reporter does at a prompt: values are shown, and an error ends only its own statement."""

import __future__

import ast
import json
import os
import resource
import signal
import sys
import threading
import time
import timeit
import traceback
import warnings
from typing import Any, Dict, List, Optional

import repro_launch
import repro_names
import repro_pictures

MAX_CHARS = 4000
MAX_CAUGHT = 5
TIMED = b"# %timeit"
FUTURES = sum(getattr(__future__, name).compiler_flag for name in ("annotations",) if hasattr(__future__, name))


CAUGHT: List[Dict[str, Any]] = []  # by the script's own handlers, in the statement that is running


def note_caught() -> None:
    error = sys.exc_info()[1]
    if error is not None and len(CAUGHT) < MAX_CAUGHT:
        CAUGHT.append(repro_launch.describe(error, "", b""))


def watch_handlers(tree: ast.AST) -> None:
    """The call needs no global, so that the script's functions can still be pickled by value."""
    for handler in [node for node in ast.walk(tree) if isinstance(node, ast.ExceptHandler)]:
        call = ast.parse("__import__('repro_steps').note_caught()").body[0]
        for node in ast.walk(call):
            ast.copy_location(node, handler)
        handler.body.insert(0, call)


class Tee:
    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.text = ""

    def write(self, text: str) -> Any:
        written = self.stream.write(text)
        self.text = (self.text + text)[:MAX_CHARS] if len(self.text) < MAX_CHARS else self.text
        return written

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


class Prompt:
    def __init__(self, source: bytes, script: str, scope: Dict[str, Any]) -> None:
        self.source, self.script, self.scope = source, script, scope
        self.settings = json.loads(os.environ["REPRO_STEPS"])
        self.flags = 0
        self.event: Dict[str, Any] = {}
        self.seconds: List[float] = []
        self.timed: List[float] = []
        self.out = sys.stdout = Tee(sys.stdout)
        show_warning, report_thread = warnings.showwarning, getattr(threading, "excepthook", None)

        def on_warning(message: Any, category: Any, *details: Any) -> None:
            self.event["warnings"].append("{}: {}".format(category.__name__, message))
            show_warning(message, category, *details)

        def on_dead_thread(details: Any) -> None:
            self.event["raised"] = repro_launch.describe(details.exc_value, script, source)
            if report_thread:
                report_thread(details)

        warnings.showwarning, threading.excepthook = on_warning, on_dead_thread  # type: ignore[assignment]

    def run(self) -> None:
        body = ast.parse(self.source, self.script).body
        names = repro_names.Names(body, self.scope, self.settings["module"], self.settings["names"])
        lines, memory = self.source.splitlines(), _peak_megabytes()
        for number, node in enumerate(body):
            repro_launch.emit({"event": "begin"})
            self.event = {"event": "statement", "warnings": []}
            repairs = names.define_for(number)
            self.event.update(repairs=repairs, warnings=[])
            self.out.text = ""
            imports = isinstance(node, (ast.Import, ast.ImportFrom))
            del CAUGHT[:]
            watch_handlers(node)
            goes_on = self.attempt(node, imports, TIMED in lines[node.lineno - 1], last=node is body[-1])
            repro_launch.emit(dict(self.event, output=self.out.text, caught=CAUGHT))
            memory = _peak_megabytes() if imports or repairs else memory
            if not goes_on:
                break
        measures = {"seconds": sum(self.timed or self.seconds), "memory_mb": _peak_megabytes() - memory}
        for name in self.settings["measures"]:
            repro_launch.emit({"event": "metric", "name": name, "value": measures[name]})
        for picture in repro_pictures.collect() if self.settings["pictures"] else ():
            repro_launch.emit(dict(picture, event="picture"))

    def attempt(self, node: ast.stmt, imports: bool, timed: bool, last: bool) -> bool:
        """Whether the script goes on."""
        try:
            # With no handler the signal ends the process, even inside compiled code.
            signal.setitimer(signal.ITIMER_REAL, 0 if imports else self.settings["statement_seconds"] or 0)
            self.execute(node, imports, timed)
            repro_pictures.draw(after=node, last=last, notebook=self.settings["notebook"])
        except BaseException as error:
            if not isinstance(error, SystemExit) or error.code:
                self.event["raised"] = repro_launch.describe(error, self.script, self.source)
                frames = error.__traceback__
                while frames and frames.tb_frame.f_code.co_filename == __file__:
                    frames = frames.tb_next
                traceback.print_exception(type(error), error, frames)
            return not isinstance(error, SystemExit)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        return True

    def execute(self, node: ast.stmt, imports: bool, timed: bool) -> None:
        tree: Any = ast.parse("")
        tree.body = [node]
        tree = ast.Expression(node.value) if isinstance(node, ast.Expr) else tree
        code = compile(tree, self.script, "eval" if isinstance(node, ast.Expr) else "exec", self.flags, True)
        self.flags |= code.co_flags & FUTURES
        started = time.perf_counter()
        value = eval(code, self.scope)
        seconds = time.perf_counter() - started
        self.seconds += [] if imports else [seconds]
        if timed:
            loops, seconds = timeit.Timer(lambda: eval(code, self.scope)).autorange()
            self.timed.append(seconds / loops)
        elif isinstance(node, ast.Expr):
            self.show(value)

    def show(self, value: Any) -> None:
        if value is None:
            self.event["shown"] = [] if self.out.text else ["None"]
            return
        self.scope["_"] = value
        shown = repr(value)
        self.out.stream.write(shown[:MAX_CHARS] + "\n")
        others = [self.display(way, value) for way in ["str(_)", *self.settings["displays"]] if len(shown) < MAX_CHARS]
        self.event["shown"] = [text[:MAX_CHARS] for text in [shown, *others] if text is not None]

    def display(self, way: str, value: Any) -> Optional[str]:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return str(eval(way, dict(sys.modules, _=value)))
        except Exception:  # the reporter did not ask for this one
            return None


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def run(source: bytes, script: str, scope: Dict[str, Any]) -> None:
    Prompt(source, script, scope).run()
