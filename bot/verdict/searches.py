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
    """Each open gap is cut down to one build and its sides are confirmed, at what builds and runs have cost so far."""
    policy, costs, values = bisection.policy, bisection.costs, bisection.samples.values
    gaps = [(point.before, point.after) for point in bisection.points if not point.settled]
    if not bisection.points:
        gaps = [(0, len(bisection.candidates) - 1)]
    rounds = sum(math.ceil(math.log(after - before, policy.width + 1)) for before, after in gaps if after > before)
    evidence = bisection.oracle.evidence
    records = (record for each in bisection.tried.values() for record in evidence.records_of(each.target))
    if any(record.purpose.code == "small_range" for record in records):  # then every build is run
        untried = len(bisection.candidates) - len(values) - len(bisection.samples.broken)
        rounds = math.ceil(untried / policy.width)
    each_build, confirm = _runs_to_believe(bisection, 0.5), max(policy.confirm, _runs_to_believe(bisection, 0.05))
    had = [
        len(values.get(side, ())) if after - before <= 1 else 1 for before, after in gaps for side in (before, after)
    ]
    confirming = sum(max(0, confirm - runs) for runs in had)
    asked = sum(
        each.runs - len(values[each.position]) for each in bisection.estimate.requests if each.position in values
    )
    reruns = math.ceil(max(confirming, asked) / evidence.slots)
    return rounds * (costs.setup_seconds + each_build * costs.run_seconds) + reruns * costs.run_seconds


def _runs_to_believe(bisection: Bisection, doubt: float) -> int:
    """How often a build must pass before a flaky symptom is that unlikely to be hiding."""
    rate = max((segment.level for segment in bisection.segments), default=0)
    flaky = bisection.oracle.scale == "failure" and 0 < rate < 1
    return math.ceil(math.log(doubt, 1 - rate)) if flaky else 1
