"""What a verdict does not cover."""

from bot.reasons import Limit, Reason, reason
from bot.verdict.facts import Bisection
from bot.verdict.pattern import Pattern


def limits_of(bisection: Bisection, pattern: Pattern) -> list[Reason]:
    def absent(positions: list[int], code: Limit = "no_evidence") -> list[Reason]:
        builds = [bisection.label(at) for at in positions]
        return [reason(code, builds=builds, why=bisection.why_absent(positions[-1]))] if positions else []

    oracle, candidates, tried = bisection.oracle, bisection.candidates, bisection.tried
    first, last = bisection.seen[0], bisection.seen[-1]
    broken = sorted(bisection.samples.broken)
    nightlies = [at for at in broken if at > last and candidates[at].kind == "nightly"]
    newer = [at for at in broken if at > last and at not in nightlies]
    limits = absent(newer)
    outcomes = map(oracle.outcome, oracle.results(candidates[at] for at in newer))
    if pattern.kind == "not_reproduced" and "other_failure" in outcomes:
        limits.append(reason("name_the_error"))
    limits += absent(nightlies, "releases_only" if candidates[last].kind == "release" else "no_evidence")
    for point in pattern.points:
        limits += absent([at for at in broken if point.before < at < point.after], "no_evidence_at_boundary")
        if not point.settled and oracle.evidence.exhausted:
            limits.append(reason("range_reached", builds=(bisection.label(point.before), bisection.label(point.after))))
    if not pattern.points:
        limits += absent([at for at in broken if at < last and (at > first or at in tried)])
        untried = set(range(first + 1, last)) - tried.keys()
        if untried - bisection.samples.broken and pattern.kind != "inconclusive":
            limits.append(reason("not_run", count=len(untried)))
    return limits
