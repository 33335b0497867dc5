"""The service tries GitHub again for hours. A job does so for minutes, and then fails where people can see it."""

import time
from collections.abc import Callable

from tenacity import RetryCallState, retry, retry_if_exception, stop_before_delay

from bot.actions.memory import RememberingPublisher
from bot.github.client import GitHubError, backoff
from bot.github.context import GitHubContext

PATIENCE_SECONDS = 300
IDLE_SECONDS = 0.2


def _pause(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, GitHubError)
    return backoff(error, state.attempt_number - 1)


patiently = retry(
    retry=retry_if_exception(lambda error: isinstance(error, GitHubError) and error.wait is not None),
    wait=_pause,
    stop=stop_before_delay(PATIENCE_SECONDS),
    reraise=True,
)


def work_off(work: Callable[[], bool], waiting: Callable[[], int]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while waiting():
        if time.monotonic() > deadline:
            raise GitHubError(f"GitHub has not answered as it should for {PATIENCE_SECONDS} s; see above.")
        if not work():
            time.sleep(IDLE_SECONDS)


def publish(context: GitHubContext) -> None:
    publisher = RememberingPublisher(context)
    work_off(publisher.work, context.posts.waiting)
    for refusal in publisher.refusals:
        raise GitHubError(f"{refusal}. Check this job's `permissions`.")
