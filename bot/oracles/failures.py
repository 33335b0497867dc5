"""How one result went wrong: a failure that can be compared with others, or a reason to skip it."""

import difflib
import functools
import math
import re
from dataclasses import dataclass, field
from typing import Literal

from bot.reasons import Reason, quoted, reason
from bot.recipe import code, hints
from bot.recipe.model import Recipe
from runners.contract import SKIP_EXIT_CODE, Raised, Result

SCRIPT_ERRORS = {
    *("NameError", "UnboundLocalError", "SyntaxError", "IndentationError", "TabError"),
    *("ImportError", "ModuleNotFoundError", "FileNotFoundError", "EOFError"),
}
MISSING_MODULE_ATTRIBUTE = re.compile(r"module '[\w.]+' has no attribute")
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
    described: Reason | None = field(compare=False)
    message: str = ""
    line: int | None = None
    inside_package: bool = False
    while_importing: bool = False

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
        return Failure("timeout", "timeout", quoted(result.reason))
    if result.status == "signalled":
        return Failure("signal", str(result.signal), reason("signal", name=str(result.signal)))
    if result.exit_code or _worker_died(result, recipe):
        if raised := result.raised or _raised_in_output(result):
            return failure_from(raised)
        return Failure("exit", str(result.exit_code), reason("exit_status", status=result.exit_code))
    for name, curve in result.metrics.items():
        bounds, value = recipe.metrics.get(name), curve[-1][1]
        if not math.isfinite(value):
            return Failure("metric", name, reason("not_finite", metric=name, value=str(value)))
        if bounds and bounds.min is not None and value < bounds.min:
            return Failure("metric", name, reason("below", metric=name, bound=bounds.min))
        if bounds and bounds.max is not None and value > bounds.max:
            return Failure("metric", name, reason("above", metric=name, bound=bounds.max))
    return None


def failure_from(raised: Raised) -> Failure:
    summary = raised.message.strip().split("\n")[0][:200]
    if summary:
        described = reason("raised", type=raised.type, message=summary)
    else:
        described = reason("raised_at", type=raised.type, line=str(raised.line))
    where = raised.line, raised.inside_package, raised.while_importing
    return Failure("exception", raised.type, described, raised.message, *where)


def _worker_died(result: Result, recipe: Recipe) -> bool:
    """A thread's or child's exception leaves the exit status at 0. A script with a check of its own decides alone."""
    return bool(recipe.script and DEAD_WORKER.search(result.stderr) and code.only_prints(recipe.script))


def _raised_in_output(result: Result) -> Raised | None:
    """A command has no harness around it, but may well run Python."""
    found = hints.read_exception(result.stderr) if "Traceback (most recent" in result.stderr else None
    frames = re.findall(r'^  File "([^"]+)"', result.stderr, re.MULTILINE)
    inside = bool(frames) and ("site-packages/" in frames[-1] or (len(frames) > 1 and frames[-1] != frames[0]))
    return Raised(type=found[0], message=found[1], inside_package=inside) if found else None


def skip_reason(result: Result, recipe: Recipe) -> Reason | None:
    """Why the result says nothing about the build."""
    if result.status == "unavailable":
        return quoted(result.reason) or reason("unavailable")
    if result.exit_code == SKIP_EXIT_CODE:
        return reason("asked_to_skip", status=SKIP_EXIT_CODE)
    if "finished its bootstrapping phase" in result.stderr and not result.matched:
        # Only forking, the default before Python 3.14, allows that.
        return reason("no_main_guard")
    ended_well = result.exit_code == 0 and not _worker_died(result, recipe)
    if result.matched or ended_well or result.status == "stopped":
        return None
    told = recipe.hints
    expects_oom = bool(OUT_OF_MEMORY.search(f"{told.exception} {told.message}"))
    raised = result.raised
    ending = f"{raised.type} {raised.message}" if raised else result.stderr[-500:]
    if result.status == "limit":
        return quoted(result.reason)
    if result.signal == "SIGKILL" or (OUT_OF_MEMORY.search(ending) and not expects_oom):
        return reason("killed" if result.signal == "SIGKILL" else "out_of_memory")
    if FULL_DISK.search(ending):
        return reason("disk_full")
    if "Read-only file system" in ending:
        return reason("read_only")
    if "error: the following arguments are required" in ending:
        return reason("needs_arguments")
    if ABSENT_DEVICE.search(ending):
        return reason("needs_gpu")
    if NO_NETWORK.search(ending) or (raised and raised.type != "AssertionError" and NO_NETWORK.search(result.stderr)):
        return reason("needs_network")
    return None
