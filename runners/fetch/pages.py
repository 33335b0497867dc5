"""Reads an index's pages. A busy index is asked again, within one deadline."""

import json
import time
from collections.abc import Container
from typing import Any

import requests
from packaging.utils import canonicalize_name
from pypi_simple import ACCEPT_JSON_PREFERRED, ProjectPage, UnsupportedRepoVersionError

from runners.activity import Activity
from runners.errors import Unavailable
from runners.fetch.web import Failed, fetch

DEADLINE_SECONDS = 90.0  # for one page, with all its attempts
SILENCE_SECONDS = 30
MAX_PAUSE_SECONDS = 10.0  # whatever Retry-After says
ATTEMPTS = 5
MAX_PAGE_BYTES = 100 * 1000**2
HEADERS = {"Accept": ACCEPT_JSON_PREFERRED}
PASSING = (429, 500, 502, 503, 504)


def project_page(index: str, package: str, activity: Activity, absent: Container[int] = (404,)) -> ProjectPage | None:
    """None where the index has no such package, which it says by one of the statuses `absent`."""
    response, body = get(f"{index.rstrip('/')}/{canonicalize_name(package)}/", activity, index)
    if response.status_code in absent:
        return None
    try:
        response.raise_for_status()
        if "json" in response.headers.get("Content-Type", ""):
            return ProjectPage.from_json_data(json.loads(body), response.url)
        return ProjectPage.from_html(package, body, response.url)
    except (requests.HTTPError, UnsupportedRepoVersionError, ValueError) as error:
        raise Unavailable(f"{index} cannot be reached ({type(error).__name__})") from None


def get(url: str, activity: Activity, shown: str, method: str = "GET") -> tuple[requests.Response, bytes]:
    deadline = time.monotonic() + DEADLINE_SECONDS
    options: dict[str, Any] = {"method": method, "headers": HEADERS, "timeout": SILENCE_SECONDS}
    unconnected, cause = 0, "no answer in time"
    for attempt in range(ATTEMPTS):
        pause = 0.3 * (2**attempt - 1)
        try:
            response, body = fetch(url, MAX_PAGE_BYTES, deadline=deadline, activity=activity, **options)
        except Failed as error:
            cause = type(error).__name__
            unconnected += 1
        else:
            if response.status_code not in PASSING:
                return response, body
            cause, asked = f"HTTP {response.status_code}", response.headers.get("Retry-After", "")
            pause = min(float(asked), MAX_PAUSE_SECONDS) if asked.isdecimal() else pause
        if unconnected > 1 or attempt == ATTEMPTS - 1 or time.monotonic() + pause >= deadline:
            break
        activity.cancelled.wait(pause)
        activity.check()
    raise Unavailable(f"{shown} cannot be reached ({cause})", transient=True)
