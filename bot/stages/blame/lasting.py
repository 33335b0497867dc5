"""Checks that a change lasts to the range's end. A break that was undone is not what is wrong there."""

import statistics
from collections.abc import Sequence

from bot.bisect.samples import ChangePoint
from bot.builds.model import Aftermath
from bot.model.evidence import Evidence
from bot.model.lookups import Afterwards
from bot.model.need import Done, Need
from bot.model.target import Candidate
from bot.reasons import reason
from bot.stages.bisecting import narrow, require, require_as_built
from bot.targets.coverage import coverage_of
from bot.verdict.facts import Bisection

FIRST_COVERED = 2  # those are the range's ends


def point_in_force(found: Bisection, rising: bool | None) -> ChangePoint | None:
    """The first change in that direction that no later build goes back on."""
    levels = [segment.level for segment in found.segments]
    for at, point in enumerate(found.points):
        undone = any(_goes_back(found, level, levels[at], levels[at + 1]) for level in levels[at + 2 :])
        if rising in (None, point.rising) and not undone:
            return point
    return None


def seems_undone(path: Bisection) -> bool:
    """`path` starts with the two sides of a change."""
    old, new, *later = (statistics.fmean(path.samples.values[at]) for at in path.seen)
    return any(_goes_back(path, level, old, new) for level in later)


def read_aftermath(
    evidence: Evidence, old: Candidate, new: Candidate, start: str, ends: Sequence[str]
) -> Need[None] | Done[Aftermath]:
    covered = [record.result.coverage for record in evidence.records if record.result and record.result.coverage]
    coverage = filter(None, [*covered[:FIRST_COVERED], coverage_of(evidence, old), coverage_of(evidence, new)])
    sides = {"repo": str(evidence.recipe.repo), "old": old.build.label, "new": new.build.label}
    return evidence.ask(Afterwards(**sides, start=start, ends=tuple(ends), coverage=tuple(dict.fromkeys(coverage))))


def run_later_commits(path: Bisection, aftermath: Aftermath, noisy: bool) -> Need[None] | None:
    """Those that may have undone the change. Where one has, the search goes on along the rest of the path."""
    doubted = [at for at, commit in enumerate(aftermath.commits, 2) if commit.label in aftermath.to_run]
    chosen = sorted({at for each in doubted for at in _until_one_runs(path, each)})
    purpose = reason("may_undo")
    # One run of a noisy script says little.
    runs = min(len(path.samples.values[0]), path.policy.min_runs) if noisy else 1
    if need := require_as_built(path, chosen, purpose) or require(path, chosen, purpose, runs):
        return need
    if not seems_undone(path):
        return None
    return require(path, [len(path.candidates) - 1], reason("end_of_range")) or narrow(path)


def _goes_back(found: Bisection, level: float, old: float, new: float) -> bool:
    return level == old if found.oracle.scale == "identity" else abs(level - old) < abs(level - new)


def _until_one_runs(path: Bisection, first: int) -> list[int]:
    """The commit after one that does not build has its change too."""
    positions = []
    for at in range(first, len(path.candidates) - 1)[: path.policy.max_broken]:
        positions.append(at)
        if at not in path.samples.broken:
            break
    return positions
