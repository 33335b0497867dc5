"""Tries again after a fault that may pass."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_fixed

from runners.activity import Activity
from runners.errors import Cancelled, Unavailable

T = TypeVar("T")


def retried(call: Callable[[], T], *, attempts: int = 3, pause: float = 1, activity: Activity | None = None) -> T:
    """Raises the last attempt's error. Use it once on the way to a call, since nested attempts multiply."""
    retrying = Retrying(
        retry=retry_if_exception(_may_pass),
        stop=stop_after_attempt(attempts),
        wait=wait_fixed(pause),
        before=lambda _: activity.check() if activity else None,
        reraise=True,
    )
    return retrying(call)


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, Unavailable):
        return error.transient
    return isinstance(error, Exception) and not isinstance(error, Cancelled)
