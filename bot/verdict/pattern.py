"""The shape of one bisection: which segments show the symptom, and which change points that turns on."""

import itertools
import statistics
from dataclasses import dataclass

from bot.bisect.samples import ChangePoint
from bot.builds.releases.selection import version_of
from bot.model.finding import Boundary
from bot.model.target import Target
from bot.reasons import Reason, reason
from bot.recipe.settings import VerdictKind
from bot.verdict.facts import Bisection


@dataclass(frozen=True)
class Pattern:
    kind: VerdictKind
    broke: ChangePoint | None = None
    fixed: ChangePoint | None = None
    ground: Reason | None = None

    @property
    def points(self) -> list[ChangePoint]:
        return [point for point in (self.broke, self.fixed) if point]


def pattern_of(bisection: Bisection, reported: int | None) -> Pattern:
    """With several failing segments, it describes the one that holds the reported build, else the newest."""
    segments, points = bisection.segments, bisection.points
    if doubt := _doubt(bisection):
        return Pattern("inconclusive", ground=doubt)
    if bisection.oracle.scale == "identity":
        up_to_reported = [point for point in points if reported is not None and point.after <= reported]
        return Pattern("changed", (up_to_reported or points)[-1]) if points else Pattern("not_reproduced")
    bad = _bad_segments(bisection, reported)
    if not any(bad) and any(_differs(bisection, at) for at in bisection.seen):
        return Pattern("inconclusive", ground=reason("neither"))
    if all(bad) or not any(bad):
        return Pattern("always_fails" if any(bad) else "not_reproduced")
    failing = [number for number, is_bad in enumerate(bad) if is_bad]
    first = last = next((number for number in failing if reported in segments[number].positions), failing[-1])
    while first and bad[first - 1]:
        first -= 1
    while last + 1 < len(bad) and bad[last + 1]:
        last += 1
    flaky = bisection.oracle.scale == "failure" and segments[first].level < 1
    broke, fixed = points[first - 1] if first else None, points[last] if last < len(points) else None
    if fixed and _differs(bisection, fixed.after):
        return Pattern("changed", fixed, ground=reason("reported_ends"))
    if broke and _differs(bisection, broke.before):
        if not fixed:
            return Pattern("changed", broke, ground=reason("reported_starts"))
        broke = None
    if broke and not fixed and _after_the_report(bisection, broke.after):
        return Pattern("changed", broke, ground=reason("after_the_report"))
    ground = next((why for point in (broke, fixed) if point and (why := caveat(bisection, point))), None)
    if flaky:
        ground = reason("flaky", **_rate(bisection, segments[first].positions))
    return Pattern("regression" if bad[-1] else "fixed", broke, fixed, ground)


def caveat(bisection: Bisection, point: ChangePoint) -> Reason | None:
    """Where a metric's change is something other than one sure step."""
    metric, builds = bisection.oracle.metric, (bisection.label(point.before), bisection.label(point.after))
    if point.gradual or point.blurred:
        return reason("gradual" if point.gradual else "blurred", metric=metric, builds=builds)
    return reason("rests_on_few_builds", metric=metric, count=len(bisection.seen)) if point.few_builds else None


def unexplained(bisection: Bisection) -> Reason | None:
    """Why builds whose metric differs get no change point."""
    if not (code := bisection.estimate.unexplained):
        return None
    oracle = bisection.oracle
    means = {each.target.build: statistics.fmean(oracle.measures(each.target)) for each in bisection.ran}
    low, high = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
    return reason(code, metric=oracle.metric, low=means[low], low_build=low, high=means[high], high_build=high)


def marked_failing(bisection: Bisection, reported: int | None) -> frozenset[Target]:
    """The builds that fail by comparison with others, though each of their runs passes."""
    if not bisection.oracle.marks_builds or not bisection.seen:
        return frozenset()
    segments = zip(bisection.segments, _bad_segments(bisection, reported), strict=True)
    return frozenset(bisection.candidates[at].target for segment, bad in segments if bad for at in segment.positions)


