"""Why a result says nothing about its build: the runner, the sandbox or the script stood in the way."""

import re

from bot.oracles.failures import ending_of
from bot.reasons import Reason, Skip, quoted, reason
from bot.recipe.model import Recipe
from runners.contract import SKIP_EXIT_CODE, Result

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
    "needs_more_gpus": re.compile(r"invalid device ordinal|Duplicate GPU detected", re.IGNORECASE),
    "needs_older_python": re.compile(
        r"(Dynamo|torch\.compile) is not supported on Python|Python 3\.\d+\+ not yet supported for torch\.compile"
    ),
    "needs_older_glibc": re.compile(r"cannot enable executable stack"),
    "needs_network": NO_NETWORK,
    "needs_compiler": re.compile(
        r"No working C\+\+ compiler|InvalidCxxCompiler|Failed to find C compiler|Python.h: No such"
    ),
    "needs_display": re.compile(
        r"no display name|Cannot load backend|Failed to import any .{0,20}Qt|cannot connect to X"
    ),
}


def skip_reason(result: Result, recipe: Recipe) -> Reason | None:
    if result.status == "unavailable":
        return quoted(result.reason) or reason("unavailable")
    if _asks_to_skip(result):
        return reason("asked_to_skip", status=SKIP_EXIT_CODE)
    if result.matched or result.status == "stopped":
        return None
    if "finished its bootstrapping phase" in result.stderr:  # only forking, the default before 3.14, needs no guard
        return reason("no_main_guard")
    if result.status == "limit":
        return quoted(result.reason)
    if result.signal == "SIGKILL":
        return reason("killed")
    if result.statements or not ending_of(result, recipe):  # each statement answers for itself
        return None
    raised = result.raised
    skip = caused_by_sandbox(f"{raised.type} {raised.message}" if raised else result.stderr[-500:], recipe)
    wrapped = raised and raised.type != "AssertionError" and NO_NETWORK.search(result.stderr)
    return skip or (reason("needs_network") if wrapped else None)


def _asks_to_skip(result: Result) -> bool:
    last = result.statements[-1].raised if result.statements else None
    exits_so = last and (last.type, last.message) == ("SystemExit", str(SKIP_EXIT_CODE))
    return result.exit_code == SKIP_EXIT_CODE or bool(exits_so)


def caused_by_sandbox(error: str, recipe: Recipe) -> Reason | None:
    expects_oom = OUT_OF_MEMORY.search(f"{recipe.hints.exception} {recipe.hints.message}")
    if OUT_OF_MEMORY.search(error) and not expects_oom:
        return reason("out_of_memory")
    return next((reason(skip) for skip, pattern in SANDBOX_ERRORS.items() if pattern.search(error)), None)
