"""The lines of builds that a finding shows as searched, with what each may still cost."""

import math

from bot.model.finding import Search
from bot.verdict.facts import Bisection, DeviceResult
from bot.verdict.pattern import boundaries_of


def searches_of(result: DeviceResult, *, done: bool) -> list[Search]:
    """A fix whose bug has no known start is its cause too, and is listed once."""
    bisections = (result.bisection, *result.cause.bisections, *result.fix.bisections)
    found = [search_of(each, done=done) for each in bisections if each]
    return list({(each.kind, each.ends): each for each in found}.values())


def search_of(bisection: Bisection, *, done: bool) -> Search:
    last = len(bisection.candidates) - 1
    middle = bisection.candidates[last // 2]  # a line of nightlies has a release at each end
    return Search(
        device=middle.target.device,
        variant=middle.target.variant,
        kind=middle.kind,
        size=last + 1,
        ends=(bisection.label(0), bisection.label(last)),
        tried={bisection.label(at): at for at in sorted(bisection.tried)},
        boundaries=tuple(boundaries_of(bisection)),
        metric=bisection.oracle.metric,
        compares=bisection.oracle.marks_builds,
        noisy=bisection.estimate.noisy,
        seconds_left=None if done else _seconds_left(bisection) or None,
    )


def _seconds_left(bisection: Bisection) -> float:
    """New builds at what their like have cost, and repeats at what their own build's last run did."""
    costs, slots = bisection.costs, bisection.oracle.evidence.slots
    each_build = costs.setup_seconds + _runs_to_believe(bisection, 0.5) * costs.run_seconds
    repeats = [(count, _cost_of_a_repeat(bisection, at)) for at, count in _repeats_left(bisection).items() if count > 0]
    at_once = min(1 if bisection.oracle.recipe.measures_time else slots, sum(count for count, _ in repeats)) or 1
    return _rounds_left(bisection) * each_build + sum(count * seconds for count, seconds in repeats) / at_once


def _open_gaps(bisection: Bisection) -> list[tuple[int, int]]:
    return [(point.before, point.after) for point in bisection.points if not point.settled]


def _rounds_left(bisection: Bisection) -> int:
    """Of new builds, as many at once as the search tries."""
    width, samples, evidence = bisection.policy.width, bisection.samples, bisection.oracle.evidence
    untried = len(bisection.candidates) - len(samples.values) - len(samples.broken)
    records = (record for each in bisection.tried.values() for record in evidence.records_of(each.target))
    if any(record.purpose.code == "small_range" for record in records):  # then every build is run
        return math.ceil(untried / width)
    gaps = _open_gaps(bisection) if bisection.points else [(0, len(bisection.candidates) - 1)]
    cuts = sum(math.ceil(math.log(after - before, width + 1)) for before, after in gaps if after > before)
    return min(untried, max(cuts, bool(samples.pending)))


def _repeats_left(bisection: Bisection) -> dict[int, int]:
    """By position. The sides of a gap that is still wide stand for those that it will have."""
    policy, samples = bisection.policy, bisection.samples
    had = {at: len(values) for at, values in samples.values.items()}
    confirm = max(policy.confirm, _runs_to_believe(bisection, 0.05))
    left = {
        each.position: each.runs - had[each.position] for each in bisection.estimate.requests if each.position in had
    }
    for before, after in _open_gaps(bisection):
        for side in (before, after):
            left[side] = max(left.get(side, 0), confirm - (had[side] if after - before == 1 else 1))
    if had and not bisection.points and any(map(any, samples.values.values())):
        left |= {at: max(left.get(at, 0), confirm - had[at]) for at in (min(had), max(had))}
    elif samples.reported in had and not bisection.points:
        left[samples.reported] = policy.min_runs - had[samples.reported]
    return left


def _cost_of_a_repeat(bisection: Bisection, position: int) -> float:
    """The first run has paid for the install."""
    results = bisection.oracle.results([bisection.tried[position]])
    return results[-1].run_seconds + (min(each.setup_seconds for each in results[1:]) if results[1:] else 0)


def _runs_to_believe(bisection: Bisection, doubt: float) -> int:
    """How often a build must pass before a flaky symptom is that unlikely to be hiding."""
    rate = max((segment.level for segment in bisection.segments), default=0)
    flaky = bisection.oracle.scale == "failure" and 0 < rate < 1
    return math.ceil(math.log(doubt, 1 - rate)) if flaky else 1