def boundaries_of(bisection: Bisection) -> list[Boundary]:
    target, oracle, segments = bisection.candidates[0].target, bisection.oracle, bisection.segments
    found = []
    for point, *sides in zip(bisection.points, segments, segments[1:], strict=False):
        kinds = {"failure": ("fixed", "broke"), "level": ("better", "worse"), "identity": ("changed", "changed")}
        levels = [side.level for side in sides] if bisection.estimate.noisy else None
        if oracle.scale == "level":
            runs = [[v for at in s.positions for v in oracle.measures(bisection.candidates[at].target)] for s in sides]
            levels = [statistics.fmean(values) for values in runs]
        fields = {"device": target.device, "variant": target.variant, "kind": kinds[oracle.scale][point.rising]}
        fields |= {"before": bisection.label(point.before), "after": bisection.label(point.after)}
        certainty = {"confidence": point.confidence, "settled": point.settled}
        found.append(Boundary.model_validate({**fields, **certainty, "metric": oracle.metric, "levels": levels}))
    return found


def _differs(bisection: Bisection, position: int) -> bool:
    oracle = bisection.oracle
    return "differs" in map(oracle.outcome, oracle.results([bisection.candidates[position]]))


def _after_the_report(bisection: Bisection, position: int) -> bool:
    """What first shows in a release that the reporter cannot have had is not what they saw, and may be the fix."""
    claims, candidate = bisection.oracle.recipe.hints.claims, bisection.candidates[position]
    if candidate.kind == "main":  # the reporter's main is older than a release that they did not know
        candidate = next((each for each in bisection.candidates[::-1] if each.kind == "release"), candidate)
    newest, own = version_of((claims and claims.newest_version) or ""), version_of(candidate.target.build)
    return bool(newest and own and candidate.kind == "release" and own.release[: len(newest.release)] > newest.release)


def _bad_segments(bisection: Bisection, reported: int | None) -> list[bool]:
    levels, scale = [segment.level for segment in bisection.segments], bisection.oracle.scale
    if len(levels) == 1:
        return [scale == "failure" and levels[0] > 0]
    # Half the smallest step: a level that is nearer than this to the best one has recovered.
    margin = min((abs(a - b) for a, b in itertools.pairwise(levels)), default=0) / 2
    if scale != "level":
        return [level > min(levels) + margin for level in levels]
    worse = [level > min(levels[: number + 1]) + margin for number, level in enumerate(levels)]
    if any(worse):
        return worse
    # It only ever improved. That fixes something, unless the complaint is about the improved build.
    complaint_stands = reported is not None and reported in bisection.segments[-1].positions
    return [not complaint_stands and number < len(levels) - 1 for number in range(len(levels))]


def _doubt(bisection: Bisection) -> Reason | None:
    broken = bisection.samples.broken
    if not bisection.seen:
        last = max(broken & bisection.tried.keys() or broken, default=None)
        if last is None:
            return reason("nothing_run")
        return reason("no_build_gave_evidence", build=bisection.label(last), why=bisection.why_absent(last))
    for point in bisection.points:
        sides = [side.positions for side in bisection.segments if {point.before, point.after} & {*side.positions}]
        if not point.settled and min(len(bisection.values_at(side)) for side in sides) < 2:
            return reason("unconfirmed", builds=(bisection.label(point.before), bisection.label(point.after)))
    if bisection.points:
        return None
    if bisection.oracle.scale == "failure" and bisection.estimate.noisy:
        return reason("repeats_disagree", **_rate(bisection, bisection.seen))
    return reason("within_noise") if bisection.estimate.undecided else unexplained(bisection)


def _rate(bisection: Bisection, positions: list[int]) -> dict[str, float]:
    values = bisection.values_at(positions)
    return {"failures": int(sum(values)), "runs": len(values), "share": sum(values) / len(values)}
