"""The one place that makes a verdict. It is never kept or amended: whoever needs it makes it from the facts."""

from dataclasses import replace

from bot.bisect.samples import ChangePoint
from bot.model.finding import Verdict
from bot.reasons import Reason, reason
from bot.recipe.settings import VerdictKind
from bot.verdict.drafts import held_to_the_report
from bot.verdict.facts import Bisection, BuildRange, DeviceResult, Sides
from bot.verdict.limits import limits_of
from bot.verdict.pattern import Pattern, pattern_of
from bot.verdict.proof import unproven


def verdict_of(result: DeviceResult) -> Verdict:
    bisection, pattern = result.bisection, conclusion(result)

    def label(point: ChangePoint | None, side: str) -> str | None:
        found = bisection.label(getattr(point, side)) if bisection and point else None
        return result.cause.closer.get(found or "", found)

    points = result.other_day.points[:1] if result.other_day else pattern.points
    ran = [candidate.target.build for candidate in bisection.ran] if bisection else []
    limits = limits_of(bisection, pattern) if bisection and ran else []
    if (ground := pattern.ground) and ground.code == "end_without_evidence":
        said = reason("no_evidence", builds=[ground.facts["build"]], why=ground.facts["why"])
        limits = [each for each in limits if each != said]
    before, after = label(pattern.broke, "before"), label(pattern.broke, "after")
    return Verdict(
        kind=pattern.kind,
        last_good=None if pattern.may_be_the_fix else before,
        first_bad=None if pattern.may_be_the_fix else after,
        changed_between=(before, after) if pattern.kind == "changed" and before and after else None,
        first_fixed=label(pattern.fixed, "after"),
        reason=pattern.ground,
        device=result.device,
        variant=result.variant,
        confidence=min((point.confidence for point in points), default=None),
        oldest=ran[0] if ran else None,
        newest=ran[-1] if ran else None,
        limits=(*limits, *(result.range.limits if result.range else ()), *filter(None, [result.spent])),
    )


def provisional_verdict(result: DeviceResult) -> Verdict | None:
    """As soon as each end has run once."""
    found, builds = result.bisection, result.range
    if not found or not builds or not found.seen or found.samples.pending & {0, len(found.candidates) - 1}:
        return None
    if len(found.seen) < min(2, len(found.candidates)) and not builds.open_ended:
        return None
    settled = replace(found.estimate, change_points=[replace(point, settled=True) for point in found.points])
    verdict = verdict_of(replace(result, bisection=replace(found, estimate=settled), finished=True, exhaustive=True))
    return None if verdict.kind == "inconclusive" else verdict


def no_verdict(why: Reason | None = None) -> Verdict:
    return verdict_of(DeviceResult("cpu", None, objection=why))


def kind_of(result: DeviceResult) -> VerdictKind:
    return conclusion(result).kind


def conclusion(result: DeviceResult) -> Pattern:
    pattern, bisection = _shown_by_the_builds(result), result.bisection
    draft = bisection.oracle.recipe.hints.draft if bisection else None
    return held_to_the_report(pattern, draft, result) if draft else pattern


def _shown_by_the_builds(result: DeviceResult) -> Pattern:
    """The bisection's own pattern, unless another fact overrules it."""
    bisection, builds = result.bisection, result.range
    if result.objection or not bisection or not builds:
        return Pattern("inconclusive", ground=result.objection)
    pattern = pattern_of(bisection, builds.reported)
    if not result.finished and not pattern.points and pattern.kind != "inconclusive":
        return Pattern("inconclusive", ground=reason("unfinished"))
    last = len(bisection.candidates) - 1
    if result.finished and bisection.candidates[last].kind == "patch" and bisection.seen[-1:] != [last]:
        absent = reason("end_without_evidence", build=bisection.label(last), why=bisection.why_absent(last))
        return Pattern("inconclusive", ground=absent)
    if result.worse_than_peer:
        pattern = Pattern("always_fails", ground=result.worse_than_peer)
    if result.other_day:
        target = result.other_day.candidates[1].target
        day = target.override and target.override.day
        passes = pattern.kind == "always_fails"
        ground = reason("passes_another_day" if passes else "fails_another_day", build=target.build, day=day)
        return Pattern("regression", ground=ground)
    if result.exhaustive and (why := unproven(pattern.kind, bisection, builds)):
        return Pattern("inconclusive", ground=why)
    return _between_ends(pattern, bisection, builds) if result.finished and builds.ends_only else pattern


def deciding_point(result: DeviceResult) -> ChangePoint | None:
    return next(iter(conclusion(result).points), None)


def sides_of(result: DeviceResult) -> Sides | None:
    """The good and the bad candidate that the verdict rests on."""
    if result.other_day:
        return result.other_day.sides(result.other_day.points[0])
    point = deciding_point(result)
    return result.bisection.sides(point) if result.bisection and point else None


def contrast(result: DeviceResult) -> Sides | None:
    """The sides of the boundary, else the CPU and the device that always fails."""
    sides, bisection, oracle = sides_of(result), result.bisection, result.oracle
    if sides or not bisection or not oracle or result.device == "cpu" or kind_of(result) != "always_fails":
        return sides
    bad = bisection.ran[-1]
    good = bad.on("cpu", result.variant)
    return (good, bad) if any(oracle.outcome(each) == "pass" for each in oracle.results([good])) else None


def _between_ends(pattern: Pattern, bisection: Bisection, builds: BuildRange) -> Pattern:
    """A claim about two named ends needs evidence from both, in the direction that was claimed."""
    missing = [at for at in (0, len(builds.candidates) - 1) if at not in bisection.seen]
    if missing and bisection.seen:
        why = reason("end_without_evidence", build=bisection.label(missing[-1]), why=bisection.why_absent(missing[-1]))
        return Pattern("inconclusive", ground=why)
    if builds.seeks_fix is None:
        return pattern
    if pattern.kind in ("always_fails", "not_reproduced") and builds.doubt:
        return Pattern("inconclusive", ground=builds.doubt)
    if pattern.kind in ("always_fails", "not_reproduced"):
        return replace(pattern, ground=reason("both_fail" if pattern.kind == "always_fails" else "both_pass"))
    if pattern.kind == ("regression" if builds.seeks_fix else "fixed"):
        return Pattern("inconclusive", ground=reason("ends_swapped"))
    return pattern
