"""Decides what a result means: the symptom, another failure, or no evidence at all."""

import difflib
import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.recipe import code, hints
from bot.recipe.model import Recipe
from bot.search.finding import Outcome
from runners.contract import SKIP_EXIT_CODE, Raised, Result

SCRIPT_ERRORS = {
    *("NameError", "UnboundLocalError", "SyntaxError", "IndentationError", "TabError"),
    *("ImportError", "ModuleNotFoundError", "FileNotFoundError", "EOFError"),
}
MISSING_MODULE_ATTRIBUTE = re.compile(r"module '[\w.]+' has no attribute")
MISSING_API = re.compile(r"unexpected keyword argument|object '?\w*'? ?has no attribute|invalid keyword argument")
OUT_OF_MEMORY = re.compile(
    r"MemoryError|out of memory|RESOURCE_EXHAUSTED|can't allocate memory|bad_alloc|Cannot allocate memory", re.I
)
NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Name or service not known|Network is unreachable|Could not resolve host"
    r"|couldn't connect to 'https|Failed to resolve '|urlopen error|Failed to establish a new connection"
    r"|curl: \(7\)"
)
ABSENT_DEVICE = re.compile(r"Found no NVIDIA driver|not compiled with CUDA|No CUDA GPUs are available")
FULL_DISK = re.compile(r"No space left on device|Disk quota exceeded")
DEAD_WORKER = re.compile(r"^(?:Exception in thread|Process) .+:\nTraceback \(most recent", re.MULTILINE)
NOT_A_COMMAND = (126, 127)
SIMILAR = 0.6


@dataclass(frozen=True)
class Failure:
    kind: Literal["exception", "signal", "timeout", "exit", "metric"]
    name: str
    message: str = ""
    line: int | None = None
    inside_package: bool = False
    while_importing: bool = False

    def __str__(self) -> str:
        summary = self.message.strip().split("\n")[0][:200]
        if self.kind == "exception":
            return f"{self.name}: {summary}" if summary else f"{self.name} at line {self.line}"
        return summary or self.name

    def same_as(self, other: "Failure") -> bool:
        if (self.kind, self.name) != (other.kind, other.name):
            return False
        if self.kind != "exception":
            return True
        # An assertion's message is the script's own, and often all numbers.
        own_assertion = self.name == "AssertionError" and self.line and self.inside_package == other.inside_package
        return self.line == other.line and bool(own_assertion or similar(self.message, other.message))

    @property
    def is_script_error(self) -> bool:
        """The kind that a script which is incomplete, or written for another version, dies of."""
        if self.kind == "exit":
            return int(self.name) in NOT_A_COMMAND
        return self.name in SCRIPT_ERRORS or bool(MISSING_MODULE_ATTRIBUTE.search(self.message))


def normalise(message: str) -> str:
    masked = re.sub(r"0x[0-9a-f]+|(?:[A-Za-z]:)?(?:[/\\][\w.<>-]+){2,}|[-+]?\d[\d.e+-]*", "#", message[:400].lower())
    return " ".join(masked.split())


@functools.lru_cache(maxsize=1024)
def similar(one: str, other: str) -> bool:
    one, other = normalise(one.strip().split("\n")[0]), normalise(other.strip().split("\n")[0])
    return one == other or difflib.SequenceMatcher(None, one.split(), other.split()).ratio() >= SIMILAR


def failure_of(result: Result, recipe: Recipe) -> Failure | None:
    if result.status == "timeout":
        return Failure("timeout", "timeout", result.reason or "")
    if result.status == "signalled":
        return Failure("signal", str(result.signal), f"killed by {result.signal}")
    if result.exit_code or _worker_died(result, recipe):
        raised = result.raised or _raised_in_output(result)
        if raised:
            flags = raised.inside_package, raised.while_importing
            return Failure("exception", raised.type, raised.message, raised.line, *flags)
        return Failure("exit", str(result.exit_code), f"exit status {result.exit_code}")
    for name, curve in result.metrics.items():
        bounds, value = recipe.metrics.get(name), curve[-1][1]
        if not math.isfinite(value):
            return Failure("metric", name, f"{name} is {value}")
        if bounds and bounds.min is not None and value < bounds.min:
            return Failure("metric", name, f"{name} is below {bounds.min:g}")
        if bounds and bounds.max is not None and value > bounds.max:
            return Failure("metric", name, f"{name} is above {bounds.max:g}")
    return None


def _worker_died(result: Result, recipe: Recipe) -> bool:
    """A thread's or child's exception leaves the exit status at 0. A script with a check of its own decides alone."""
    return bool(recipe.script and DEAD_WORKER.search(result.stderr) and code.only_prints(recipe.script))


def _raised_in_output(result: Result) -> Raised | None:
    """A command has no harness around it, but may well run Python."""
    found = hints.read_exception(result.stderr) if "Traceback (most recent" in result.stderr else None
    frames = re.findall(r'^  File "([^"]+)"', result.stderr, re.MULTILINE)
    inside = bool(frames) and ("site-packages/" in frames[-1] or (len(frames) > 1 and frames[-1] != frames[0]))
    return Raised(type=found[0], message=found[1], inside_package=inside) if found else None


