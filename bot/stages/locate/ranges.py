"""Which builds a task is about: releases, two named ends, a pull request, or whole environments."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.builds.model import MAIN, Catalog, Revision
from bot.builds.releases.selection import find, in_order, select, stable_releases, version_of
from bot.model.lookups import Commits, Runners
from bot.model.need import Done, Need, gather
from bot.model.target import Candidate, Override, Target
from bot.model.task import PullRequest
from bot.reasons import Reason, quoted, reason
from bot.stages.locate.binaries import lay_over_nearest
from bot.stages.locate.patch import add_patch
from bot.targets.binaries import can_build
from bot.targets.candidates import Candidates
from bot.targets.lines import CommitLine
from bot.verdict.facts import BuildRange

Chosen = Need[None] | Done[BuildRange | Reason]  # a reason where there is nothing to run


def range_on(candidates: Candidates) -> Chosen:
    """Once it is known that some runner offers the device."""
    evidence, device = candidates.evidence, candidates.device
    offers = {str(each): evidence.ask(Runners(device=each)) for each in evidence.recipe.devices if each != "cpu"}
    offer = offers.get(device)
    # The GPU's driver decides which wheels are listed, for every device.
    if need := gather(offer, offers.get("cuda")):
        return need
    if offer and offer.value and not offer.value.offered:
        return Done(reason("no_runner", device=device))
    most, needed = offer and offer.value and offer.value.gpus, evidence.recipe.gpus_needed
    if device == "cuda" and most and needed > most:
        return Done(reason("too_few_gpus", needed=needed, most=most))
    return _choose(candidates)


def _choose(candidates: Candidates) -> Chosen:
    task, recipe = candidates.evidence.task, candidates.evidence.recipe
    if task.pull_request:
        return _pull_request(candidates, task.pull_request)
    if task.commits:
        return _since(candidates, *task.commits)
    if recipe.environments:
        named = [candidates.named(name, spec) for name, spec in recipe.environments.items()]
        line = [step.value for step in named if isinstance(step, Done)]
        return gather(*named) or Done(BuildRange(line, tuple(range(len(line)))))
    if task.mode == "bisect" and recipe.good and recipe.bad:
        ends = recipe.good, recipe.bad
        versions = all(name.lower() in ("latest", "nightly") or version_of(name) for name in ends)
        return (_between_releases if recipe.package and versions else _between_commits)(candidates, *ends)
    chosen = _versions(candidates)
    if task.patch and isinstance(chosen.value, BuildRange):
        return add_patch(candidates, chosen.value, task.patch)
    return chosen


def _versions(candidates: Candidates) -> Chosen:
    recipe = candidates.evidence.recipe
    names_nightly = any(token == "nightly" or "dev" in token for token in recipe.versions)
    listed = candidates.catalog(nightlies=not recipe.versions or names_nightly or bool(recipe.nightly_package))
    if isinstance(listed, Need):
        return listed
    catalog = listed.value
    selection = select(catalog, recipe)
    if not selection.builds and MAIN not in recipe.versions:
        known = [build.label for build in stable_releases(catalog)]
        span = {"oldest": known[0], "newest": known[-1]} if known else {}
        nothing = reason("no_release_between" if known else "no_release", package=recipe.package, **span)
        return Done(quoted(catalog.problem) or nothing)
    positions = {build.label: position for position, build in enumerate(selection.builds)}
    named = tuple(sorted(positions[label] for label in selection.named))
    line = candidates.wheels(selection.builds, selection.reported)
    return Done(BuildRange(line, named, positions.get(selection.reported or ""), selection.open_ended, catalog=catalog))


def _between_releases(candidates: Candidates, good: str, bad: str) -> Chosen:
    recipe, listed = candidates.evidence.recipe, candidates.catalog(nightlies=True)
    if isinstance(listed, Need):
        return listed
    catalog = listed.value
    good_build, bad_build = find(catalog, good), find(catalog, bad)
    if not good_build or not bad_build:
        if recipe.repo:
            return _between_commits(candidates, good, bad)
        missing = reason("not_listed", package=recipe.package, version=bad if good_build else good)
        return Done(quoted(catalog.problem) or missing)
    builds = in_order([*stable_releases(catalog), good_build, bad_build])
    first, last = sorted((builds.index(good_build), builds.index(bad_build)))
    if first == last:
        return Done(reason("same_build"))
    return Done(_between(candidates.wheels(builds[first : last + 1]), builds[first] == bad_build, catalog))


def _between_commits(candidates: Candidates, good: str, bad: str) -> Chosen:
    if not candidates.evidence.recipe.repo:
        return Done(reason("no_repository", good=good, bad=bad))
    forward = candidates.history(Revision(name=good), Revision(name=bad))
    if isinstance(forward, Need):
        may_be_released = candidates.evidence.recipe.package and re.search(r"\d\.\d", bad)
        return gather(forward, candidates.catalog(nightlies=False) if may_be_released else None) or forward
    history = forward.value
    if history.problem or history.old == history.new:
        return Done(quoted(history.problem) or reason("same_commit"))
    listed = candidates.catalog(nightlies=False) if history.released and candidates.evidence.recipe.package else None
    if isinstance(listed, Need):
        return listed
    line = candidates.commits(history.commits, release=find(listed.value, str(history.released)) if listed else None)
    # Where the good end is on a branch, the line starts at the merge base. If that fails, the branch holds a fix.
    records = candidates.evidence.records
    on_base = [each.result for each in records if each.result and _is_plain_run_of(each.target, line[0].target)]
    base_fails = any(result.exit_code not in (0, None, 125) or result.signal for result in on_base)
    if len(line) > 1 and (history.commits[0].label == history.old or not base_fails):
        return _laid_or_built(candidates, line, seeks_fix=False)
    backward = candidates.history(Revision(name=bad), Revision(name=good))
    if isinstance(backward, Need):
        return backward
    return _laid_or_built(candidates, candidates.commits(backward.value.commits), seeks_fix=True)


def _is_plain_run_of(target: Target, commit: Target) -> bool:
    """Built, or laid over a wheel."""
    override = target.override or Override()
    return replace(target, override=None) == commit and override == Override(binaries=override.binaries)


def _laid_or_built(candidates: Candidates, built: CommitLine, *, seeks_fix: bool) -> Chosen:
    laid = lay_over_nearest(candidates, built.builds)
    if isinstance(laid, Need):
        return laid
    if not laid.value:
        return Done(_between(built, seeks_fix))
    files = laid.value.native_files
    doubt = reason("may_be_native", files=files) if files else None
    return Done(replace(_between(laid.value.line, seeks_fix), limits=laid.value.limits, doubt=doubt))


def _between(line: Sequence[Candidate], seeks_fix: bool, catalog: Catalog | None = None) -> BuildRange:
    last = len(line) - 1
    reported = 0 if seeks_fix else last
    return BuildRange(line, (0, last), reported, ends_only=True, seeks_fix=seeks_fix, catalog=catalog)


def _since(candidates: Candidates, old: str, new: str) -> Chosen:
    history = candidates.history(Revision(commit=old), Revision(commit=new))
    if isinstance(history, Need):
        return history
    if problem := quoted(history.value.problem):
        return Done(problem)
    line = candidates.commits(history.value.commits)
    return Done(BuildRange(line, (0, len(line) - 1), ends_only=True))


def _pull_request(candidates: Candidates, pull: PullRequest) -> Chosen:
    evidence, old, new = candidates.evidence, Revision(name=pull.base), Revision(name=pull.head)
    history = evidence.ask(Commits(repo=str(evidence.recipe.repo), old=old, new=new, ref=pull.ref, ends_only=True))
    if isinstance(history, Need):
        return history
    if len(history.value.commits) < 2:
        return Done(quoted(history.value.problem) or reason("no_new_commit"))
    # One day's dependencies for both, so that only the change moves.
    date = max(str(commit.date) for commit in history.value.commits)
    commits = [commit.model_copy(update={"date": date}) for commit in history.value.commits]
    built = BuildRange(candidates.commits(commits), (0, 1), ends_only=True)
    laid = lay_over_nearest(candidates, commits)
    if isinstance(laid, Need):
        return laid
    if not laid.value or (laid.value.limits and evidence.recipe.build):  # its own way to build is exact
        return Done(built)
    if files := laid.value.native_files:
        return Done(built if can_build(evidence.task) else reason("touches_native", files=files))
    return Done(replace(built, candidates=laid.value.line, limits=laid.value.limits))
