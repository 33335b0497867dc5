"""How a run or a statement went wrong. An exception, a signal, a time-out and an exit status are all a `Raised`."""

import difflib
import functools
import math
import re
from collections.abc import Sequence

from bot.reading import hints
from bot.reasons import Reason, quoted, reason
from bot.recipe import code
from bot.recipe.claims import Claims, Error
from bot.recipe.model import Recipe
from runners.contract import Raised, Result

SCRIPT_ERRORS = {
    *("NameError", "UnboundLocalError", "SyntaxError", "IndentationError", "TabError"),
    *("ImportError", "ModuleNotFoundError", "FileNotFoundError", "EOFError"),
    *("exit 126", "exit 127"),  # the shell found no such command
}
MISSING_MODULE_ATTRIBUTE = re.compile(r"module '[\w.]+' has no attribute")
DEAD_WORKER = re.compile(r"^(?:Exception in thread|Process) .+:\nTraceback \(most recent", re.MULTILINE)
OWN_CHECKS = ("AssertionError", "SystemExit")
HANGS = ("SIGALRM", "timeout")  # the harness ends a statement that is over its time, and the runner a script
DID_NOT_RAISE = "DID NOT RAISE"  # what `pytest.raises` says
SIMILAR = 0.6
TELLING_WORDS = 3  # a shorter message can stand in any output by chance


def first_error(result: Result, recipe: Recipe) -> Raised | None:
    """What plain Python would have ended on, though the script went on as at a prompt."""
    errors = (each.raised for each in result.statements if each.raised and each.raised.type != "exited")
    return next(errors, None) or ending_of(result, recipe)


def ending_of(result: Result, recipe: Recipe) -> Raised | None:
    if result.status == "timeout":
        return Raised(type="timeout", message=result.reason or "")
    if result.status == "signalled":
        return Raised(type=str(result.signal), message="")
    if result.exit_code or _worker_died(result, recipe):
        return result.raised or _raised_in_output(result) or Raised(type=f"exit {result.exit_code}", message="")
    return None


def _worker_died(result: Result, recipe: Recipe) -> bool:
    """A thread's or child's exception leaves the exit status at 0. A script with a check of its own decides alone."""
    return bool(recipe.script and DEAD_WORKER.search(result.stderr) and not code.can_fail(recipe.script))


def _raised_in_output(result: Result) -> Raised | None:
    """A command has no harness around it, but may well run Python."""
    found = hints.read_exception(result.stderr) if "Traceback (most recent" in result.stderr else None
    frames = re.findall(r'^  File "([^"]+)"', result.stderr, re.MULTILINE)
    inside = bool(frames) and ("site-packages/" in frames[-1] or (len(frames) > 1 and frames[-1] != frames[0]))
    return Raised(type=found[0], message=found[1], inside_package=inside) if found else None


def is_exception(error: Raised) -> bool:
    return not re.fullmatch(r"SIG[A-Z\d]+|timeout|exit -?\d+", error.type)


def is_script_error(error: Raised) -> bool:
    """The kind that a script which is incomplete, or written for another version, dies of."""
    return error.type in SCRIPT_ERRORS or bool(MISSING_MODULE_ATTRIBUTE.search(error.message))


def is_slip(error: Raised) -> bool:
    """A reporter's typo, or a file of theirs. Its traceback gets pasted too."""
    return error.type in ("NameError", "SyntaxError", "FileNotFoundError") and not error.inside_package


def is_own_check(error: Raised) -> bool:
    return error.type in OWN_CHECKS and not error.inside_package


def same_error(one: Raised, other: Raised) -> bool:
    """A check's message is the script's own, and often all numbers, so it does not count."""
    checks = one.type in OWN_CHECKS and one.line and one.inside_package == other.inside_package
    return one.type == other.type and bool(checks or similar(one.message, other.message))


def closest_claim(raised: Raised, errors: Sequence[Error]) -> tuple[float, Error | None]:
    """The claim that this exception bears out, and how nearly. One with no message is borne out by its type."""
    own = gist(raised.message)

    def closeness(error: Error) -> float:
        said = normalise(error.message)
        return difflib.SequenceMatcher(None, said.split(), own.split()).ratio() if said else 0

    same_type = [error for error in errors if error.type == raised.type]
    worded = [error for error in same_type if error.message]
    fitting = [error for error in worded if similar(error.message, raised.message) or normalise(error.message) in own]
    best = max(fitting if worded else same_type, key=closeness, default=None)
    return (closeness(best), best) if best else (0, None)


def reported_as(raised: Raised, claims: Claims) -> tuple[float, Error | None]:
    """The closest of the errors that are said to happen. A script that catches one may print only its message."""
    closeness, claim = closest_claim(raised, claims.named("actual"))
    message = raised.message.strip().partition("\n")[0]
    outputs = (quote.text for quote in claims.quotes if quote.exact and quote.role != "expected")
    if not claim and len(message.split()) >= TELLING_WORDS and any(message in text for text in outputs):
        return 1, Error(type=raised.type, message=message)
    return closeness, claim


def described(error: Raised) -> Reason:
    first, *rest = error.message.strip().split("\n")
    summary = " ".join([first, *rest[: first.endswith("raised:")]])[:200]  # a wrapper's says nothing by itself
    if error.type in HANGS:
        return quoted(summary) or reason("hangs")
    if error.type.startswith("exit "):
        return reason("exit_status", status=int(error.type.removeprefix("exit ")))
    if not is_exception(error):
        return reason("signal", name=error.type)
    if summary:
        return reason("raised", type=error.type, message=summary)
    return reason("raised_at", type=error.type, line=error.line) if error.line else reason("quoted", text=error.type)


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
