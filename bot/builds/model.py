"""Builds, as an index or a repository lists them."""

import re
from typing import Literal

from pydantic import Field

from runners.contract import Model, Package

MAIN = "main"  # the label of the default branch's head, whatever that branch is called
PATCHED = "+patch"  # follows the label of the build that the patch is laid over
PULL_REQUEST = re.compile(r"\(#(\d+)\)\s*$|^Merge pull request #(\d+)")


class Wheel(Model):
    """Or the sdist of a release that has no wheel, which a runner then builds."""

    file: Package
    pythons: tuple[int, ...]  # the minor versions of Python 3 for which this is the best file
    pure: bool = False
    uploaded: str | None = None
    settled: str | None = None  # by then, all that was released together with it is out too
    flavour: str | None = None  # the local version: cpu, cu126
    index: str | None = None  # where its dependencies are looked for first


class Binaries(Model):
    """A release or a nightly, as what commits are laid over."""

    label: str
    commit: str  # that it was made from


class Build(Model):
    label: str  # a version as the index spells it, a commit's full hash, or an environment's name
    kind: Literal["release", "nightly", "commit", "main", "environment", "patch"]
    date: str | None = None
    yanked: bool = False
    wheels: tuple[Wheel, ...] = ()
    subject: str | None = None
    parents: tuple[str, ...] = ()
    problem: str | None = None  # why it cannot be had, where that is known without trying
    commit: str | None = None  # of main
    pull_request: int | None = None  # that of the merge which brought a commit in
    oldest_python: int = 0  # the minor version that a commit's own metadata asks for
    over: Binaries | None = None  # for a commit whose Python is laid over `wheels`

    @property
    def from_source(self) -> bool:
        return self.kind in ("commit", "main", "patch") and not self.wheels

    @property
    def wheel_label(self) -> str:
        return self.over.label if self.over else self.label.removesuffix(PATCHED)


class Catalog(Model):
    """Both in the order of their versions."""

    releases: tuple[Build, ...] = ()
    nightlies: tuple[Build, ...] = ()
    problem: str | None = None
    nightly_problem: str | None = None


class History(Model):
    """A line of descent, oldest first. It starts at the merge base where the old end is no ancestor of the new."""

    commits: tuple[Build, ...] = ()
    old: str = ""
    new: str = ""
    tags: dict[str, str] = Field(default_factory=dict)  # by the version that each was taken for
    newest_tag: str | None = None  # the highest version that a tag spells
    released: str | None = None  # the version that a tag of the new end spells
    problem: str | None = None


class Weighed(Model):
    """All commits of a range, each after its parents, with how likely it is to be the culprit.

    The first is the old end. It and the others of the first `before` are those that the range grows from.
    """

    commits: tuple[Build, ...] = ()
    weights: tuple[float, ...] = ()
    before: int = 1
    problem: str | None = None


class Aftermath(Model):
    """What became of a change, by reading the history around it."""

    commits: tuple[Build, ...] = ()  # those that lead on from it to the range's end
    to_run: tuple[str, ...] = ()  # those of them that may have undone it
    not_run: int = 0  # how many more could have, but are too many to run
    revert: str | None = None  # one that takes back exactly what it did
    first_landing: tuple[str, str] | None = None  # an earlier commit that did the same, and the one that took it back
    problem: str | None = None


class ChangedLine(Model):
    file: str
    number: int  # in the file that has it
    added: bool
    text: str


class Changes(Model):
    lines: tuple[ChangedLine, ...] = ()
    problem: str | None = None


class Revision(Model):
    """The ways in which a build may name its commit, the surest first."""

    commit: str | None = None
    name: str | None = None  # a git name, or a version to look for among the tags
    date: str | None = None


def pull_request_of(commit: Build) -> int | None:
    number = PULL_REQUEST.search(commit.subject or "")
    return int(number[1] or number[2]) if number else commit.pull_request


def short(label: str) -> str:
    """A build's label, with a commit's hash cut to ten characters."""
    return label[:10] if len(label) in (40, 64) and label.isalnum() else label
