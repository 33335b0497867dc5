"""Goes on from two wheels to the commits between them. Compiled code is built only where it is to blame."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from bot.builds.model import Build, History, Revision, Weighed
from bot.model.need import Done, Need, Step, once
from bot.model.target import Candidate
from bot.reasons import reason
from bot.stages.bisecting import narrow, read, require
from bot.stages.blame.commits import Search, follow_line, name_range, remark
from bot.stages.blame.guidance import weigh
from bot.stages.blame.lasting import point_in_force
from bot.stages.locate.binaries import native_changes
from bot.targets.binaries import as_binaries, can_build, has_binaries, may_lay
from bot.targets.lines import CommitLine
from bot.verdict.facts import Bisection, Cause, Sides
from bot.verdict.pattern import unexplained

MAX_LIKELIEST = 3
NEEDS_BUILD_LINE = reason("needs_build_line")


def search_commits(search: Search, cause: Cause, old: Candidate, new: Candidate, end: Candidate) -> Step[Cause]:
    """The change lies between `old` and `new`, and is said to last until `end`."""
    evidence, task = search.oracle.evidence, search.oracle.evidence.task
    revisions = _revision(search, old), _revision(search, new)
    if not task.recipe.repo:
        names = [revision.commit or f"v{revision.name}" for revision in revisions]
        known = all(revision.commit for revision in revisions) or old.kind == new.kind == "release"
        url = f"{task.profile.source}/compare/{names[0]}...{names[1]}" if task.profile.source and known else None
        return Done(remark(replace(cause, compare_url=url), reason("name_the_repository")))
    listed = search.candidates.history(*revisions)
    if isinstance(listed, Need):
        return once(cause, listed)
    history = listed.value
    if len(history.commits) < 2:
        why = reason("no_history", problem=history.problem) if history.problem else reason("no_commits")
        return Done(remark(cause, why))
    if end.target != new.target:
        beyond = search.candidates.history(revisions[1], _revision(search, end))
        if isinstance(beyond, Need):
            return once(cause, beyond)
        search = replace(search, ends=() if beyond.value.problem else (beyond.value.new,))
    if may_lay(evidence) and (has_binaries(old.build) or has_binaries(new.build)):
        laid = _search_python(search, cause, history, (old, new))
        cause = laid.value
        is_settled = cause.commits or any(each.code == "follows_binaries" for each in cause.remarks)
        if isinstance(laid, Need) or is_settled:
            return laid
    if not can_build(task):
        return Done(remark(cause if cause.culprit else name_range(search, cause, history.commits), NEEDS_BUILD_LINE))
    return _search_built(search, replace(cause, culprit=None, remarks=()), history, (old, new))


def _search_built(search: Search, cause: Cause, history: History, wheels: Sides) -> Step[Cause]:
    line = search.candidates.commits(history.commits, search.python_of(wheels[1]), release=wheels[1].build)
    followed, found = follow_line(search, cause, line, wheels)
    return Done(_explain_no_change(search, followed.value, found, history)) if found else followed


def _search_python(search: Search, cause: Cause, history: History, wheels: Sides) -> Step[Cause]:
    """Lays each commit's Python over the newer binaries, and then over the older ones."""
    made_from = zip(wheels, (history.old, history.new), strict=True)
    likes = [as_binaries(wheel, commit) for wheel, commit in made_from if has_binaries(wheel.build)][::-1]
    lines = [search.candidates.commits(history.commits, like=each) for each in likes]
    ranges: list[Cause] = []
    unchanged: list[Bisection] = []
    for line in lines:
        followed, found = follow_line(search, cause, line)
        if isinstance(followed, Need):
            return followed
        if followed.value.commits:
            others = [each for each, own in zip(likes, lines, strict=True) if own is not line]
            return _confirm_on(search, followed.value, others[0]) if others else followed
        cause = replace(cause, bisections=followed.value.bisections)
        unchanged += [found] if found else []
        ranges += [followed.value] if followed.value.culprit else []
    if len(unchanged) == 2 and unchanged[0].seen:
        return _search_binaries(search, cause, history, lines, unchanged[0].seen[0], wheels)
    narrowest = min(ranges, key=lambda each: len((each.culprit and each.culprit.commits) or ()), default=cause)
    return Done(replace(narrowest, bisections=cause.bisections))


