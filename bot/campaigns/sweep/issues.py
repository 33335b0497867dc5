"""A repository's issues, as a sweep's items."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception

from bot.campaigns.sweep.sources import Item
from bot.github.client import GitHubError, backoff
from bot.github.issues import Issues, explain
from bot.model.task import Task

ATTEMPTS = 4  # after a fault; a rate limit is waited out however long it lasts
T = TypeVar("T")


def issues_of(
    issues: Issues,
    overrides: Mapping[str, Any],
    state: str,
    labels: Sequence[str],
    limit: int | None,
    on_wait: Callable[[float], None],
) -> list[Item]:
    """The newest first. All are listed at once: pages shift as issues open and close."""

    def read(issue: Mapping[str, Any]) -> Task:
        return patiently(lambda: issues.task(issue, overrides)[0], on_wait)

    settings = issues.settings.model_dump_json()
    found: dict[int, Item] = {}
    address: str | None = issues.first_page(state, labels)
    while address and not (limit and len(found) >= limit):
        page, address = patiently(partial(issues.page, address), on_wait)
        for issue in page:
            stamp = hashlib.sha256(f"{settings}{sorted(issue.items())}".encode(errors="replace")).hexdigest()
            item = Item(issue["number"], stamp, partial(read, issue), issue["title"] or "", issue["html_url"])
            found[issue["number"]] = item
    return list(found.values())[:limit]


def patiently(call: Callable[[], T], on_wait: Callable[[float], None]) -> T:
    def error_of(state: RetryCallState) -> GitHubError:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, GitHubError)
        return error

    retrying = Retrying(
        retry=retry_if_exception(lambda e: isinstance(e, GitHubError) and e.wait is not None and e.status != 401),
        stop=lambda state: not error_of(state).wait and state.attempt_number >= ATTEMPTS,
        wait=lambda state: error_of(state).wait or backoff(error_of(state), state.attempt_number - 1),
        before_sleep=lambda state: on_wait(state.upcoming_sleep),
        reraise=True,
    )
    try:
        return retrying(call)
    except GitHubError as error:
        raise explain(error, "list of issues, or one of its threads") from None
