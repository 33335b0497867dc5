"""Pure-Python commits are laid over one build, to choose which are worth a wheel. Where that misleads, all get one."""

from bot.builds.model import Build
from bot.builds.pythons import minor_of
from bot.builds.surroundings import choose_wheel
from bot.model.evidence import Evidence
from bot.model.finding import Finding
from bot.model.target import Candidate
from bot.targets.binaries import laid_in_vain
from runners.contract import Template

FEWEST_COMMITS = 5  # in a shorter line it saves too little
MOST_REBUILT = 4  # the two sides of a merge, and of a commit in it


def template_for(
    evidence: Evidence, commits: int, tip: Build, release: Build | None, python: str | None
) -> Template | None:
    """`release` was made from `tip`."""
    if _needs_wheels_anyway(evidence) or commits < FEWEST_COMMITS:
        return None
    if not (wheel := release and choose_wheel(release, minor_of(python) or 0, "cpu", None, plain=True)):
        return Template(commit=tip.label, as_of=tip.date)
    return Template(commit=tip.label, as_of=wheel.settled or wheel.uploaded, wheel=wheel.file) if wheel.pure else None


def may_overlay(evidence: Evidence, release: Candidate) -> bool:
    """Whether the commits near this release could be laid over it."""
    wheels = release.build.wheels
    return bool(wheels) and all(wheel.pure for wheel in wheels) and not _needs_wheels_anyway(evidence)


def is_given_up(evidence: Evidence) -> bool:
    """A boundary that keeps moving as its sides get their wheels was the template's doing."""
    rebuilt = {record.target.build for record in evidence.records if record.overlaid} & evidence.built_whole
    return len(rebuilt) > MOST_REBUILT or any(record.packaged for record in evidence.records)


def needs_wheels(evidence: Evidence, finding: Finding) -> bool:
    """Where a template explains nothing, the cause may lie in how a commit is packaged, or in its dependencies."""
    if evidence.packaged or evidence.exhausted:
        return False
    if not any(record.overlaid for record in evidence.records):
        return laid_in_vain(evidence, finding)
    kinds = {culprit.kind for culprit in (finding.culprit, finding.fix) if culprit}
    noisy = any(search.noisy for search in finding.searches if search.kind == "commit")
    # Without noise a range is of commits that gave no evidence, and their own wheels may give some.
    return not kinds or ("range" in kinds and not noisy)


def _needs_wheels_anyway(evidence: Evidence) -> bool:
    recipe = evidence.recipe
    needs_tree = recipe.build or recipe.command or "checkout" in (recipe.script or "").lower()
    return bool(needs_tree or evidence.task.private or evidence.packaged)
