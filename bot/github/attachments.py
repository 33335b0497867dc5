"""Fetches the scripts and notebooks that a report links to, from GitHub's own hosts and no other.

No credentials are sent, so that a link cannot make the bot read out what only the bot may see.
"""

import io
import json
import posixpath
import re
import time
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import requests

from bot.store.text import well_formed
from runners.fetch.web import Failed, TooLarge, fetch

TEXT_SUFFIXES = (".py", ".ipynb", ".md", ".txt")
MAX_LINKS = 5
MAX_FILES = 8
MAX_TEXT_BYTES = 250_000
MAX_BYTES = 4 * 1000**2  # of a notebook, a zip, and all files together
MAX_REDIRECTS = 3
SECONDS = 30  # for all links together
CAUSES: dict[type[Exception], str] = {TooLarge: "it is too large", requests.Timeout: "it took too long"}

NAME = r"""[^\s/?#()<>\[\]"'`]{1,200}"""
COLAB = r"https://colab\.research\.google\.com"
GIST = (
    rf"(?:https://gist\.github(?:usercontent)?\.com|{COLAB}/gist)/(?:[\w-]{{1,40}}/)?(?P<gist>[0-9a-f]{{20,32}})\b"
    r"(?:(?:/raw)?/(?P<revision>[0-9a-f]{40})\b)?"
)
NOTEBOOK = (
    rf"{COLAB}/github/(?P<repository>[\w-]{{1,40}}/[\w.-]{{1,100}})/blob/(?P<ref>[\w.-]{{1,100}})/"
    rf"(?P<path>(?:{NAME}/){{0,20}}{NAME}\.ipynb)"
)


class _LeftOut(Exception):
    pass


@dataclass
class Linked:
    files: dict[str, str] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)  # the addresses that were read, a gist's with its revision
    left_out: dict[str, str] = field(default_factory=dict)  # why, by address or name


def fetch_linked(
    texts: Iterable[str], api: str, web: str = "https://github.com", approved: str | None = None
) -> Linked:
    """`approved` is the time, as GitHub writes it, from which on no change may count."""
    attachment = (
        rf"{re.escape(web)}/(?:user-attachments|[\w-]{{1,40}}/[\w.-]{{1,100}})/files/\d{{1,20}}/(?P<name>{NAME})"
    )
    pattern = re.compile(
        rf"{GIST}|{NOTEBOOK}|{attachment}(?i:(?<=\.py)|(?<=\.ipynb)|(?<=\.md)|(?<=\.txt)|(?<=\.zip))(?!\.?\w)"
    )
    links = list({found[0]: found for text in texts for found in pattern.finditer(text)}.values())
    fetcher = _Fetcher(api, web, approved)
    for link in links[:MAX_LINKS]:
        try:
            fetcher.follow(link)
        except _LeftOut as why:
            fetcher.linked.left_out[link[0]] = str(why)
        except (Failed, ValueError, KeyError, IndexError, TypeError) as error:
            fetcher.linked.left_out[link[0]] = CAUSES.get(type(error), "it could not be fetched")
    for link in links[MAX_LINKS:][:1]:
        fetcher.linked.left_out[link[0]] = f"only {MAX_LINKS} links are followed"
    return fetcher.linked


