"""Asks GitHub again, no sooner than it allows. For commands and jobs: the service keeps its retries in the store."""

from collections.abc import Callable

from tenacity import RetryCallState, Retrying, retry_if_exception

from bot.github.client import GitHubError, backoff


def patience(stop: Callable[[RetryCallState], bool], on_wait: Callable[[float], None] = lambda _: None) -> Retrying:
    return Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, GitHubError) and error.wait is not None),
        wait=lambda state: backoff(last_error(state), state.attempt_number - 1),
        stop=stop,
        before_sleep=lambda state: on_wait(state.upcoming_sleep),
        reraise=True,
    )


def last_error(state: RetryCallState) -> GitHubError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, GitHubError)
    return error
