"""The runners that a coordinator has: threads of its own, or workers behind Redis."""

from collections.abc import Callable
from typing import Protocol

from runners.contract import Heartbeat, Probe, Result

Deliver = Callable[[Result], None]


class Fleet(Protocol):
    def start(self, deliver: Deliver) -> None:
        """`deliver` may be called from any thread, and more than once for a probe."""

    def heartbeats(self) -> list[Heartbeat]:
        """Of the runners that are alive."""

    def submit(self, probe: Probe, runner: str) -> None:
        """A probe that gets lost on the way is the lease's business."""

    def cancel(self, probe_id: str) -> None: ...

    def release(self, run_id: str) -> None:
        """The run has ended, so its warm processes can."""

    def close(self) -> None: ...