class _Fetcher:
    def __init__(self, api: str, web: str, approved: str | None) -> None:
        self.api, self.web, self.approved = api, web, approved
        self.deadline = time.monotonic() + SECONDS
        self.linked = Linked()

    def follow(self, link: re.Match[str]) -> None:
        source = link[0]
        if link["gist"]:
            source = self._gist(link["gist"], link["revision"])
        elif link["repository"]:
            self._notebook(link["repository"], link["ref"], link["path"])
        elif link["name"].lower().endswith(".zip"):
            self._unzip(self._get(source))
        else:  # an attachment never changes
            self._keep(unquote(link["name"]), self._get(source))
        self.linked.sources.append(source)

    def _gist(self, gist_id: str, revision: str | None) -> str:
        gist = self._json("/".join(filter(None, ["/gists", gist_id, revision])))
        if not revision:  # a revision's own date is whatever its author says; this one is GitHub's
            self._check_unchanged(gist["updated_at"])
        for name, file in [each for each in gist["files"].items() if _is_text(each[0])][:MAX_FILES]:
            self._keep(name, self._get(file["raw_url"]) if file.get("truncated") else file["content"].encode())
        return f"https://gist.github.com/{gist_id}/{revision or gist['history'][0]['version']}"

    def _notebook(self, repository: str, ref: str, path: str) -> None:
        content = self._get(f"{self.api}/repos/{repository}/contents/{path}?ref={ref}", "application/vnd.github.raw")
        if self.approved and not re.fullmatch(r"[0-9a-f]{40}", ref):  # asked afterwards, so no push can come between
            self._check_unchanged(self._json(f"/repos/{repository}")["pushed_at"])
        self._keep(unquote(posixpath.basename(path)), content)

    def _unzip(self, packed: bytes) -> None:
        try:
            with zipfile.ZipFile(io.BytesIO(packed)) as archive:
                entries = [each for each in archive.infolist() if _is_text(each.filename)]
                if len(entries) > MAX_FILES:
                    raise _LeftOut(f"it holds more than {MAX_FILES} files")
                # The other methods unpack all at once, whatever is asked for.
                if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in entries):
                    raise _LeftOut("it is packed in an unusual way")
                for entry in entries:
                    self._keep(entry.filename, archive.open(entry).read(MAX_BYTES + 1))
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
            raise _LeftOut("it cannot be unpacked") from None

    def _check_unchanged(self, changed: str) -> None:
        if self.approved and changed >= self.approved:
            raise _LeftOut("it was changed after the command")

    def _keep(self, name: str, content: bytes) -> None:
        name, files = name[-100:], self.linked.files
        room = MAX_BYTES - sum(map(len, files.values()))
        if len(content) > min(room, MAX_BYTES if name.lower().endswith(".ipynb") else MAX_TEXT_BYTES):
            self.linked.left_out[name] = "it is too large"
        elif len(files) >= MAX_FILES:
            self.linked.left_out[name] = f"only {MAX_FILES} files are read"
        else:
            try:
                files[name] = content.decode("utf-8-sig")
            except UnicodeDecodeError:
                self.linked.left_out[name] = "it is not UTF-8 text"

    def _json(self, path: str) -> Any:
        return well_formed(json.loads(self._get(f"{self.api}{path}", "application/vnd.github+json")))

    def _get(self, address: str, accept: str = "*/*") -> bytes:
        # With no `auth` of its own, requests would look in ~/.netrc.
        options: dict[str, Any] = {"headers": {"Accept": accept}, "auth": lambda same: same, "allow_redirects": False}
        for _ in range(MAX_REDIRECTS + 1):
            if not self._is_githubs(address):
                raise _LeftOut("it leads away from GitHub")
            response, content = fetch(address, MAX_BYTES, deadline=self.deadline, **options)
            if not response.ok:
                raise _LeftOut(f"GitHub answered {response.status_code}")
            if not response.is_redirect:
                return content
            address = urljoin(address, response.headers["Location"])
        raise _LeftOut("it could not be fetched")

    def _is_githubs(self, address: str) -> bool:
        parts = urlsplit(address)
        serves_files = parts.scheme == "https" and re.fullmatch(r"[\w-]+\.githubusercontent\.com", parts.netloc)
        return bool(serves_files) or address.startswith((f"{self.api}/", f"{self.web}/"))


def _is_text(name: str) -> bool:
    """Archives from macOS hold a `._` twin of each file."""
    return name.lower().endswith(TEXT_SUFFIXES) and not posixpath.basename(name).startswith(".")
