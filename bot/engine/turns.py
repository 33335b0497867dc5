"""Whose turn it is on a device: each repository's in rotation, and within a sweep, whatever saves an install."""

import time
from collections import OrderedDict
from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Shelf:
    """What the runners hold."""

    installed: Sequence[str] = ()  # builds, the least recently used first
    installing: Collection[str] = ()
    crowded: bool = False  # a runner has had to evict a build to make room


@dataclass(frozen=True)
class Turn:
    run_id: str
    waited: float
    build: str | None = None  # None: the run's own first choice


@dataclass
class _Waiting:
    created: float
    builds: Sequence[str]
    since: float


class FairQueue:
    """Runs that want a device, served round robin by scope so that no repository starves another.

    A sweep is a scope of its own, so it starves no command either.
    """

    def __init__(self) -> None:
        self._scopes: OrderedDict[tuple[str, bool], dict[str, _Waiting]] = OrderedDict()

    def __len__(self) -> int:
        return sum(map(len, self._scopes.values()))

    def join(self, scope: str, run_id: str, *, created: float = 0, builds: Sequence[str] = ()) -> None:
        """A sweep's run names the `builds` that it could use."""
        runs = self._scopes.setdefault((scope, bool(builds)), {})
        runs.setdefault(run_id, _Waiting(created, builds, time.monotonic())).builds = builds

    def next(self, shelf: Shelf | None = None) -> Turn | None:
        """The run must join again for another turn."""
        if not self._scopes:
            return None
        (scope, swept), runs = self._scopes.popitem(last=False)
        run_id, build = _cheapest(runs, shelf or Shelf()) if swept else (next(iter(runs)), None)
        waited = time.monotonic() - runs.pop(run_id).since
        if runs:
            self._scopes[scope, swept] = runs
        return Turn(run_id, waited, build)


def _cheapest(runs: dict[str, _Waiting], shelf: Shelf) -> tuple[str, str]:
    """While the cache has room the oldest run goes first, which brings verdicts soonest.

    Once it has none, a build serves every run that wants it before another is installed.
    """
    wants = [
        (run_id, build) for run_id in sorted(runs, key=lambda each: runs[each].created) for build in runs[run_id].builds
    ]
    if not shelf.crowded:  # a second probe would only wait for the first one's install
        return next((want for want in wants if want[1] not in shelf.installing), wants[0])
    recency = {build: at for at, build in enumerate(shelf.installed)}
    return max(wants, key=lambda want: recency.get(want[1], -1))
