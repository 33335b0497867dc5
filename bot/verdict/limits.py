"""What a verdict does not cover."""

from bot.reasons import Limit, Reason, reason
from bot.verdict.facts import Bisection
from bot.verdict.pattern import Pattern


def limits_of(bisection: Bisection, pattern: Pattern) -> list[Reason]:
    within = _inside_boundaries(bisection, pattern) if pattern.points else _in_the_range(bisection, pattern)
    return [*_newer_builds(bisection, pattern), *within]


def _newer_builds(bisection: Bisection, pattern: Pattern) -> list[Reason]:
    """Past the last build that gave evidence, the bug may have come or gone."""
    oracle, candidates, last = bisection.oracle, bisection.candidates, bisection.seen[-1]
    broken = [at for at in sorted(bisection.samples.broken) if at > last]
    nightlies = [at for at in broken if candidates[at].kind == "nightly"]
    others = [at for at in broken if at not in nightlies]
    limits = _absent(bisection, others)
    outcomes = map(oracle.outcome, oracle.results(candidates[at] for at in others))
    if pattern.kind == "not_reproduced" and "other_failure" in outcomes:
        limits.append(reason("name_the_error"))
    code: Limit = "releases_only" if candidates[last].kind == "release" else "no_evidence"
    return limits + _absent(bisection, nightlies, code)


def _inside_boundaries(bisection: Bisection, pattern: Pattern) -> list[Reason]:
    """The change may lie at any build between the two that are named."""
    limits = []
    for point in pattern.points:
        inside = [at for at in sorted(bisection.samples.broken) if point.before < at < point.after]
        limits += _absent(bisection, inside, "no_evidence_at_boundary")
        if not point.settled and bisection.oracle.evidence.exhausted:
            limits.append(reason("range_reached", builds=(bisection.label(point.before), bisection.label(point.after))))
    return limits


def _in_the_range(bisection: Bisection, pattern: Pattern) -> list[Reason]:
    """Where all builds agree, those that gave nothing or were never run might not have."""
    first, last, broken = bisection.seen[0], bisection.seen[-1], bisection.samples.broken
    limits = _absent(bisection, [at for at in sorted(broken) if at < last and (at > first or at in bisection.tried)])
    untried = set(range(first + 1, last)) - bisection.tried.keys()
    if untried - broken and pattern.kind != "inconclusive":
        limits.append(reason("not_run", count=len(untried)))
    return limits


def _absent(bisection: Bisection, positions: list[int], code: Limit = "no_evidence") -> list[Reason]:
    builds = [bisection.label(at) for at in positions]
    return [reason(code, builds=builds, why=bisection.why_absent(positions[-1]))] if positions else []
