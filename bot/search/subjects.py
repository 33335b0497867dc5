"""The line of builds that a task is about: releases, two named ends, a proposed change, or whole environments."""

from dataclasses import dataclass

from bot.builds.model import Catalog, History, Revision
from bot.builds.selection import find, in_order, select, stable_releases, version_of
from bot.search.candidates import Candidates
from bot.search.inquiry import Candidate
from bot.search.questions import Commits
from bot.search.survey import Scope


class NothingToRun(Exception):
    """The message becomes an inconclusive verdict's reason."""


@dataclass(frozen=True)
class Subject:
    line: list[Candidate]
    scope: Scope
    catalog: Catalog | None = None
    seeks_fix: bool | None = None  # where a good and a bad end are named: whether the bad one is the older


def subject_of(candidates: Candidates) -> Subject:
    task, recipe = candidates.task, candidates.recipe
    if task.proposal:
        return _proposal(candidates, task.proposal.base, task.proposal.head, task.proposal.ref)
    if recipe.environments:
        line = [candidates.named(name, spec) for name, spec in recipe.environments.items()]
        return Subject(line, Scope(tuple(range(len(line)))))
    if task.mode == "bisect" and recipe.good and recipe.bad:
        return _between_releases(candidates, recipe.good, recipe.bad) or _between_commits(
            candidates, recipe.good, recipe.bad
        )
    return _versions(candidates)


def _versions(candidates: Candidates) -> Subject:
    recipe = candidates.recipe
    names_nightly = any(token == "nightly" or "dev" in token for token in recipe.versions)
    catalog = candidates.catalog(nightlies=not recipe.versions or names_nightly or bool(recipe.nightly_package))
    selection = select(catalog, recipe)
    if not selection.builds:
        known = [build.label for build in stable_releases(catalog)]
        span = f"; its releases run from {known[0]} to {known[-1]}" if known else ""
        raise NothingToRun(catalog.problem or f"no release of {recipe.package} matches `versions`{span}")
    positions = {build.label: position for position, build in enumerate(selection.builds)}
    named = tuple(sorted(positions[label] for label in selection.named))
    scope = Scope(named, positions.get(selection.reported or ""), selection.open_ended)
    return Subject(candidates.wheels(selection.builds, selection.reported), scope, catalog)


def _between_releases(candidates: Candidates, good: str, bad: str) -> Subject | None:
    recipe = candidates.recipe
    versions = all(name.lower() in ("latest", "nightly") or version_of(name) for name in (good, bad))
    if not recipe.package or not versions:
        return None
    catalog = candidates.catalog(nightlies=True)
    good_build, bad_build = find(catalog, good), find(catalog, bad)
    if not good_build or not bad_build:
        if recipe.repo:
            return None
        missing = bad if good_build else good
        raise NothingToRun(catalog.problem or f"the index does not list {recipe.package} {missing}")
    builds = in_order([*stable_releases(catalog), good_build, bad_build])
    first, last = sorted((builds.index(good_build), builds.index(bad_build)))
    if first == last:
        raise NothingToRun("`good` and `bad` are the same build")
    return _between(candidates.wheels(builds[first : last + 1]), builds[first] == bad_build, catalog)


def _between_commits(candidates: Candidates, good: str, bad: str) -> Subject:
    recipe, inquiry = candidates.recipe, candidates.inquiry
    if not recipe.repo:
        raise NothingToRun(f"`{good}` and `{bad}` are not both versions, and no `repo` is given to look them up in")
    subject = candidates.task.profile.nightly_subject

    def history(old: str, new: str) -> History:
        return inquiry.ask(
            Commits(repo=str(recipe.repo), old=Revision(name=old), new=Revision(name=new), nightly_subject=subject)
        )

    forward = history(good, bad)
    if forward.problem or forward.old == forward.new:
        raise NothingToRun(forward.problem or "`good` and `bad` are the same commit")
    line = candidates.commits(forward.commits)
    # Where the good end is on a branch, the line starts at the merge base. If that fails, the branch holds a fix.
    base_fails = any(
        result.exit_code not in (0, None, 125) or result.signal for result in inquiry.results(line[0].trial)
    )
    if len(line) > 1 and (forward.commits[0].label == forward.old or not base_fails):
        return _between(line, False)
    return _between(candidates.commits(history(bad, good).commits), True)


def _between(line: list[Candidate], seeks_fix: bool, catalog: Catalog | None = None) -> Subject:
    last = len(line) - 1
    return Subject(line, Scope((0, last), 0 if seeks_fix else last, ends_only=True, patient=True), catalog, seeks_fix)


def _proposal(candidates: Candidates, base: str, head: str, ref: str | None) -> Subject:
    old, new = Revision(name=base), Revision(name=head)
    history = candidates.inquiry.ask(
        Commits(repo=str(candidates.recipe.repo), old=old, new=new, ref=ref, ends_only=True)
    )
    if len(history.commits) < 2:
        raise NothingToRun(history.problem or "the head has no commit that the base lacks")
    # One day's dependencies for both, so that only the change moves.
    date = max(str(commit.date) for commit in history.commits)
    commits = [commit.model_copy(update={"date": date}) for commit in history.commits]
    return Subject(candidates.commits(commits), Scope((0, 1), ends_only=True))
