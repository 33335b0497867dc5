"""Parses other people's text in a process of its own, which a deadline and a memory limit can end."""

import contextlib
import pickle
import resource
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import psutil

from bot.recipe.errors import BadInput

P = ParamSpec("P")
T = TypeVar("T")

CPU_SECONDS = 2  # for up to a comment's size, and in proportion beyond it
COMMENT_BYTES = 65_536
MAX_CPU_SECONDS = 10
WALL_SECONDS = 60
MEMORY_BYTES = 140 * 1000**2  # beyond what the idle process takes
TOO_COSTLY = "The text takes too much time or memory to read. Give the script alone, in a fenced `python` block."

_idle: list[subprocess.Popen[bytes]] = []


def bounded(function: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """`function` must be importable, and its module light: the process keeps all that it imports."""
    request = pickle.dumps((function, arguments, options))
    try:
        process = _idle.pop()
    except IndexError:
        process = _start()
    if process.poll() is not None:
        process = _start()
    assert process.stdin and process.stdout
    try:
        pickle.dump(request, process.stdin)
        process.stdin.flush()
        value, error = pickle.load(process.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        with contextlib.suppress(OSError):
            process.communicate()
        if -process.wait() in (signal.SIGPROF, signal.SIGALRM, signal.SIGABRT, signal.SIGSEGV):
            raise BadInput(TOO_COSTLY) from None
        raise ChildProcessError(f"the parser ended with status {process.returncode}") from None
    _idle.append(process)
    if error:
        raise error
    result: T = value
    return result


def _start() -> subprocess.Popen[bytes]:
    """It ends when its input does, so it never outlives us."""
    argv = [sys.executable, "-m", __name__]
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)


def _answer(request: bytes) -> tuple[Any, Exception | None]:
    function, arguments, options = pickle.loads(request)
    # With no handler these signals end the process even inside a regular expression's loop.
    signal.setitimer(signal.ITIMER_PROF, min(MAX_CPU_SECONDS, CPU_SECONDS * max(1, len(request) / COMMENT_BYTES)))
    signal.alarm(WALL_SECONDS)
    try:
        return function(*arguments, **options), None
    except BadInput as error:
        return None, error.with_traceback(None)
    except (MemoryError, RecursionError):
        return None, BadInput(TOO_COSTLY)
    except Exception:
        return None, ChildProcessError(traceback.format_exc())
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.alarm(0)


def _serve() -> None:
    import bot.github.texts  # noqa: F401  # so that it counts as idle memory

    limit = psutil.Process().memory_info().vms + MEMORY_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(_answer(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
