"""Shared and exclusive file locks. The kernel frees them when their holder is killed."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from runners.activity import Activity


@contextmanager
def try_lock(path: Path, *, shared: bool = False) -> Iterator[bool]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            held = True
        except BlockingIOError:
            held = False
        yield held


@contextmanager
def lock(
    path: Path, activity: Activity | None = None, *, shared: bool = False, meanwhile: Callable[[], None] | None = None
) -> Iterator[None]:
    activity = activity or Activity()
    while True:
        with try_lock(path, shared=shared) as held:
            if held:
                yield
                return
        activity.cancelled.wait(0.01)
        activity.check()
        if meanwhile:
            meanwhile()


@contextmanager
def fair_lock(path: Path, activity: Activity, *, shared: bool) -> Iterator[None]:
    """Like `lock`, but a stream of shared holders cannot keep an exclusive one out."""
    with ExitStack() as held:
        with lock(path.with_suffix(".turn"), activity):
            held.enter_context(lock(path, activity, shared=shared))
        yield
