"""Narrows a boundary to a commit whose change lasts, and into a merge where a merge is the culprit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.bisect.samples import ChangePoint
from bot.builds.model import Aftermath, Build, Changes, Revision, pull_request_of
from bot.model.finding import Culprit
from bot.model.lookups import ChangesThatRan
from bot.model.need import Done, Need, Step, once
from bot.model.target import Candidate
from bot.oracles.oracle import Oracle
from bot.reasons import Reason, reason
from bot.stages.bisecting import narrow, reach, read, require, require_as_built
from bot.stages.blame.guidance import guide
from bot.stages.blame.lasting import point_in_force, read_aftermath, run_later_commits, seems_undone
from bot.targets.candidates import Candidates
from bot.targets.coverage import coverage_of
from bot.verdict.facts import Bisection, Cause, Sides
from bot.verdict.pattern import caveat


@dataclass(frozen=True)
class Search:
    """One change, followed into finer and finer builds."""

    candidates: Candidates
    oracle: Oracle
    rising: bool | None  # the direction of the change; None takes any
    start: str = ""  # once it is among commits: the first of them
    ends: tuple[str, ...] = ()  # and those up to which it must last, the farthest first

    def along(
        self, line: Sequence[Candidate], *, said_to_differ: bool = True
    ) -> tuple[Bisection, ChangePoint | None, Need[None] | None]:
        last = len(line) - 1
        reported = (0 if self.rising is False else last) if said_to_differ else None
        found = read(self.oracle, line, reported=reported, said_to_differ=said_to_differ)
        need = require(found, [0, last], reason("end_of_range")) or reach(found, 0) or reach(found, last)
        point = None if need else point_in_force(found, self.rising)
        need = need or narrow(found)
        return found, point if not need or self.oracle.evidence.exhausted else None, need

    def among(self, line: Sequence[Candidate]) -> "Search":
        return replace(self, start=line[0].build.label, ends=(*self.ends, line[-1].build.label))

    def python_of(self, candidate: Candidate) -> str | None:
        return self.oracle.evidence.records_of(candidate.target)[0].environment.python


def follow_line(
    search: Search, cause: Cause, line: Sequence[Candidate], stand_ins: Sides | None = None
) -> tuple[Step[Cause], Bisection | None]:
    """With it comes the finished search, if that has found no change."""
    guided = guide(search.oracle, line, stand_ins)
    if isinstance(guided, Need):
        return once(cause, guided), None
    found, point, need = search.along(guided.value)
    cause = replace(cause, bisections=(*cause.bisections, found))
    if point:
        named = name_culprit(search.among(line), cause, found, point)
        return once(named.value, need, named), None
    return once(cause, need), None if need else found


def name_culprit(search: Search, cause: Cause, found: Bisection, point: ChangePoint) -> Step[Cause]:
    """The commits at this point, unless their change is undone later."""
    evidence, old, new = search.oracle.evidence, found.candidates[point.before], found.candidates[point.after]
    unproven = replace(cause, culprit=None, commits=None)
    if evidence.is_overlaid(old.target) or evidence.is_overlaid(new.target):
        return Done(remark(unproven, reason("only_overlaid")))
    if not point.settled or point.gradual or point.blurred:
        return _name_suspects(search, cause, found, point)
    asked = read_aftermath(evidence, old, new, search.start, search.ends)
    if isinstance(asked, Need):
        return once(unproven, asked)
    aftermath = asked.value
    if aftermath.problem:
        return Done(remark(unproven, reason("no_history", problem=aftermath.problem)))
    onward = [old.build, new.build, *aftermath.commits]
    path = read(search.oracle, search.candidates.commits(onward, search.python_of(new), like=new.as_built))
    if need := run_later_commits(path, aftermath, found.estimate.noisy):
        return once(remark(unproven, reason("may_not_last", commit=new.build.label)), need)
    lasting = point_in_force(path, search.rising)
    if seems_undone(path) and len(path.points) > 1 and not (lasting and lasting.before == 0):
        return _name_later(search, unproven, path, lasting)
    if aftermath.revert:
        why = reason("outlasts_revert", commit=new.build.label, revert=aftermath.revert)
        suspects = [*(each.build for each in found.candidates[point.before : point.after]), *onward[1:]]
        return Done(remark(name_range(search, cause, suspects), why))
    named = _name_suspects(search, cause, found, point)
    is_named = named.value.commits == (old, new)  # and not a commit that it merged, which has its own aftermath
    return once(_with_history(named.value, aftermath) if is_named else named.value, named)


def _name_later(search: Search, cause: Cause, path: Bisection, point: ChangePoint | None) -> Step[Cause]:
    """The change that `path` starts with was undone, and `point` is where it came back."""
    cause = replace(cause, bisections=(*cause.bisections, path))
    if not point:
        return Done(remark(cause, reason("undone", commit=path.label(1))))
    moved = {path.label(0): path.label(point.before), path.label(1): path.label(point.after)}
    closer = moved | {side: moved.get(build, build) for side, build in cause.closer.items()}
    return name_culprit(search, replace(cause, closer=closer), path, point)


def _with_history(cause: Cause, aftermath: Aftermath) -> Cause:
    if landing := aftermath.first_landing:
        cause = remark(cause, reason("first_landing", commit=landing[0], revert=landing[1]))
    return replace(cause, notes=(reason("later_not_run", count=aftermath.not_run),)) if aftermath.not_run else cause


def _name_suspects(search: Search, cause: Cause, found: Bisection, point: ChangePoint) -> Step[Cause]:
    suspects = found.candidates[point.before : point.after + 1]
    if len(suspects) > 2 or not point.settled:
        cause = name_range(search, cause, [suspect.build for suspect in suspects], point.confidence)
        if point.settled and not (point.gradual or point.blurred):
            cause = remark(cause, reason("suspects_skipped", why=found.why_absent(point.before + 1)))
        elif point.settled and cause.bisections and (shape := caveat(found, point)):  # else the verdict says it
            cause = remark(cause, reason("among_commits", why=shape))
        return Done(cause)
    parent, commit = suspects
    merge, changes = cause.culprit, _changes_that_ran(search, parent, commit)
    culprit = Culprit(
        kind="commit",
        commit=commit.build.label,
        subject=commit.build.subject,
        pull_request=pull_request_of(commit.build) or (merge and merge.pull_request),
        lines=changes.value.lines if changes.value else (),
        confidence=point.confidence * ((merge and merge.confidence) or 1),
        fixes=search.rising is False,
    )
    cause = replace(cause, culprit=culprit, commits=(parent, commit), compare_url=None)
    entered = _enter_merge(search, cause, parent, commit)
    return once(entered.value, entered, changes)


def _changes_that_ran(search: Search, parent: Candidate, commit: Candidate) -> Need[None] | Done[Changes]:
    evidence = search.oracle.evidence
    coverage = coverage_of(evidence, parent), coverage_of(evidence, commit)
    if not any(coverage):
        return Done(Changes())
    repo, old, new = str(evidence.recipe.repo), parent.build.label, commit.build.label
    return evidence.ask(ChangesThatRan(repo=repo, old=old, new=new, coverage=coverage))


def _enter_merge(search: Search, cause: Cause, before: Candidate, merge: Candidate) -> Step[Cause]:
    """Where no merged branch shows the change, the merge itself stays the culprit."""
    for parent in (parent for parent in merge.build.parents if parent != before.build.label):
        history = search.candidates.history(Revision(commit=before.build.label), Revision(commit=parent))
        if isinstance(history, Need):
            return once(cause, history)
        commits = history.value.commits
        if len(commits) < 2:
            continue
        line = search.candidates.commits(commits, search.python_of(merge), like=merge)
        found, point, need = search.along(line, said_to_differ=False)
        cause = replace(cause, bisections=(*cause.bisections, found))
        if point:
            named = name_culprit(search, cause, found, point)
            return once(named.value, need, named)
        if need := need or require_as_built(found, [0, len(commits) - 1], reason("own_wheel")):
            return once(name_range(search, cause, [*commits, merge.build]), need)
        if {0, len(commits) - 1} & found.samples.broken:
            return Done(remark(name_range(search, cause, [*commits, merge.build]), reason("merge_unbuildable")))
    return Done(cause)


def name_range(search: Search, cause: Cause, commits: Sequence[Build], confidence: float | None = None) -> Cause:
    """`commits` starts with the last one that is known to be on the old side."""
    task, suspects = search.oracle.evidence.task, tuple(commit.label for commit in commits[1:])
    culprit = Culprit(kind="range", commits=suspects, confidence=confidence, fixes=search.rising is False)
    web_url = task.web_url or task.profile.source
    url = web_url and f"{web_url}/compare/{commits[0].label}...{commits[-1].label}"
    return replace(cause, culprit=culprit, commits=None, compare_url=url)


def remark(cause: Cause, said: Reason) -> Cause:
    return replace(cause, remarks=(*cause.remarks, said))
