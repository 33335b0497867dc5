"""One request over HTTP. Its limits hold, and it can be cancelled, whatever the server does."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import requests

from runners.activity import Activity

Failed = requests.RequestException


class TooLarge(Failed):
    pass


def fetch(
    url: str,
    max_bytes: int,
    *,
    write: Callable[[bytes], None] | None = None,
    deadline: float = math.inf,
    activity: Activity | None = None,
    **options: Any,
) -> tuple[requests.Response, bytes]:
    """The body is returned, or else given to `write`; an error's is not read. `options` are those of requests."""
    options = {"method": "GET", "timeout": 60, "stream": True, **options}
    answer, body = Future[requests.Response](), bytearray()

    def check() -> None:
        if activity:
            activity.check()
        if time.monotonic() >= deadline:
            raise requests.Timeout

    def request() -> None:
        try:
            with requests.request(url=url, **options) as response:
                size = 0
                for chunk in response.iter_content(1 << 16) if response.ok else ():
                    check()
                    if (size := size + len(chunk)) > max_bytes:
                        raise TooLarge
                    (write or body.extend)(chunk)
            answer.set_result(response)
        except Exception as error:
            answer.set_exception(error)

    check()
    # A thread can be left behind: a time-out bounds only each read, and a server can answer byte by byte.
    threading.Thread(target=request, daemon=True).start()
    while not wait([answer], 0.1).done:
        check()
    return answer.result(), bytes(body)
