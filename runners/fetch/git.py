"""Cached mirrors of repositories, and plain trees checked out of them."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin

from runners.activity import Activity
from runners.cache.entries import Cache, digest
from runners.cache.locks import lock
from runners.contract import COMMIT
from runners.errors import Unavailable
from runners.tools import run_tool

GIT_ENV = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh", "GIT_LFS_SKIP_SMUDGE": "1"}
# The operator's own configuration could name filters, which a stranger's .gitattributes would then run.
ISOLATED = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
UNTRUSTED = ".reprobot-untrusted"
ALL_REFS = (*(f"+refs/{kind}/*:refs/{kind}/*" for kind in ("heads", "tags", "remotes")), "+HEAD:refs/remote-head")
MANY_REFS = 3000  # branches and tags. PyTorch's come to gigabytes
IS_LARGE = "reprobot-large"
FIRST_DEEPENING, MAX_DEEPENING = 64, 16384  # commits


class TrackedFile(NamedTuple):
    mode: str
    blob: str

    @property
    def is_plain(self) -> bool:
        """Not a link or a submodule."""
        return self.mode.startswith("100")


class Mirror:
    def __init__(self, url: str, folder: Path, cache: Cache, activity: Activity, env: Mapping[str, str]) -> None:
        self.url = url
        self.folder = folder
        self.cache = cache
        self.activity = activity
        self.env = env
        self.complaint = ""

    def git(self, *arguments: str | Path, env: Mapping[str, str] = ISOLATED, stdin: str = "") -> str | None:
        """Standard output, or None on failure."""
        argv = ["git", "--git-dir", str(self.folder), *arguments]
        answer = run_tool(argv, self.activity, env={**GIT_ENV, **env}, stdin=stdin)
        self.complaint = answer.stderr.strip()
        return None if answer.returncode else answer.stdout

    def fetch(self, *refspecs: str) -> None:
        self._fetch(refspecs or ALL_REFS)

    def obtain(self, name: str, depth: int = 1) -> None:
        """Makes sure of what a version, a branch or a hash names. A whole mirror has it already."""

    def connect(self, *commits: str) -> None:
        """Makes sure of these commits, and of all that lie between them and their merge base."""
        for commit in commits:
            self.require(commit)

    def remote_refs(self, *options: str, patterns: Sequence[str] = ()) -> dict[str, str]:
        listing = self.git("ls-remote", *options, "--", self.url, *patterns, env=self.env)
        if listing is None:
            raise self._unfetchable()
        return {ref: commit for commit, ref in map(str.split, listing.splitlines())}

    def _unfetchable(self) -> Unavailable:
        missing = re.search(r"not appear to be a git repo|couldn't find remote ref|not our ref", self.complaint)
        return Unavailable(f"{self.url} cannot be fetched: {self.complaint[:200]}", transient=not missing)

    def _fetch(self, refspecs: Sequence[str], *how_far: str) -> None:
        self.activity.report("fetching the repository")
        with lock(self.folder / "reprobot.lock", self.activity):
            options = ("--quiet", "--prune", "--update-shallow", "--no-auto-maintenance", *how_far)
            if self.git("fetch", *options, "--", self.url, *refspecs, env=self.env) is None:
                raise self._unfetchable()
        self.cache.measure(self.folder)

    def resolve(self, name: str) -> str | None:
        name = re.sub(r"^HEAD\b", "refs/remote-head", name)
        found = self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        return found.strip() if found else None

    def require(self, commit: str, ref: str | None = None) -> None:
        if self.resolve(commit):
            return
        self.fetch(*([f"+{ref}:{ref}"] if ref else []))
        if not self.resolve(commit):
            self.fetch(commit)

    def files(self, commit: str) -> dict[str, TrackedFile]:
        listed = re.findall(r"(\d+) \w+ (\w+)\t([^\0]+)\0", self.git("ls-tree", "-r", "-z", commit) or "")
        return {path: TrackedFile(mode, blob) for mode, blob, path in listed}

    def write(self, files: Mapping[str, TrackedFile], into: Path) -> None:
        """Each under the name that it has in `files`."""
        env = {**ISOLATED, "GIT_INDEX_FILE": str(into / ".index")}
        listing = "".join(f"{file.mode} {file.blob}\t{name}\n" for name, file in files.items())
        self.git("update-index", "--index-info", env=env, stdin=listing)
        if self.git("--work-tree", into, "checkout-index", "--all", env=env) is None:
            raise Unavailable(f"files cannot be checked out: {self.complaint[:200]}", transient=True)

    def check_out(self, commit: str, into: Path, *, addresses_from: str | None = None) -> None:
        """With its submodules. A stranger's commit gets their addresses from a trusted one, and its tree a mark.

        GitHub serves a fork's commits from upstream too, so only what a branch contains is trusted.
        """
        if not addresses_from and not self._on_a_branch(commit):
            self.fetch()
            if not self._on_a_branch(commit):
                addresses_from = (self.git("merge-base", commit, "refs/remote-head") or "refs/remote-head").strip()
        self._check_out(commit, into, addresses_from)
        if addresses_from and not os.path.lexists(into / UNTRUSTED):
            (into / UNTRUSTED).touch()

    def _on_a_branch(self, commit: str) -> bool:
        branches = ("--branches", "--remotes", "refs/remote-head")
        return self.git("rev-list", "-1", "--ignore-missing", commit, "--not", *branches) == ""

    def _check_out(self, commit: str, into: Path, addresses_from: str | None) -> None:
        into.mkdir(parents=True, exist_ok=True)
        index = into.parent / f".{digest(str(into))}.index"
        env = {**ISOLATED, "GIT_INDEX_FILE": str(index)}
        done = self.git("--work-tree", into, "read-tree", "--reset", "-u", commit, env=env)
        index.unlink(missing_ok=True)
        if done is None:
            raise Unavailable(f"{commit[:10]} cannot be checked out: {self.complaint[:200]}", transient=True)
        addresses = self._submodule_addresses(addresses_from or commit)
        if not addresses:
            return
        for path, (mode, pinned) in self.files(commit).items():
            if mode == "160000" and path in addresses and (into / path).resolve().is_relative_to(into.resolve()):
                with mirror(addresses[path], self.cache, self.activity, self.env) as submodule:
                    submodule.require(pinned)
                    # A stranger can pin a commit of a fork, whose own submodules could point anywhere.
                    trusted = self.git("rev-parse", f"{addresses_from}:{path}") if addresses_from else None
                    if trusted:
                        submodule.require(trusted.strip())
                    if trusted or not addresses_from:
                        submodule._check_out(pinned, into / path, trusted and trusted.strip())

    def _submodule_addresses(self, commit: str) -> dict[str, str]:
        listing = self.git("config", "--blob", f"{commit}:.gitmodules", "--list") or ""
        paths = dict(re.findall(r"^submodule\.(.+)\.path=(.*)$", listing, re.MULTILINE))
        urls = dict(re.findall(r"^submodule\.(.+)\.url=(.*)$", listing, re.MULTILINE))
        return {paths[name]: self._absolute(url) for name, url in urls.items() if name in paths}

    def _absolute(self, url: str) -> str:
        if not url.startswith(("./", "../")):
            return url
        return urljoin(f"{self.url}/", url) if "://" in self.url else posixpath.normpath(f"{self.url}/{url}")


class ShallowMirror(Mirror):
    """Of a very large repository: only the commits that are asked for, and the history between them."""

    def fetch(self, *refspecs: str) -> None:
        if refspecs:
            self._fetch(refspecs, "--depth=1", "--no-tags")
        else:
            self._take("refs/remote-head", self.remote_refs(patterns=["HEAD"])["HEAD"])

    def obtain(self, name: str, depth: int = 1) -> None:
        if re.fullmatch(COMMIT, name):
            return self.require(name)
        tip, _, steps = re.sub(r"\^", "~", name).partition("~")
        if (tip, depth) in self._obtained:
            return None
        self._obtained.add((tip, depth))
        spellings = [f"refs/heads/{tip}", f"refs/tags/{tip}", *([f"refs/tags/*{tip}"] if "." in tip else [])]
        for ref, target in self.remote_refs("--refs", patterns=spellings).items():
            self._take(ref, target)
            self._deepen_until(lambda ref=ref: self._length(ref) >= depth, [target], first=depth)  # type: ignore[misc]
        start = self.resolve(tip) if steps else self.resolve("HEAD") if re.fullmatch(r"[0-9a-f]{7,}", tip) else None
        if start:
            self._deepen_until(lambda: bool(self.resolve(name)), [start])
        return None

    def connect(self, *commits: str) -> None:
        super().connect(*commits)

        def is_whole() -> bool:
            bases = (self.git("merge-base", "--octopus", *commits) or "").split()
            between = (self.git("rev-list", *commits, "--not", *bases) or "").split()
            return bool(bases) and self._edge().isdisjoint(between)

        self._deepen_until(is_whole, commits)

    @cached_property
    def _obtained(self) -> set[tuple[str, int]]:
        return set()

    def _take(self, ref: str, target: str) -> None:
        """Fetching a commit that it has would cut off the history that it has of it."""
        if self.git("cat-file", "-e", target) is None:
            self.fetch(target)
        self.git("update-ref", ref, target)

    def _deepen_until(self, is_enough: Callable[[], bool], tips: Sequence[str], first: int = FIRST_DEEPENING) -> None:
        step = first
        while not is_enough() and step <= MAX_DEEPENING:
            edge = self._edge()
            self._fetch(tips, f"--deepen={step}", "--no-tags")
            if edge == self._edge():  # the whole history is here
                return
            step *= 2

    def _edge(self) -> set[str]:
        """The commits whose parents are missing."""
        file = self.folder / "shallow"
        return set(file.read_text().split()) if file.exists() else set()

    def _length(self, ref: str) -> int:
        return int(self.git("rev-list", "--count", ref) or 0)


@contextmanager
def mirror(url: str, cache: Cache, activity: Activity, env: Mapping[str, str] | None = None) -> Iterator[Mirror]:
    """`env` carries credentials, which must never reach the disk."""

    def create(folder: Path) -> None:
        if os.path.isdir(url):  # a clone links the objects, which a fetch would pack and index again
            run_tool(["git", "clone", "--quiet", "--bare", "--template=", "--", url, folder], activity, env=ISOLATED)
        run_tool(["git", "init", "--quiet", "--bare", "--template=", folder], env=ISOLATED)
        remote = Mirror(url, folder, cache, activity, env or {})
        if not os.path.isdir(url) and len(remote.remote_refs("--heads", "--tags", "--refs")) > MANY_REFS:
            (folder / IS_LARGE).touch()

    with cache.use(f"mirror-{digest(url)}", create, activity, changes=True) as folder:
        yield (ShallowMirror if (folder / IS_LARGE).exists() else Mirror)(url, folder, cache, activity, env or {})
