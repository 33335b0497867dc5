"""How one result went wrong: a failure that can be compared with others, or a reason to skip it."""

import difflib
import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from bot.reading import hints
from bot.reasons import Reason, Skip, quoted, reason
from bot.recipe import code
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
    r"|curl: \(7\)|Connection error, and we cannot find"
    r"|check your (?:internet )?connection|outgoing traffic has been disabled|OfflineModeIsEnabled"
    r"|LocalEntryNotFoundError|failed to lookup address"
)
SANDBOX_ERRORS: dict[Skip, re.Pattern[str]] = {
    "disk_full": re.compile(r"No space left on device|Disk quota exceeded"),
    "read_only": re.compile(r"Read-only file system"),
    "needs_arguments": re.compile(r"error: the following arguments are required"),
    "needs_gpu": re.compile(
        r"Found no NVIDIA driver|not compiled with CUDA|No CUDA GPUs are available"
        r"|[Uu]nknown backend:? '?(gpu|cuda|tpu)|Unable to initialize backend"
        r"|Backend '(gpu|cuda|tpu)' failed to initialize"
    ),
    "needs_network": NO_NETWORK,
    "needs_compiler": re.compile(
        r"No working C\+\+ compiler|InvalidCxxCompiler|Failed to find C compiler|Python.h: No such"
    ),
    "needs_display": re.compile(
        r"no display name|Cannot load backend|Failed to import any .{0,20}Qt|cannot connect to X"
    ),
}
DEAD_WORKER = re.compile(r"^(?:Exception in thread|Process) .+:\nTraceback \(most recent", re.MULTILINE)
HANG = "SIGALRM"  # how the harness ends a statement that is over its time
DID_NOT_RAISE = "DID NOT RAISE"  # what `pytest.raises` says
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


def gist(message: str) -> str:
    """The first line. For a wrapper such as `BackendCompilerFailed`, that of the error inside it."""
    message = re.sub(r"(?<=maximum recursion depth exceeded).*", "", message)  # where the stack ends is chance
    lines = [line for line in message.strip().split("\n") if line.strip()]
    return normalise(lines[1] if lines[1:] and re.search(r"(raised|failed|error):$", lines[0]) else "".join(lines[:1]))


@functools.lru_cache(maxsize=1024)
def similar(one: str, other: str) -> bool:
    one, other = gist(one), gist(other)
    return one == other or difflib.SequenceMatcher(None, one.split(), other.split()).ratio() >= SIMILAR


def hang_seconds(passes: Sequence[Result], recipe: Recipe) -> int:
    """After this long a smaller script is taken to hang."""
    return math.ceil(min(5 * max((each.run_seconds for each in passes), default=2), recipe.timeout / 2))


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
    elif raised.type in (HANG, "timeout"):
        described = reason("hangs")
    elif raised.line:
        described = reason("raised_at", type=raised.type, line=raised.line)
    else:
        described = reason("signal" if raised.type.startswith("SIG") else "quoted", name=raised.type, text=raised.type)
    where = raised.line, raised.inside_package, raised.while_importing
    return Failure("exception", raised.type, described, raised.message, *where)


def _worker_died(result: Result, recipe: Recipe) -> bool:
    """A thread's or child's exception leaves the exit status at 0. A script with a check of its own decides alone."""
    return bool(recipe.script and DEAD_WORKER.search(result.stderr) and not code.can_fail(recipe.script))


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
    if result.status == "limit":
        return quoted(result.reason)
    if result.signal == "SIGKILL":
        return reason("killed")
    if recipe.stepwise:  # each statement answers for itself
        return None
    raised = result.raised
    skip = caused_by_sandbox(f"{raised.type} {raised.message}" if raised else result.stderr[-500:], recipe)
    wrapped = raised and raised.type != "AssertionError" and NO_NETWORK.search(result.stderr)
    return skip or (reason("needs_network") if wrapped else None)


def caused_by_sandbox(error: str, recipe: Recipe) -> Reason | None:
    expects_oom = OUT_OF_MEMORY.search(f"{recipe.hints.exception} {recipe.hints.message}")
    if OUT_OF_MEMORY.search(error) and not expects_oom:
        return reason("out_of_memory")
    return next((reason(skip) for skip, pattern in SANDBOX_ERRORS.items() if pattern.search(error)), None)
