"""One request over HTTP. Its limits hold, and it can be cancelled, whatever the server does."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any
from urllib.parse import urljoin

import requests

from runners.activity import Activity

MAX_CONFINED_REDIRECTS = 3

Failed = requests.RequestException


class TooLarge(Failed):
    pass


class LedAway(Failed):
    pass


@dataclass(frozen=True)
class Fetch:
    """Whatever goes wrong raises `Failed`. The body of an answer that is an error is not read."""

    url: str
    max_bytes: int
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    silence_seconds: float = 60
    deadline: float = math.inf  # by `time.monotonic`
    confined_to: Callable[[str], bool] | None = None  # for a stranger's link: the addresses that it may lead to
    activity: Activity = field(default_factory=Activity)

    def read(self) -> tuple[requests.Response, bytes]:
        body = BytesIO()
        return self.stream(body.write), body.getvalue()

    def stream(self, write: Callable[[bytes], object]) -> requests.Response:
        """In a thread, which can be left behind: a time-out bounds each read, and a server can answer byte by byte."""
        answer: Future[requests.Response] = Future()

        def work() -> None:
            try:
                answer.set_result(self._copy(write))
            except Exception as error:
                answer.set_exception(error)

        self._check()
        threading.Thread(target=work, daemon=True).start()
        while not wait([answer], 0.1).done:
            self._check()
        return answer.result()

    def _check(self) -> None:
        self.activity.check()
        if time.monotonic() >= self.deadline:
            raise requests.Timeout

    def _copy(self, write: Callable[[bytes], object]) -> requests.Response:
        size = 0
        with self._open() as response:
            for chunk in response.iter_content(1 << 16) if response.ok else ():
                self._check()
                size += len(chunk)
                if size > self.max_bytes:
                    raise TooLarge
                write(chunk)
        return response

    def _open(self) -> requests.Response:
        options: dict[str, Any] = {"headers": self.headers, "timeout": self.silence_seconds, "stream": True}
        if not self.confined_to:
            return requests.request(self.method, self.url, **options)
        url = self.url
        for _ in range(MAX_CONFINED_REDIRECTS + 1):
            self._check()
            if not self.confined_to(url):
                raise LedAway
            # No credentials go to a stranger's link. With no `auth` of its own, requests would look in ~/.netrc.
            response = requests.request(self.method, url, auth=lambda same: same, allow_redirects=False, **options)
            if not response.is_redirect:
                return response
            response.close()
            url = urljoin(url, response.headers["Location"])
        raise requests.TooManyRedirects
