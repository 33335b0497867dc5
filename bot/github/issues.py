"""Reads a repository's issues for the command line. Nothing here writes to GitHub."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from packaging.utils import InvalidName, canonicalize_name
from requests.utils import parse_header_links

from bot.github.client import GitHubError
from bot.github.context import GitHubContext, repository_of
from bot.github.reports import read_report
from bot.model.task import Issue, Task
from bot.recipe.errors import BadInput, Unreachable
from bot.store.posts import Post, Repository

NAME = r"(?P<name>[A-Za-z0-9][\w-]*/[\w.-]+?)"
SITE = r"(?:https?://(?P<host>[^/\s]+)/|(?:www\.)?github\.com/)"
ISSUE = re.compile(rf"<?(?:{SITE}|(?=[^#]*#\d+$)){NAME}(?:/issues/|/pull/|#)(?P<number>\d{{1,9}})(?:[/?#].*)?>?", re.I)
REPOSITORY = re.compile(rf"{SITE}?{NAME}(?:\.git)?(?:/issues)?/?", re.IGNORECASE)
KEPT_FIELDS = ("number", "title", "body", "comments", "created_at", "updated_at", "html_url")
EVER = "9999-12-31T00:00:00Z"  # no command fixes a moment, so all that is there now counts


@contextmanager
def explaining(what: str) -> Iterator[None]:
    """Turns GitHub's errors into words for the person who asked for `what`."""
    try:
        yield
    except GitHubError as error:
        raise _explain(error, what) from None


def _explain(error: GitHubError, what: str) -> Unreachable:
    if error.status in (404, 410):
        return Unreachable(f"GitHub has no {what}. If it is private, set REPROBOT_GITHUB_TOKEN.")
    if error.status == 401:
        return Unreachable("GitHub refuses the credentials. Check REPROBOT_GITHUB_TOKEN, or unset it.")
    if error.wait:
        return Unreachable(
            f"GitHub's rate limit lasts {error.wait / 60:.0f} more minutes. REPROBOT_GITHUB_TOKEN raises it."
        )
    return Unreachable(f"The {what} cannot be read: {error}.")


class Issues:
    def __init__(self, context: GitHubContext, address: re.Match[str]) -> None:
        host = (address["host"] or "github.com").lower().removeprefix("www.")
        if host != "github.com" and context.config.github_api_url == "https://api.github.com":
            raise BadInput(f"`{host}` is not github.com. For GitHub Enterprise, set REPROBOT_GITHUB_API_URL.")
        name, installation = address["name"], None
        if context.client.is_app:
            with context.client.app() as app:
                installation = app.get_repo_installation(*name.split("/")).id
        self.context, self.repository = context, Repository(name=name, installation=installation)
        self.repository = repository_of({"installation": {"id": installation}}, self._get("")[1])
        settings = context.settings(self.repository)
        package = settings.package or self._declared_name()
        self.settings = settings.model_copy(update={"package": package}) if package else settings

    def one(self, number: int) -> dict[str, Any]:
        issue = self._get(f"/issues/{number}")[1]
        if "pull_request" in issue:
            raise BadInput(f"Number {number} is a pull request. `reprobot check` runs recipes on a change.")
        return _kept(issue)

    def first_page(self, state: str, labels: Sequence[str]) -> str:
        return "/issues?" + urlencode(
            {"state": state, "per_page": 100, **({"labels": ",".join(labels)} if labels else {})}
        )

    def page(self, address: str) -> tuple[list[dict[str, Any]], str | None]:
        """With the next page's address. PyGithub's own list asks again about each, to tell if it is a pull request."""
        headers, listed = self._get(address)
        links = {link.get("rel"): link["url"] for link in parse_header_links(headers.get("link", ""))}
        return [_kept(issue) for issue in listed if "pull_request" not in issue], links.get("next")

    def task(
        self, issue: Mapping[str, Any], overrides: Mapping[str, Any], mode: str = "run"
    ) -> tuple[Task, str | None]:
        """With what was read, or left out, beyond the issue's own text."""
        context, repository, number = self.context, self.repository, issue["number"]
        draft, account = read_report(context, Post(key="", repository=repository, kind="silent", stamp=EVER), issue)
        draft = context.for_drafter(repository, self.settings, replace(draft, fields={**draft.fields, **overrides}))
        recipe = context.recipe(repository, self.settings, draft, opened=issue.get("created_at"))
        about = Issue(repository=repository.name, number=number)
        return context.task(repository, recipe, mode, name=f"{repository.name}#{number}", issue=about), account

    def credentials(self, scope: str) -> dict[str, str]:
        return self.context.client.git_environment(self.repository) if self.repository.private else {}

    def _get(self, address: str) -> tuple[Mapping[str, Any], Any]:
        with self.context.client.repo(self.repository) as repo:
            return repo.requester.requestJsonAndCheck("GET", address if "://" in address else f"{repo.url}{address}")

    def _declared_name(self) -> str | None:
        """The distribution that the repository's own files name."""
        for path in ("pyproject.toml", "setup.cfg", "setup.py"):
            with suppress(BadInput, tomllib.TOMLDecodeError, InvalidName, AttributeError, TypeError):
                if isinstance(text := self.context.file(self.repository, path), str) and (name := _name_in(path, text)):
                    return canonicalize_name(name, validate=True)
        return None


def _name_in(path: str, text: str) -> str | None:
    if path == "pyproject.toml":
        tables = tomllib.loads(text)
        name: str | None = (tables.get("project") or tables.get("tool", {}).get("poetry") or {}).get("name")
        return name
    in_setup = r"""\bsetup\(\s*+name ?= ?["']([\w.-]+)["']"""
    found = re.search(in_setup if path == "setup.py" else r"(?m)^name ?[=:] ?([\w.-]+)$", text)
    return found[1] if found else None


def _kept(issue: Mapping[str, Any]) -> dict[str, Any]:
    return {**{name: issue.get(name) for name in KEPT_FIELDS}, "user": {"login": (issue["user"] or {}).get("login")}}
