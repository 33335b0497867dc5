"""When the commits of a package with compiled code may be laid over a wheel, and when they can be built."""

from bot.builds.model import Binaries, Build
from bot.model.evidence import Evidence
from bot.model.finding import Finding
from bot.model.target import Candidate
from bot.model.task import Task
from runners.contract import Layer


def can_build(task: Task) -> bool:
    return bool(task.recipe.repo and (task.recipe.build or not task.profile.needs_build_line))


def has_binaries(build: Build) -> bool:
    return bool(build.wheels) and not any(wheel.pure or wheel.file.is_sdist for wheel in build.wheels)


def may_lay(evidence: Evidence) -> bool:
    """A command, or a script that reads the checkout, needs the whole tree. A runner cannot fetch a private one."""
    recipe = evidence.recipe
    needs_tree = recipe.command or "checkout" in (recipe.script or "").lower()
    return bool(recipe.package and recipe.repo) and not (needs_tree or evidence.task.private)


def as_binaries(wheel: Candidate, commit: str) -> Candidate:
    """For `Candidates.commits` to make others like. `commit` is the one that the wheel was made from."""
    over = Binaries(label=wheel.build.label, commit=commit)
    return Candidate(
        wheel.target, wheel.build.model_copy(update={"over": over}), wheel.python, wheel.reported, wheel.cuda
    )


def layer_of(task: Task, build: Build) -> Layer | None:
    if build.kind == "patch" and task.patch:
        return Layer(patch=task.patch.changes)
    if not build.over:
        return None
    ref = task.pull_request.ref if task.pull_request and build.label == task.pull_request.head else None
    return Layer(repo=task.recipe.repo, commit=build.label, made_from=build.over.commit, ref=ref)


def laid_in_vain(evidence: Evidence, finding: Finding) -> bool:
    """Whether a range of commits, or a pull request, was laid over a wheel and must now be built."""
    is_laid = any(row.twist and row.twist.binaries for row in finding.rows)
    if not is_laid or finding.searches[0].kind != "commit" or not can_build(evidence.task):
        return False
    if evidence.task.mode == "bisect":
        return not (finding.culprit and finding.culprit.commit)
    return finding.verdict.kind == "inconclusive"
