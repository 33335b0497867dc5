"""Requests to GitHub through PyGithub, with its retries off: they repeat POSTs, which doubles comments."""

import base64
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any
from urllib.parse import quote

import requests
from github import Auth, Github, GithubException, GithubIntegration
from github.Repository import Repository as Repo
from jwt.algorithms import RSAAlgorithm

from bot.config import Config
from bot.store.posts import Repository
from bot.store.text import well_formed

TOKEN_LIFE_SECONDS = 50 * 60  # of the hour that an installation's token lasts
DEFAULT_RATE_LIMIT_WAIT = 60


class GitHubError(Exception):
    """`wait` is None where trying again cannot help."""

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.wait = wait


class Paused(GitHubError):
    """Nothing was sent, so it is no failed attempt: a long queue behind a rate limit must not run out of them."""


@cache
def _parsed_key(pem: str) -> Any:
    """Checking a key takes far longer than signing with it."""
    return RSAAlgorithm(RSAAlgorithm.SHA256).prepare_key(pem)


class Client:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.is_app = bool(config.github_app_id)
        self._tokens: dict[int | None, tuple[str, float]] = {}
        self._paused_until: dict[int | None, float] = {}
        self._local = threading.local()  # PyGithub's connections cannot be shared between threads
        self._options: dict[str, Any] = {
            "base_url": config.github_api_url,
            "timeout": config.github_timeout,
            "per_page": 100,
            "lazy": True,  # an object is fetched only when one of its fields is read
            "retry": None,
            "seconds_between_requests": None,
            "seconds_between_writes": None,
        }

    @contextmanager
    def repo(self, repository: Repository) -> Iterator[Repo]:
        """Use it, and the objects that it gives, only inside the block: that is where errors are understood."""
        installation = repository.installation if self.is_app else None
        if (wait := self._paused_until.get(installation, 0) - time.time()) > 0:
            raise Paused("waiting out a rate limit", wait=wait)
        try:
            with understanding_errors():
                yield self._github(self._token(repository)).get_repo(repository.name)
        except GitHubError as error:
            if error.status == 401:
                self._tokens.pop(repository.installation, None)
            elif error.status in (403, 429) and error.wait:
                self._paused_until[installation] = time.time() + error.wait
            raise

    @contextmanager
    def app(self) -> Iterator[GithubIntegration]:
        auth = Auth.AppAuth(str(self.config.github_app_id), lambda: _parsed_key(str(self.config.github_private_key)))
        with understanding_errors(), GithubIntegration(auth=auth, **self._options) as app:
            yield app

    def whoami(self) -> str:
        if self.is_app:
            with self.app() as app:
                return f"the App {app.get_app().slug}"
        with understanding_errors():
            return f"the user {self._github(str(self.config.github_token)).get_user().login}"

    @cached_property
    def login(self) -> str | None:
        """Of the user whose token it is. An App and a workflow's token have none."""
        try:
            with understanding_errors():
                return None if self.is_app else self._github(str(self.config.github_token)).get_user().login
        except GitHubError as error:
            if error.wait is None:
                return None
            raise

    def add_label(self, repository: Repository, number: int | None, label: str) -> None:
        """PyGithub's own method sends a bare list, which GitHub's schema does not allow."""
        with self.repo(repository) as repo:
            repo.requester.requestJsonAndCheck("POST", f"{repo.url}/issues/{number}/labels", input={"labels": [label]})

    def can_push(self, name: str) -> bool:
        """With a token: to this repository or, with no name, to any."""
        with understanding_errors():
            requester = self._github(str(self.config.github_token)).requester
            _, found = requester.requestJsonAndCheck("GET", f"/repos/{name}" if name else "/user/repos?per_page=100")
        return any(each.get("permissions", {}).get("push") for each in ([found] if name else found))

    def remove_label(self, repository: Repository, number: int | None, label: str) -> None:
        """PyGithub's own method leaves a `/` in the label unescaped."""
        with unless_missing(), self.repo(repository) as repo:
            repo.requester.requestJsonAndCheck("DELETE", f"{repo.url}/issues/{number}/labels/{quote(label, safe='')}")

    def git_environment(self, repository: Repository) -> dict[str, str]:
        """Lets git read one private repository, without the token reaching a command line or the disk."""
        basic = base64.b64encode(f"x-access-token:{self._token(repository)}".encode()).decode()
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{repository.clone_url}.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {basic}",
        }

    def _token(self, repository: Repository) -> str:
        """PyGithub's own methods ask for `permissions: {}`, which the `emulate` emulator reads as none at all."""
        if not self.is_app:
            return self.config.github_token or ""  # a public repository can be read with none
        token, expires = self._tokens.get(repository.installation, ("", 0.0))
        if time.time() >= expires:
            with self.app() as app:
                installation = repository.installation or app.get_repo_installation(*repository.name.split("/")).id
                address = f"/app/installations/{installation}/access_tokens"
                token = app.requester.requestJsonAndCheck("POST", address)[1]["token"]
            if repository.installation:
                self._tokens[installation] = (token, time.time() + TOKEN_LIFE_SECONDS)
        return token

    def _github(self, token: str) -> Github:
        if getattr(self._local, "token", None) != token:
            auth = Auth.Token(token) if token else None
            self._local.token, self._local.github = token, Github(auth=auth, **self._options)
            _follow_renames(self._local.github.requester)
            _mend_answers(self._local.github.requester)
        github: Github = self._local.github
        return github


def _follow_renames(requester: Any) -> None:
    """GitHub answers a write to an old name with 307, which PyGithub takes for success."""
    send = requester.requestJson

    def following(verb: str, url: str, *arguments: Any, **options: Any) -> Any:
        status, headers, body = answer = send(verb, url, *arguments, **options)
        if status == 307 and headers.get("location", "").startswith(f"{requester.base_url}/"):
            status, headers, body = answer = send(verb, headers["location"], *arguments, **options)
        if status == 307:
            raise GithubException(status, body, headers)
        return answer

    requester.requestJson = following


def _mend_answers(requester: Any) -> None:
    ask = requester.requestJsonAndCheck

    def mending(*arguments: Any, **options: Any) -> Any:
        headers, answer = ask(*arguments, **options)
        return headers, well_formed(answer)

    requester.requestJsonAndCheck = mending


@contextmanager
def unless_missing() -> Iterator[None]:
    """Leaves the block quietly where GitHub has no such thing."""
    try:
        yield
    except GitHubError as error:
        if error.status not in (404, 410):
            raise


@contextmanager
def understanding_errors() -> Iterator[None]:
    try:
        yield
    except GithubException as error:
        raise GitHubError(f"GitHub answered {error}"[:300], error.status, _wait(error)) from None
    except (requests.RequestException, ValueError) as error:
        raise GitHubError(f"GitHub gave no answer: {type(error).__name__}", wait=0) from None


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
