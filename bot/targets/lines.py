"""Lines of candidates. One of commits can be 100,000 long, so its candidates are made only when they are looked at."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import overload

from bot.builds.model import Build
from bot.model.evidence import Evidence
from bot.model.lookups import Archive
from bot.model.target import Candidate
from bot.targets.requirements import why_unbuildable


@dataclass(frozen=True)
class CommitLine(Sequence[Candidate]):
    builds: Sequence[Build]
    make: Callable[[Build], Candidate]

    def __len__(self) -> int:
        return len(self.builds)

    @overload
    def __getitem__(self, at: int) -> Candidate: ...
    @overload
    def __getitem__(self, at: slice) -> "CommitLine": ...
    def __getitem__(self, at: int | slice) -> "Candidate | CommitLine":
        return CommitLine(self.builds[at], self.make) if isinstance(at, slice) else self.make(self.builds[at])


@dataclass(frozen=True)
class GuidedLine(CommitLine):
    """Commits of several branches, with all that are known to be on the old side first."""

    weights: Sequence[float]
    cuts: Sequence[int]  # the positions to try next
    stand_ins: Mapping[int, Candidate]  # wheels whose results count for the ends that they were made from


def changed(line: Sequence[Candidate], change: Callable[[Candidate], Candidate]) -> Sequence[Candidate]:
    if isinstance(line, CommitLine):
        return CommitLine(line.builds, lambda build: change(line.make(build)))
    return list(map(change, line))


def published(line: Sequence[Candidate]) -> dict[int, Candidate]:
    """By position, all but bare commits."""
    return {} if isinstance(line, CommitLine) else dict(enumerate(line))


def touched(evidence: Evidence, line: Sequence[Candidate]) -> dict[int, Candidate]:
    """By position, those whose build has had a probe, on any device and in any variant."""
    labels = {record.target.build for record in evidence.records}
    if isinstance(line, CommitLine):
        return {at: line.make(build) for at, build in enumerate(line.builds) if build.label in labels}
    return {at: each for at, each in enumerate(line) if each.target.build in labels}


def unbuildable(evidence: Evidence, line: Sequence[Candidate]) -> set[int]:
    """Before its probe, a commit is refused only where a private repository's tree could not be packed."""
    refused = any(isinstance(answer, Archive) and answer.problem for answer in (evidence.answers or {}).values())
    known = enumerate(line) if refused else published(line).items()
    return {at for at, each in known if why_unbuildable(evidence, each)}
