"""Ends a range with one more build: its newest, with the task's patch."""

from dataclasses import replace

from bot.builds.model import PATCHED, Revision
from bot.model.need import Done, Need
from bot.model.target import Candidate
from bot.reasons import Reason, quoted, reason
from bot.recipe.patch import Patch
from bot.stages.locate.binaries import days_between
from bot.targets.candidates import Candidates
from bot.targets.requirements import why_unbuildable
from bot.verdict.facts import BuildRange

Chosen = Need[None] | Done[BuildRange | Reason]


def add_patch(candidates: Candidates, builds: BuildRange, patch: Patch) -> Chosen:
    evidence = candidates.evidence
    usable = [at for at, each in enumerate(builds.candidates) if each.build.wheels]
    # A build that was asked for by name is never passed over for an older one.
    at = usable[-1] if usable and builds.open_ended else len(builds.candidates) - 1
    base = builds.candidates[at]
    if why := why_unbuildable(evidence, base):
        return Done(reason("end_without_evidence", build=base.build.label, why=why))
    builds = replace(
        builds, candidates=builds.candidates[: at + 1], named=(*(each for each in builds.named if each < at), at)
    )
    if patch.is_built:
        return _from_source(candidates, builds, base)
    results = (each.result for each in evidence.records if each.target.build == _patched(base).build.label)
    misfit = next((each for each in results if each and each.misfit), None)
    extended = _ending_in(builds, _patched(base))
    if not misfit:
        return Done(extended)
    return _on_a_nightly(
        candidates, extended, patch, reason("patch_misfit", build=base.build.label, why=quoted(misfit.reason))
    )


def _patched(base: Candidate) -> Candidate:
    label = f"{base.build.label}{PATCHED}"
    build = base.build.model_copy(update={"label": label, "kind": "patch"})
    return replace(base, target=replace(base.target, build=label), build=build)


def _ending_in(builds: BuildRange, *last: Candidate) -> BuildRange:
    line = [*builds.candidates, *last]
    return replace(builds, candidates=line, named=(*builds.named, *range(len(builds.candidates), len(line))))


def _on_a_nightly(candidates: Candidates, builds: BuildRange, patch: Patch, why: Reason) -> Chosen:
    """The one nearest to the day of the patch's base, else the newest. It is then the only build to compare with."""
    listed = candidates.catalog(nightlies=True)
    if isinstance(listed, Need):
        return listed
    nightlies = [each for each in reversed(listed.value.nightlies) if each.wheels]
    nightly = min(nightlies, key=lambda each: days_between(each.date, patch.day), default=None)
    if not nightly or nightly.label == builds.candidates[-2].build.label:
        return Done(builds)
    (base,) = candidates.wheels([nightly])
    return Done(BuildRange([base, _patched(base)], (0, 1), catalog=listed.value, limits=(why,)))


def _from_source(candidates: Candidates, builds: BuildRange, base: Candidate) -> Chosen:
    """The wheel's commit is built without the patch too, or our own way of building might pass for a cure."""
    revision = Revision(name=base.build.label, date=base.build.date if base.kind == "nightly" else None)
    history = candidates.history(revision, revision)
    if isinstance(history, Need):
        return history
    if not history.value.commits:
        return Done(reason("end_without_evidence", build=base.build.label + PATCHED, why=quoted(history.value.problem)))
    (unpatched,) = candidates.commits(history.value.commits[-1:], base.python)
    named = unpatched.build.model_copy(update={"label": base.build.label, "commit": unpatched.build.label})
    return Done(_ending_in(builds, unpatched, _patched(replace(unpatched, build=named))))
