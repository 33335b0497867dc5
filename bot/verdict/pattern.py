"""The shape of one bisection: which segments show the symptom, and which change points that turns on."""

import itertools
import statistics
from dataclasses import dataclass

from bot.bisect.samples import ChangePoint
from bot.builds.releases.selection import version_of
from bot.model.finding import Boundary
from bot.model.target import Target
from bot.oracles.oracle import Fit
from bot.reasons import Reason, reason
from bot.recipe.settings import VerdictKind
from bot.verdict.facts import Bisection, Segment


@dataclass(frozen=True)
class Pattern:
    kind: VerdictKind
    broke: ChangePoint | None = None
    fixed: ChangePoint | None = None
    ground: Reason | None = None
    may_be_the_fix: bool = False  # the report is about a build before the change, which is then not a good one

    @property
    def points(self) -> list[ChangePoint]:
        return [point for point in (self.broke, self.fixed) if point]


def pattern_of(bisection: Bisection, reported: int | None) -> Pattern:
    if doubt := _doubt(bisection):
        return Pattern("inconclusive", ground=doubt)
    if bisection.oracle.scale == "identity":
        return _change_in(bisection, reported)
    bad = _bad_segments(bisection, reported)
    if all(bad):
        return Pattern("always_fails")
    if not any(bad):
        cleared = Pattern("not_reproduced", ground=bisection.oracle.explanation)
        neither = any(_differs(bisection, at) for at in bisection.seen)
        return Pattern("inconclusive", ground=reason("neither")) if neither else cleared
    spell = _spell_of(bisection, bad, reported)
    # Where eager is the judge, the report's own words and versions cannot turn the direction round.
    for doubt_direction in DOUBTS_OF_OUTCOME if bisection.oracle.fit == Fit.REFERENCE else DOUBTS_OF_DIRECTION:
        if changed := doubt_direction(spell):
            return changed
    # A start that is not known to be a worsening is left out.
    broke = None if spell.broke and _differs(bisection, spell.broke.before) else spell.broke
    caveats = (caveat(bisection, point) for point in (broke, spell.fixed) if point)
    ground = _flakiness(spell) or next(filter(None, caveats), None)
    return Pattern("regression" if bad[-1] else "fixed", broke, spell.fixed, ground)


def _change_in(bisection: Bisection, reported: int | None) -> Pattern:
    """The last change that the reporter can have met, else the newest."""
    points = bisection.points
    up_to_reported = [point for point in points if reported is not None and point.after <= reported]
    if not points:
        return Pattern("not_reproduced")
    point = (up_to_reported or points)[-1]
    return Pattern("changed", point, may_be_the_fix=_follows_the_report(bisection, point))


@dataclass(frozen=True)
class _Spell:
    """Failing segments in a row, and the change points around them."""

    bisection: Bisection
    first: Segment
    broke: ChangePoint | None
    fixed: ChangePoint | None
    holds_reported: bool


def _spell_of(bisection: Bisection, bad: list[bool], reported: int | None) -> _Spell:
    """Of several, the one that holds the reported build, else the newest."""
    segments, points = bisection.segments, bisection.points
    failing = [number for number, is_bad in enumerate(bad) if is_bad]
    first = last = next((number for number in failing if reported in segments[number].positions), failing[-1])
    while first - 1 in failing:
        first -= 1
    while last + 1 in failing:
        last += 1
    broke, fixed = points[first - 1] if first else None, points[last] if last < len(points) else None
    holds_reported = any(reported in segment.positions for segment in segments[first : last + 1])
    return _Spell(bisection, segments[first], broke, fixed, holds_reported)


def _ends_in_a_third_way(spell: _Spell) -> Pattern | None:
    """What follows is not what the report expects, so it is no fix."""
    if spell.fixed and _differs(spell.bisection, spell.fixed.after):
        return Pattern("changed", spell.fixed, ground=reason("reported_ends"), may_be_the_fix=True)
    return None


def _starts_from_a_third_way(spell: _Spell) -> Pattern | None:
    """What went before is not known to be right, so it is no regression."""
    if spell.broke and not spell.fixed and _differs(spell.bisection, spell.broke.before):
        return Pattern("changed", spell.broke, ground=reason("reported_starts"))
    return None


def _starts_after_the_report(spell: _Spell) -> Pattern | None:
    """What first shows in a release that the reporter cannot have had is not what they saw, and may be the fix."""
    if spell.broke and not spell.fixed and _follows_the_report(spell.bisection, spell.broke):
        return Pattern("changed", spell.broke, ground=reason("after_the_report"), may_be_the_fix=True)
    return None


def _follows_the_report(bisection: Bisection, point: ChangePoint) -> bool:
    candidates, claims = bisection.candidates, bisection.oracle.recipe.hints.claims
    first = candidates[point.after]
    if first.kind == "main":  # the reporter's main is older than a release that they did not know
        first = next((each for each in candidates[::-1] if each.kind == "release"), first)
    newest, own = version_of((claims and claims.newest_version) or ""), version_of(first.target.build)
    return bool(newest and own and first.kind == "release" and own.release[: len(newest.release)] > newest.release)


def _ends_before_the_report(spell: _Spell) -> Pattern | None:
    """What had ended by the reporter's own release is not what they saw, and its end may be the bug."""
    hints = spell.bisection.oracle.recipe.hints
    if not spell.fixed or spell.holds_reported or not hints.claims:
        return None
    if spell.bisection.candidates[spell.fixed.after].kind == "patch":  # the reporter never had that
        return None
    reported, own = version_of(hints.version or ""), version_of(spell.bisection.label(spell.fixed.after))
    # A patch release can be younger than a development build with a higher number.
    if reported and own and own <= reported and not reported.is_prerelease:
        return Pattern("changed", spell.fixed, ground=reason("before_the_report", version=hints.version))
    return None


def _may_be_reversed(spell: _Spell) -> Pattern | None:
    """Where passing may be the bug, only the reporter's own build can tell which side is wrong."""
    if "reversed" in spell.bisection.oracle.recipe.claims.complaints and not spell.holds_reported:
        return Pattern("changed", spell.fixed or spell.broke, ground=reason("may_be_reversed"))
    return None


DOUBTS_OF_OUTCOME = (_ends_in_a_third_way, _starts_from_a_third_way)
DOUBTS_OF_DIRECTION = (
    *DOUBTS_OF_OUTCOME,
    _starts_after_the_report,
    _ends_before_the_report,
    _may_be_reversed,
)


def _flakiness(spell: _Spell) -> Reason | None:
    flaky = spell.bisection.oracle.scale == "failure" and spell.first.level < 1
    return reason("flaky", **_rate(spell.bisection, spell.first.positions)) if flaky else None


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
        only_overlaid = {point.before, point.after} & {*bisection.overlaid_sides}
        if only_overlaid or (not point.settled and min(len(bisection.values_at(side)) for side in sides) < 2):
            return reason("unconfirmed", builds=(bisection.label(point.before), bisection.label(point.after)))
    if bisection.points:
        return None
    if bisection.oracle.scale == "failure" and bisection.estimate.noisy:
        return reason("repeats_disagree", **_rate(bisection, bisection.seen))
    return reason("within_noise") if bisection.estimate.undecided else unexplained(bisection)


def _rate(bisection: Bisection, positions: list[int]) -> dict[str, float]:
    values = bisection.values_at(positions)
    return {"failures": int(sum(values)), "runs": len(values), "share": sum(values) / len(values)}
