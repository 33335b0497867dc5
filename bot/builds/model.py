"""Builds, as an index or a repository lists them."""

from typing import Literal

from pydantic import Field

from runners.contract import Model, Package

MAIN = "main"  # the label of the default branch's head, whatever that branch is called


class Wheel(Model):
    """Or the sdist of a release that has no wheel, which a runner then builds."""

    file: Package
    pythons: tuple[int, ...]  # the minor versions of Python 3 for which this is the best file
    pure: bool = False
    uploaded: str | None = None
    settled: str | None = None  # by then, all that was released together with it is out too
    flavour: str | None = None  # the local version: cpu, cu126
    index: str | None = None  # where its dependencies are looked for first


class Build(Model):
    label: str  # a version as the index spells it, a commit's full hash, or an environment's name
    kind: Literal["release", "nightly", "commit", "main", "environment"]
    date: str | None = None
    yanked: bool = False
    wheels: tuple[Wheel, ...] = ()
    subject: str | None = None
    parents: tuple[str, ...] = ()
    problem: str | None = None  # why it cannot be had, where that is known without trying
    commit: str | None = None  # of main
    oldest_python: int = 0  # the minor version that a commit's own metadata asks for

    @property
    def from_source(self) -> bool:
        return self.kind in ("commit", "main")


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
    problem: str | None = None


class Revision(Model):
    """The ways in which a build may name its commit, the surest first."""

    commit: str | None = None
    name: str | None = None  # a git name, or a version to look for among the tags
    date: str | None = None


def short(label: str) -> str:
    """A build's label, with a commit's hash cut to ten characters."""
    return label[:10] if len(label) in (40, 64) and label.isalnum() else label
