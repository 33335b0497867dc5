"""Ends a range of releases with main, the head of the repository's default branch."""

from dataclasses import replace

from bot.builds.model import MAIN, Build, History
from bot.builds.pythons import choose_pythons
from bot.builds.releases.selection import version_of
from bot.model.lookups import head_of
from bot.model.need import Done, Need, Step, once
from bot.model.target import Candidate, Target
from bot.reasons import reason
from bot.targets.binaries import can_build
from bot.targets.candidates import Candidates
from bot.verdict.facts import BuildRange


def add_main(candidates: Candidates, builds: BuildRange) -> Step[BuildRange]:
    """While the repository is being fetched, the value is the range without it: the releases need not wait."""
    evidence, recipe = candidates.evidence, candidates.evidence.recipe
    named = MAIN in recipe.versions
    if (
        not builds.catalog
        or builds.ends_only
        or evidence.task.patch
        or not (named or _is_worth_trying(candidates, builds))
    ):
        return Done(builds)
    history = evidence.ask(head_of(str(recipe.repo), None if named else evidence.task.main_seconds))
    if isinstance(history, Need):
        return once(builds, history)
    build = Build(label=MAIN, kind="main", problem=history.value.problem)
    for head in history.value.commits[-1:]:
        build = head.model_copy(update={"label": MAIN, "kind": "main", "commit": head.label})
    if missed := _missed_release(history.value, builds):
        return Done(replace(builds, limits=(reason("main_is_behind", version=missed),)))
    beside = next((each.python for each in reversed(builds.candidates) if each.build.wheels), recipe.hints.python)
    python = recipe.python or f"3.{choose_pythons([build], beside, recipe.script)[0]}"
    main = Candidate(Target(MAIN, candidates.device, candidates.variant), build, python)
    return Done(replace(builds, candidates=[*builds.candidates, main], named=(*builds.named, len(builds.candidates))))


def _missed_release(history: History, builds: BuildRange) -> str | None:
    """A clone that is out of date would show each later fix as "broken on main"."""
    newest = next((each.build for each in reversed(builds.candidates) if each.kind == "release"), None)
    released, tagged = version_of(newest.label if newest else ""), version_of(history.newest_tag or "")
    if newest and released and tagged and tagged < released and str(history.commits[-1].date) < (newest.date or ""):
        return newest.label
    return None


def _is_worth_trying(candidates: Candidates, builds: BuildRange) -> bool:
    task, recipe = candidates.evidence.task, candidates.evidence.recipe
    if not (builds.open_ended and recipe.repo and task.main_seconds):
        return False
    # Our compiler and flags are not those of the wheels, so its speed would say nothing about the code.
    compiled = any(not wheel.pure for each in builds.candidates[-2:] for wheel in each.build.wheels)
    return not (compiled and recipe.measures_time) and can_build(task)
