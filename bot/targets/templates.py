"""Pure-Python commits are laid over one build. Where that explains nothing, each gets a wheel after all."""

from dataclasses import replace

from bot.builds.model import Build
from bot.builds.pythons import minor_of
from bot.builds.surroundings import choose_wheel
from bot.model.evidence import Evidence
from bot.model.finding import Finding
from bot.model.target import Candidate
from runners.contract import Template

FEWEST_COMMITS = 5  # in a shorter line it saves too little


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


def needs_wheels(evidence: Evidence, finding: Finding) -> bool:
    """The cause may lie in how a commit is packaged, or in the dependencies of its day."""
    if (
        evidence.packaged
        or evidence.exhausted
        or not any(each.result and each.result.overlaid for each in evidence.records)
    ):
        return False
    named = [culprit and culprit.kind == "commit" for culprit in (finding.culprit, finding.fix) if culprit]
    return not (named and all(named)) and not any(
        search.noisy for search in finding.searches if search.kind == "commit"
    )


def with_wheels(evidence: Evidence) -> Evidence:
    """Without the runs that were laid over a template. Those that are still going on count until they end."""
    kept = [record for record in evidence.records if not (record.result and record.result.overlaid)]
    spent = len(evidence.records) - len(kept)
    task = evidence.task.model_copy(update={"max_probes": evidence.task.max_probes - spent})
    return replace(evidence, task=task, records=kept, packaged=True)


def _needs_wheels_anyway(evidence: Evidence) -> bool:
    recipe = evidence.recipe
    needs_tree = recipe.build or recipe.command or "checkout" in (recipe.script or "").lower()
    return bool(needs_tree or evidence.task.private or evidence.packaged)
