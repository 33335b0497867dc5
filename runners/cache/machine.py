"""Probes share a machine, but one that measures time has it alone. A source build steps aside for it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from runners.activity import Activity
from runners.cache.locks import fair_lock, lock, try_lock


@contextmanager
def machine(home: Path, activity: Activity, *, alone: bool = False) -> Iterator[None]:
    path, wanted = home / "locks" / "machine", home / "locks" / "machine-wanted"
    if alone:
        with lock(wanted, activity, shared=True), fair_lock(path, activity, shared=False):
            yield
        return
    with ExitStack() as share:

        def step_aside(paused: AbstractContextManager[None]) -> None:
            with try_lock(wanted) as unwanted:
                if unwanted:
                    return
            with paused:
                share.close()
                share.enter_context(fair_lock(path, activity, shared=True))

        share.enter_context(fair_lock(path, activity, shared=True))
        before, activity.step_aside = activity.step_aside, step_aside
        try:
            yield
        finally:
            activity.step_aside = before