def _confirm_on(search: Search, cause: Cause, binaries: Candidate) -> Step[Cause]:
    """The culprit and its parent, on the other wheel's binaries."""
    assert cause.commits
    pair = read(search.oracle, search.candidates.commits([each.build for each in cause.commits], like=binaries))
    cause = replace(cause, bisections=(*cause.bisections, pair))
    if need := require(pair, [0, 1], reason("other_binaries")):
        return once(cause, need)
    values = [pair.samples.values.get(at) for at in (0, 1)]
    if not all(values):
        return Done(remark(cause, reason("unfit_binaries", build=binaries.build.label)))
    if search.oracle.scale == "level" and (need := narrow(pair)):
        return once(cause, need)
    agrees = point_in_force(pair, search.rising)
    return Done(cause if agrees else remark(cause, reason("binaries_disagree", build=binaries.build.label)))


def _search_binaries(
    search: Search, cause: Cause, history: History, lines: Sequence[CommitLine], at: int, wheels: Sides
) -> Step[Cause]:
    """Native code is to blame only if one and the same Python behaves differently on the two sets of binaries."""
    _, point, need = search.along([lines[1][at], lines[0][at]])
    if need or not point:
        return once(cause, need)
    native = native_changes(search.candidates, history.commits)
    weighed = weigh(search.oracle, lines[0], wheels)
    if isinstance(native, Need) or isinstance(weighed, Need):
        return once(cause, native, weighed)
    suspects = [each for each in history.commits[1:] if each.label not in native.value.python_only]
    if not suspects:
        return Done(remark(remark(cause, reason("follows_binaries")), reason("no_native_commit")))
    named = name_range(search, remark(cause, reason("follows_binaries")), [history.commits[0], *suspects])
    named = _rank(named, native.value.authored or [each.label for each in suspects], weighed.value)
    if not can_build(search.oracle.evidence.task):
        return Done(remark(named, NEEDS_BUILD_LINE))
    return _build_native(search, named, history.commits, suspects, wheels[1])


def _rank(named: Cause, suspects: Sequence[str], weighed: Weighed) -> Cause:
    assert named.culprit
    weights = {each.label: weight for each, weight in zip(weighed.commits, weighed.weights, strict=True)}
    subjects = {each.label: each.subject for each in weighed.commits}
    ranked = tuple(sorted(suspects, key=lambda label: -weights.get(label, 0)))
    likeliest = [reason("suspect", commit=each, subject=subjects.get(each) or "") for each in ranked[:MAX_LIKELIEST]]
    culprit = named.culprit.model_copy(update={"commits": tuple(suspects), "ranked": ranked})
    return remark(replace(named, culprit=culprit), reason("likeliest", commits=likeliest))


def _build_native(
    search: Search, named: Cause, commits: Sequence[Build], suspects: Sequence[Build], new: Candidate
) -> Step[Cause]:
    """Only the suspects and their parents. The native commits stay the answer unless one of them is singled out."""
    own = {each.label for each in suspects}
    wanted = own | {before.label for before, each in pairwise(commits) if each.label in own}
    line = search.candidates.commits([each for each in commits if each.label in wanted], search.python_of(new))
    unnamed = replace(named, culprit=None, remarks=(reason("follows_binaries"),))
    followed, found = follow_line(replace(search, ends=(*search.ends, commits[-1].label)), unnamed, list(line))
    sides = followed.value.commits
    if sides and sides[0].build.label in sides[1].build.parents:
        return followed
    if found and found.samples.broken:
        named = remark(named, reason("commits_unbuildable", why=found.why_absent(max(found.samples.broken))))
    return once(replace(named, bisections=followed.value.bisections), followed)


def _explain_no_change(search: Search, cause: Cause, found: Bisection, history: History) -> Cause:
    broken = found.samples.broken
    if len(found.seen) < 2 or {0, len(history.commits) - 1} & broken:
        # The change hides among the commits that cannot be built, at one end or throughout.
        why = reason("commits_unbuildable", why=found.why_absent(max(broken, default=0)))
        return remark(name_range(search, cause, history.commits), why)
    if varies := unexplained(found):
        return remark(cause, reason("among_commits", why=varies))
    if history.commits[0].label != history.old:
        return remark(cause, reason("merge_base_differs", build=history.commits[0].label))
    return remark(cause, reason("wheels_differ"))


def _revision(search: Search, candidate: Candidate) -> Revision:
    named = (result.commit for result in search.oracle.results([candidate]) if result.commit)
    commit = candidate.build.commit or next(named, None)
    date = candidate.build.date if candidate.kind == "nightly" else None
    return Revision(commit=commit, name=candidate.target.build, date=date)
