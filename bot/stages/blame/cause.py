"""Goes on from a boundary to what caused it: a dependency, else a nightly and a commit."""

from dataclasses import replace

from bot.bisect.change_points import FEWEST_TO_CONFIRM
from bot.bisect.samples import ChangePoint
from bot.model.need import Done, Need, Step, gather, once
from bot.model.target import Candidate
from bot.oracles.oracle import Oracle
from bot.stages.blame.between_wheels import search_commits
from bot.stages.blame.commits import Search, name_culprit
from bot.stages.blame.dependencies import search_between_commits, search_dependencies
from bot.stages.blame.flavour import search_flavour
from bot.stages.blame.nightlies import search_nightlies
from bot.targets.candidates import Candidates
from bot.targets.templates import may_overlay
from bot.verdict.builder import conclusion, deciding_point, kind_of, sides_of
from bot.verdict.facts import Cause, DeviceResult, Sides


def find_cause(result: DeviceResult) -> Step[Cause]:
    return _explain(result, sides_of(result), deciding_point(result))


def find_fix(result: DeviceResult) -> Step[Cause]:
    """A bisect of a bug that is fixed also says by what. Where its start is not known, that is its cause too."""
    pattern, found = conclusion(result), result.bisection
    if pattern.kind != "fixed" or not pattern.fixed or not found or found.oracle.evidence.task.mode != "bisect":
        return Done(Cause())
    return _explain(result, found.sides(pattern.fixed), pattern.fixed)


def swap_meanwhile(result: DeviceResult) -> Need[None] | None:
    """For a runner that is idle while a boundary gets its last repeats. Both sides have agreed twice by then."""
    found, point, sides = result.bisection, deciding_point(result), sides_of(result)
    if not found or not point or not sides or point.settled or point.after - point.before > 1:
        return None
    evidence, runs = found.oracle.evidence, min(len(found.samples.values[at]) for at in (point.before, point.after))
    steady = runs >= FEWEST_TO_CONFIRM and not found.estimate.noisy and found.oracle.scale != "level"
    wanted = evidence.slots > 1 and not (evidence.task.pull_request or evidence.provisional)
    return gather(search_dependencies(found.oracle, *sides)) if steady and wanted else None


def _explain(result: DeviceResult, sides: Sides | None, point: ChangePoint | None) -> Step[Cause]:
    found, oracle = result.bisection, result.oracle
    if not found or not oracle or not sides or oracle.evidence.task.pull_request:
        return Done(Cause())
    task = oracle.evidence.task
    candidates = Candidates(oracle.evidence, result.device, result.variant, sides[0].target.script)
    search = Search(candidates, oracle, point.rising if point and oracle.scale != "identity" else None)
    swaps: Step[Cause] = Done(Cause())
    deeper: Step[Cause] = Done(Cause())
    if point and found.candidates[0].kind == "commit":
        deeper = name_culprit(search.among(found.candidates), Cause(), found, point)
    else:
        swaps = _search_surroundings(oracle, sides)
        if isinstance(swaps, Need) and oracle.evidence.provisional and may_overlay(oracle.evidence, sides[1]):
            swaps = Done(swaps.value)  # such commits are cheap, and a culprit among them gets swaps of its own
        wanted = task.mode == "bisect" or (task.auto_bisect and kind_of(result) == "regression")
        listed = result.range and result.range.catalog
        if point and listed and wanted and isinstance(swaps, Done) and not swaps.value.culprit:
            end = found.candidates[-1 if result.range and result.range.ends_only else point.after]
            deeper = _below_releases(search, found.candidates[point.before], found.candidates[point.after], end)
    if isinstance(deeper, Done) and (commits := deeper.value.commits):
        between = search_between_commits(oracle, *commits, fixes=search.rising is False)
        swaps = once(between.value if between.value.culprit or not swaps.value.changes else swaps.value, between)
    culprit = swaps.value.culprit or deeper.value.culprit
    cause = replace(
        deeper.value,
        culprit=culprit and culprit.model_copy(update={"fixes": search.rising is False}),
        remarks=(*swaps.value.remarks, *deeper.value.remarks),
        changes=swaps.value.changes,
        dependency_sides=swaps.value.dependency_sides,
    )
    return once(cause, swaps, deeper)


def _search_surroundings(oracle: Oracle, sides: Sides) -> Step[Cause]:
    flavour = search_flavour(oracle, *sides)
    if isinstance(flavour, Need) or flavour.value.culprit:
        return flavour
    swaps = search_dependencies(oracle, *sides)
    return once(replace(swaps.value, remarks=(*flavour.value.remarks, *swaps.value.remarks)), swaps)


def _below_releases(search: Search, old: Candidate, new: Candidate, end: Candidate) -> Step[Cause]:
    nightlies = search_nightlies(search, old, new)
    cause, before, after = nightlies.value
    if isinstance(nightlies, Need):
        return once(cause, nightlies)
    if search.oracle.evidence.task.mode == "bisect":
        cause = replace(cause, closer={old.target.build: before.target.build, new.target.build: after.target.build})
    return search_commits(search, cause, before, after, end)
