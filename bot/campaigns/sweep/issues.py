"""A repository's issues, as a sweep's items."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from tenacity import RetryCallState

from bot.campaigns.sweep.sources import Item
from bot.github.issues import Issues, explaining
from bot.github.patience import last_error, patience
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

    def patiently(call: Callable[[], T]) -> T:
        with explaining("list of issues, or one of its threads"):
            return patience(_is_hopeless, on_wait)(call)

    def read(issue: Mapping[str, Any]) -> Task:
        return patiently(lambda: issues.task(issue, overrides)[0])

    settings = issues.settings.model_dump_json()
    found: dict[int, Item] = {}
    address: str | None = issues.first_page(state, labels)
    while address and not (limit and len(found) >= limit):
        page, address = patiently(partial(issues.page, address))
        for issue in page:
            stamp = hashlib.sha256(f"{settings}{sorted(issue.items())}".encode()).hexdigest()
            item = Item(issue["number"], stamp, partial(read, issue), issue["title"] or "", issue["html_url"])
            found[issue["number"]] = item
    return list(found.values())[:limit]


def _is_hopeless(state: RetryCallState) -> bool:
    error = last_error(state)
    return error.status == 401 or (not error.wait and state.attempt_number >= ATTEMPTS)
