"""Lays a range of commits, or a pull request, over the wheel that is nearest to its start."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from bot.builds.model import Build, Revision
from bot.builds.releases.selection import stable_releases
from bot.model.lookups import Native, NativeChanges, NearestWheel
from bot.model.need import Done, Need
from bot.reasons import Reason, reason
from bot.targets.binaries import as_binaries, has_binaries, may_lay
from bot.targets.candidates import Candidates
from bot.targets.lines import CommitLine


@dataclass(frozen=True)
class Laid:
    line: CommitLine
    native_files: tuple[str, ...]  # that differ between its ends, and that laying leaves out
    limits: tuple[Reason, ...]  # where the wheel's native sources are not those of its start


def lay_over_nearest(candidates: Candidates, commits: Sequence[Build]) -> Need[None] | Done[Laid | None]:
    """None for a package without compiled code, and where no wheel's commit is known."""
    evidence, first = candidates.evidence, commits[0]
    if not may_lay(evidence) or evidence.packaged:
        return Done(None)
    listed = candidates.catalog(nightlies=True)
    if isinstance(listed, Need):
        return listed
    releases = _by_nearness(stable_releases(listed.value), first)
    nightlies = _by_nearness(listed.value.nightlies, first)
    wheels = {each.label: each for each in (*releases, *nightlies)}
    if not wheels:
        return Done(None)
    asked = NearestWheel(
        repo=str(evidence.recipe.repo),
        commit=first.label,
        releases=tuple(Revision(name=each.label, date=each.date) for each in releases),
        nightlies=tuple(Revision(name=each.label, date=each.date) for each in nightlies),
        generators=evidence.task.profile.generators,
    )
    nearest, native = evidence.ask(asked), native_changes(candidates, commits)
    if isinstance(nearest, Need):
        return nearest
    if not nearest.value.label or not nearest.value.commit:
        return Done(None)
    if isinstance(native, Need):
        return native
    if native.value.problem:
        return Done(None)
    (wheel,) = candidates.wheels([wheels[nearest.value.label]])
    line = candidates.commits(commits, like=as_binaries(wheel, nearest.value.commit))
    inexact = reason("nearest_binaries", build=nearest.value.label, count=nearest.value.differing)
    return Done(Laid(line, native.value.files, (inexact,) if nearest.value.differing else ()))


def native_changes(candidates: Candidates, commits: Sequence[Build]) -> Need[None] | Done[Native]:
    task, ends = candidates.evidence.task, {"old": commits[0].label, "new": commits[-1].label}
    return candidates.evidence.ask(
        NativeChanges(repo=str(task.recipe.repo), **ends, generators=task.profile.generators)
    )


def days_between(one: str | None, other: str | None) -> int:
    if not one or not other:
        return 0
    return abs((date.fromisoformat(one[:10]) - date.fromisoformat(other[:10])).days)


def _by_nearness(builds: Sequence[Build], commit: Build) -> list[Build]:
    """In time. Where dates do not tell, the newest first."""
    return sorted(filter(has_binaries, reversed(builds)), key=lambda each: days_between(each.date, commit.date))
