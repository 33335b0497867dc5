"""Requests to GitHub through PyGithub, with its retries off: they repeat POSTs, which doubles comments."""

import base64
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

import requests
from github import Auth, Github, GithubException

from bot.config import Config
from bot.store.posts import Repository

TOKEN_LIFE_SECONDS = 50 * 60  # of the hour that an installation's token lasts
DEFAULT_RATE_LIMIT_WAIT = 60
PAGE_SIZE = 100
MAX_PAGES = 100


class GitHubError(Exception):
    """`wait` is None where trying again cannot help."""

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.wait = wait


class Paused(GitHubError):
    """Nothing was sent, so it is no failed attempt: a long queue behind a rate limit must not run out of them."""


class Client:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.is_app = bool(config.app_id)
        self._tokens: dict[int | None, tuple[str, float]] = {}
        self._paused_until: dict[int | None, float] = {}
        self._local = threading.local()  # PyGithub's connections cannot be shared between threads

    def call(self, repository: Repository, verb: str, path: str, body: Any = None, **query: Any) -> Any:
        """`path` is below the repository's address."""
        installation = repository.installation if self.is_app else None
        if (wait := self._paused_until.get(installation, 0) - time.time()) > 0:
            raise Paused("waiting out a rate limit", wait=wait)
        try:
            return self._request(self._token(repository), verb, f"/repos/{repository.name}{path}", body, query)[1]
        except GitHubError as error:
            if error.status == 401:
                self._tokens.pop(repository.installation, None)
            elif error.status in (403, 429) and error.wait:
                self._paused_until[installation] = time.time() + error.wait
            raise

    def find(self, repository: Repository, path: str) -> Any:
        """None where there is no such thing."""
        try:
            return self.call(repository, "GET", path)
        except GitHubError as error:
            if error.status in (404, 410):
                return None
            raise

    def pages(self, repository: Repository, path: str, inside: str | None = None, **query: Any) -> Iterator[Any]:
        for page in range(1, MAX_PAGES + 1):
            answer = self.call(repository, "GET", path, per_page=PAGE_SIZE, page=page, **query)
            items = answer[inside] if inside else answer
            yield from items
            if len(items) < PAGE_SIZE:
                return

    def as_app(self, verb: str, path: str, **query: Any) -> tuple[Mapping[str, Any], Any]:
        """The answer's headers and body."""
        return self._request(None, verb, path, None, query)

    def whoami(self) -> str:
        if self.is_app:
            return f"the App {self.as_app('GET', '/app')[1].get('slug')}"
        return f"the user {self._request(self.config.token, 'GET', '/user', None, {})[1].get('login')}"

    def git_environment(self, repository: Repository) -> dict[str, str]:
        """Lets git read one private repository, without the token reaching a command line or the disk."""
        basic = base64.b64encode(f"x-access-token:{self._token(repository)}".encode()).decode()
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{repository.clone_url}.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {basic}",
        }

    def _token(self, repository: Repository) -> str:
        if not self.is_app:
            return str(self.config.token)
        token, expires = self._tokens.get(repository.installation, ("", 0.0))
        if time.time() >= expires:
            installation = (
                repository.installation or self.as_app("GET", f"/repos/{repository.name}/installation")[1]["id"]
            )
            token = self.as_app("POST", f"/app/installations/{installation}/access_tokens")[1]["token"]
            if repository.installation:
                self._tokens[installation] = (token, time.time() + TOKEN_LIFE_SECONDS)
        return token

    def _request(
        self, token: str | None, verb: str, path: str, body: Any, query: dict[str, Any]
    ) -> tuple[Mapping[str, Any], Any]:
        if getattr(self._local, "token", "") != token:
            self._local.token = token
            self._local.github = Github(
                auth=Auth.Token(token)
                if token
                else Auth.AppAuth(str(self.config.app_id), str(self.config.private_key)),
                base_url=self.config.api_url,
                timeout=self.config.github_timeout,
                retry=None,
                seconds_between_requests=None,
                seconds_between_writes=None,
            )
        github: Github = self._local.github
        try:
            return github.requester.requestJsonAndCheck(verb, path, parameters=query or None, input=body)
        except GithubException as error:
            raise GitHubError(f"{verb} {path}: {error.status}", error.status, _wait(error)) from None
        except (requests.RequestException, ValueError) as error:
            raise GitHubError(f"{verb} {path}: {type(error).__name__}", wait=0) from None


def _wait(error: GithubException) -> float | None:
    headers = {name.lower(): value for name, value in (error.headers or {}).items()}
    if error.status in (403, 429):
        if str(headers.get("retry-after", "")).isdigit():
            return float(headers["retry-after"])
        if str(headers.get("x-ratelimit-remaining")) == "0" and "x-ratelimit-reset" in headers:
            return max(1.0, float(headers["x-ratelimit-reset"]) - time.time())
        if error.status == 429 or "rate limit" in str(error.data).lower():
            return DEFAULT_RATE_LIMIT_WAIT
    return 0 if error.status >= 500 or error.status == 401 else None


def backoff(error: GitHubError, failures: int) -> float:
    return max(error.wait or 0, min(300.0, 2.0**failures))