class Judge:
    """The symptom is the recipe's `fails_with`, else the report's traceback, else inferred from the failures."""

    def __init__(
        self,
        recipe: Recipe,
        results: Sequence[Result],
        reported: Sequence[Result],
        *,
        asked_for: bool,
        any_error: bool = False,
    ):
        """`results` are in the order of their builds. Without `asked_for`, the older ones were the search's idea.

        `any_error` is for results that reproduce the reporter's own environment, where whatever fails is the report.
        """
        self.recipe = recipe
        self._any_error = any_error
        self.rivals: list[Failure] = []
        self._failures: dict[str, Failure | None] = {}
        # A repository's default metric need not be in every script. But with nothing else to go by, it is missed.
        seen = {name for result in results for name in result.metrics}
        some_fail = any(result.matched or self._failure(result) for result in results)
        self._expected = [name for name in recipe.metrics if name in seen or not some_fail]
        self.symptom = None if recipe.fails_with else self._identify(results, reported, asked_for)

    def outcome(self, result: Result) -> Outcome:
        if self._obstacle(result):
            return "unavailable"
        if result.matched or result.status == "stopped":  # stopped only on the curve of a run that failed
            return "fail"
        failure = self._failure(result)
        if not failure:
            return "other_failure" if self._missing_metric(result) else "pass"
        if failure.kind == "metric" or (self.symptom and failure.same_as(self.symptom)):
            return "fail"
        return "other_failure"

    def detail(self, result: Result) -> str | None:
        failure = self._failure(result)
        missing = self._missing_metric(result)
        described = str(failure) if failure else missing and f"it printed no value for {missing}"
        return self._obstacle(result) or result.reason or described

    def _failure(self, result: Result) -> Failure | None:
        if result.probe_id not in self._failures:
            self._failures[result.probe_id] = failure_of(result, self.recipe)
        return self._failures[result.probe_id]

    def _missing_metric(self, result: Result) -> str | None:
        return next((name for name in self._expected if name not in result.metrics), None)

    def _obstacle(self, result: Result) -> str | None:
        """Why the result says nothing about the build."""
        if result.status == "unavailable":
            return result.reason or "unavailable"
        if result.exit_code == SKIP_EXIT_CODE:
            return f"skipped (exit status {SKIP_EXIT_CODE})"
        ended_well = result.exit_code == 0 and not _worker_died(result, self.recipe)
        if result.matched or ended_well or result.status == "stopped":
            return None
        told = self.recipe.hints
        expects_oom = bool(OUT_OF_MEMORY.search(f"{told.exception} {told.message}"))
        raised = result.raised
        ending = f"{raised.type} {raised.message}" if raised else result.stderr[-500:]
        if result.status == "limit":
            return result.reason
        if result.signal == "SIGKILL" or (OUT_OF_MEMORY.search(ending) and not expects_oom):
            return "it ran out of memory" + (", or was killed" if result.signal == "SIGKILL" else "")
        if FULL_DISK.search(ending):
            return "the runner's disk was full"
        if "Read-only file system" in ending:
            return "it tried to write outside its own folder"
        if "error: the following arguments are required" in ending:
            return "it needs command-line arguments"
        if "finished its bootstrapping phase" in result.stderr:  # only forking, the default until 3.14, allows that
            return 'it starts processes outside `if __name__ == "__main__":`'
        if ABSENT_DEVICE.search(ending):
            return "it needs a GPU: add `cuda` to `devices`"
        if NO_NETWORK.search(ending) or (
            raised and raised.type != "AssertionError" and NO_NETWORK.search(result.stderr)
        ):
            return "it tried to download, and probes have no network: declare the files under `data`"
        return None

    def _identify(self, results: Sequence[Result], reported: Sequence[Result], asked_for: bool) -> Failure | None:
        def failures(some: Sequence[Result]) -> list[Failure]:
            usable = (result for result in some if not self._obstacle(result) and result.status != "stopped")
            return [failure for result in usable if (failure := self._failure(result)) and failure.kind != "metric"]

        on_reported = failures(reported)
        seen = on_reported + failures(results)
        if stated := self._stated(seen):
            return stated
        passed = [not self._obstacle(result) and not self._failure(result) for result in results]
        after_a_pass = failures(results[passed.index(True) :]) if any(passed) else []
        clear = [failure for failure in seen if self._is_clear(failure, any(passed))]
        doubtful = [
            failure
            for failure in seen
            if self._may_be_symptom(failure, failure in after_a_pass, asked_for and any(passed), failure in on_reported)
        ]
        if self.recipe.hints.exception:  # the report names another error; only the script's own check overrules it
            clear = [failure for failure in clear if failure.name == "AssertionError" or failure.kind != "exception"]
            doubtful = []
        candidates = clear or doubtful
        candidates = [failure for failure in candidates if failure in on_reported] or candidates
        for failure in candidates:
            if not any(failure.same_as(rival) for rival in self.rivals):
                self.rivals.append(failure)
        return self.rivals.pop() if len(self.rivals) == 1 else None

    def _stated(self, seen: Sequence[Failure]) -> Failure | None:
        told = self.recipe.hints
        same_type = [
            failure
            for failure in seen
            if failure.name == told.exception
            and (failure.inside_package or failure.name not in ("NameError", "SyntaxError", "FileNotFoundError"))
        ]
        return next(
            (failure for failure in same_type if not told.message or similar(told.message, failure.message)), None
        )

    def _is_clear(self, failure: Failure, some_pass: bool) -> bool:
        if failure.kind == "timeout":
            return some_pass
        if failure.while_importing and not code.only_imports(self.recipe.script or ""):
            return False
        return not failure.is_script_error and not MISSING_API.search(failure.message)

    def _may_be_symptom(self, failure: Failure, after_a_pass: bool, beside_a_pass: bool, on_reported: bool) -> bool:
        """Errors that more often mean a broken script or environment count only where nothing clearer fails."""
        if failure.kind != "exception":
            return False
        if self._any_error:
            return True
        if failure.is_script_error or failure.while_importing:
            return failure.inside_package and (after_a_pass or beside_a_pass)
        return after_a_pass or on_reported or failure.inside_package
