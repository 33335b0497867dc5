"""Runs a script as a reporter does at a prompt: values are shown, and an error ends only its own statement."""

import __future__

import ast
import gc
import io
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
from contextlib import redirect_stdout, suppress
from typing import Any, Dict, List, Optional, Set

import repro_launch
import repro_names
import repro_notes
import repro_pictures

MAX_CHARS = 4000
LOOPS = (ast.For, ast.While)
LEAK_REPEATS = 2
TIMED = b"# %timeit"
FUTURES = sum(getattr(__future__, name).compiler_flag for name in ("annotations",) if hasattr(__future__, name))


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
        self.in_loops = 0.0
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
        repro_notes.add_to(body)
        lines, memory = self.source.splitlines(), _peak_megabytes()
        for number, node in enumerate(body):
            repro_launch.emit({"event": "begin"})
            self.event = {"event": "statement", "warnings": []}
            repairs = names.define_for(number)
            self.event.update(repairs=repairs, warnings=[])
            self.out.text = ""
            imports = isinstance(node, (ast.Import, ast.ImportFrom))
            del repro_notes.CAUGHT[:], repro_notes.CHECKS[:]
            goes_on = self.attempt(node, imports, TIMED in lines[node.lineno - 1], last=node is body[-1])
            repro_launch.emit(
                dict(self.event, output=self.out.text, caught=repro_notes.CAUGHT, checks=repro_notes.CHECKS)
            )
            self.count()
            memory = _peak_megabytes() if imports or repairs else memory
            if "raised" in self.event and "LOCAL_WORLD_SIZE" in os.environ:  # the other ranks would wait for this one
                sys.exit(1)
            if not goes_on:
                break
        measures = {"seconds": sum(self.timed or self.seconds), "memory_mb": _peak_megabytes() - memory}
        for name in self.settings["measures"]:
            repro_launch.emit({"event": "metric", "name": name, "value": measures[name]})
        if "seconds" in self.settings["measures"]:
            share = 1 if self.timed else self.in_loops / (sum(self.seconds) or 1)
            repro_launch.emit({"event": "counter", "name": "share_in_loops", "value": share})
        if "memory_mb" in self.settings["measures"]:
            self.repeat_for_leak(body)
        for picture in repro_pictures.collect() if self.settings["pictures"] else ():
            repro_launch.emit(dict(picture, event="picture"))

    def count(self) -> None:
        """After each statement, since a script may reset the library's counters."""
        for name, expression in self.settings["counters"].items():
            with suppress(Exception):  # the library has not got that far
                repro_launch.emit({"event": "counter", "name": name, "value": eval(expression, dict(sys.modules))})

    def repeat_for_leak(self, body: List[ast.stmt]) -> None:
        """Memory that is merely used is used again. A leak takes more each time."""
        own = {each.name for each in body if isinstance(each, ast.FunctionDef) and _has_loop(each)}
        working = [each for each in body if not hasattr(each, "name") and (_has_loop(each) or own & _names_in(each))]
        kept = []
        with suppress(Exception, SystemExit), redirect_stdout(io.StringIO()):
            for _ in range(LEAK_REPEATS):
                before = _resident_megabytes()
                self.execute(working[-1], imports=False, timed=False)
                kept.append(_resident_megabytes() - before)
            repro_launch.emit({"event": "counter", "name": "kept_mb", "value": min(kept)})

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
        self.in_loops += seconds if isinstance(node, LOOPS) or "'timeit'" in ast.dump(node) else 0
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


def _has_loop(node: ast.AST) -> bool:
    return any(isinstance(each, LOOPS) for each in ast.walk(node))


def _names_in(node: ast.AST) -> Set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _resident_megabytes() -> float:
    gc.collect()
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * resource.getpagesize() / 1024**2


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def run(source: bytes, script: str, scope: Dict[str, Any]) -> None:
    Prompt(source, script, scope).run()
