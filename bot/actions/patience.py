"""The service tries GitHub again for hours. A job does so for minutes, and then fails where people can see it."""

import time
from collections.abc import Callable

from tenacity import stop_before_delay

from bot.actions.memory import RememberingPublisher
from bot.github.client import GitHubError
from bot.github.context import GitHubContext
from bot.github.patience import patience

PATIENCE_SECONDS = 300
IDLE_SECONDS = 0.2

patiently = patience(stop_before_delay(PATIENCE_SECONDS)).wraps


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
