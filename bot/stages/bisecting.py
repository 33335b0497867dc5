"""What all stages share: reading a line of candidates with an oracle, and asking for the runs that it lacks."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bot.bisect.change_points import find_change_points
from bot.bisect.policy import MAX_BROKEN_COSTLY, Costs, are_far_apart, may_be_one_draw, policy_for
from bot.bisect.samples import Samples
from bot.model.evidence import Evidence
from bot.model.need import Need, gather, look_up
from bot.model.target import Candidate
from bot.oracles.metric import MetricOracle
from bot.oracles.oracle import Oracle
from bot.reasons import Reason, reason
from bot.targets.lines import CommitLine, GuidedLine, published, touched, unbuildable
from bot.targets.requirements import request, why_unbuildable
from bot.verdict.facts import Bisection

MAX_RUNS_WITHOUT_EVIDENCE = 3  # of a build that gives evidence on other runs


def read(
    oracle: Oracle,
    candidates: Sequence[Candidate],
    *,
    reported: int | None = None,
    said_to_differ: bool = False,
    confirm: int | None = None,
) -> Bisection:
    """`reported` is the position that is said to fail."""
    evidence = oracle.evidence
    tried = {at: each for at, each in touched(evidence, candidates).items() if evidence.records_of(each.target)}
    guided = candidates if isinstance(candidates, GuidedLine) else None
    tried = dict(sorted({**tried, **guided.stand_ins}.items())) if guided else tried
    samples = _samples(oracle, candidates, tried, reported)
    samples = replace(samples, weights=guided.weights, cuts=guided.cuts) if guided else samples
    if isinstance(oracle, MetricOracle):
        # Dependencies are swapped only once the two sides are known to differ.
        swapped = any(each.target.override for each in candidates[:2])
        paired = len(candidates) <= 3 if swapped else _is_pair(evidence, candidates, said_to_differ)
        raw = {at: oracle.measures(tried[at].target) for at in samples.values}  # the values may be logarithms
        lucky = bool(raw) and not swapped and may_be_one_draw(raw) and oracle.may_fix_seed
        far_apart = bool(raw) and are_far_apart(raw, timed=evidence.recipe.measures_time)
        samples = replace(samples, paired=paired, trust_identical=not lucky, far_apart=far_apart)
    costs = _costs(evidence, candidates, tried)
    built_here = candidates[0].kind == "commit"
    policy = policy_for(
        costs,
        said_to_differ=said_to_differ,
        width=evidence.machines if costs.costly or built_here else evidence.slots,
        tolerance=oracle.tolerance(samples.values) if samples.values else 0,
    )
    policy = replace(policy, confirm=confirm or policy.confirm, spare=evidence.slots > policy.width)
    bisection = Bisection(oracle, candidates, tried, samples, costs, policy)
    if not bisection.seen or _first_repeats(bisection):
        return bisection
    if any(map(any, samples.values.values())):  # the symptom is there; that others lack it needs less proof
        policy = replace(policy, min_runs=policy.confirm)
    return _unsettle_overlaid(replace(bisection, estimate=find_change_points(samples, policy)))


def require(bisection: Bisection, positions: Iterable[int], purpose: Reason, runs: int = 1) -> Need[None] | None:
    """Until each of them has that many values, or has proved to give none."""
    samples = bisection.samples
    lacking = [at for at in positions if at not in samples.broken and len(samples.values.get(at, ())) < runs]
    return gather(*(_more_runs(bisection, at, runs, purpose) for at in lacking))


def require_as_built(bisection: Bisection, positions: Iterable[int], purpose: Reason) -> Need[None] | None:
    """Until each of these commits has run from a wheel of its own, with the dependencies of its day."""
    evidence, needs = bisection.oracle.evidence, []
    for at in positions:
        own = bisection.candidates[at].as_built
        if evidence.is_overlaid(own.target):
            needs.append(request(evidence, own, len(evidence.records_of(own.target)) + 1, purpose))
        else:
            needs.append(require(bisection, [at], purpose))
    return gather(*needs)


def narrow(bisection: Bisection) -> Need[None] | None:
    """Until the change points between the outermost builds with evidence are settled."""
    if not bisection.seen:
        return None
    if bisection.overlaid_sides:
        return require_as_built(bisection, bisection.overlaid_sides, reason("own_wheel"))
    return _first_repeats(bisection) or gather(
        *(
            _more_runs(bisection, each.position, each.runs, reason(each.purpose, figure=each.figure))
            for each in bisection.estimate.requests
        )
    )


def reach(bisection: Bisection, end: int) -> Need[None] | None:
    """Until the evidence comes as close to this end of the line as builds that work allow."""
    broken, pending, count = bisection.samples.broken, bisection.samples.pending, len(bisection.candidates)
    if not bisection.seen:
        untried = [at for at in range(count) if at not in broken]
        if not untried or len(bisection.tried) - len(pending) >= MAX_BROKEN_COSTLY:
            return None
        return require(bisection, pending or [untried[len(untried) // 2]], reason("any_evidence"))
    untried = []
    for at in range(bisection.seen[0] - 1, -1, -1) if end == 0 else range(bisection.seen[-1] + 1, count):
        if at in broken and at in bisection.tried:
            break
        untried += [] if at in broken else [at]
    else:
        untried = untried[-1:]
    chosen = [at for at in untried if at in pending] or untried[len(untried) // 2 :][:1]
    return require(bisection, chosen, reason("oldest_evidence" if end == 0 else "newest_evidence"))


def _unsettle_overlaid(bisection: Bisection) -> Bisection:
    """A template may lead to a boundary, but never proves one: its packaging and dependencies are another commit's."""
    evidence, broken = bisection.oracle.evidence, bisection.samples.broken
    points, sides = [], []
    for point in bisection.points:
        narrowed = point.settled or all(at in broken for at in range(point.before + 1, point.after))
        overlaid = [at for at in (point.before, point.after) if evidence.is_overlaid(bisection.tried[at].target)]
        points.append(replace(point, settled=False) if overlaid else point)
        sides += overlaid if narrowed else []
    return replace(bisection, estimate=replace(bisection.estimate, change_points=points), overlaid_sides=tuple(sides))


def _samples(
    oracle: Oracle, candidates: Sequence[Candidate], tried: Mapping[int, Candidate], reported: int | None
) -> Samples:
    evidence = oracle.evidence
    values = {at: found for at, found in oracle.values(tried).items() if found}
    pending = {at for at, each in tried.items() if at not in values and _is_pending(oracle, each)}
    broken = tried.keys() - values.keys() - pending
    broken |= unbuildable(evidence, candidates)
    cached = {
        at
        for at, each in published(candidates if evidence.cached else ()).items()
        if any(wheel.file.url in evidence.cached for wheel in each.build.wheels)
    }
    if isinstance(candidates, CommitLine) and evidence.cached:
        cached = {at for at, build in enumerate(candidates.builds) if build.label in evidence.cached}
    if reported in broken and values:
        reported = max(values)
    reported = reported if oracle.scale == "failure" else None
    return Samples(values, broken, pending, cached, reported, metric=oracle.scale == "level")


def _is_pair(evidence: Evidence, candidates: Sequence[Candidate], said_to_differ: bool) -> bool:
    """Two builds that someone set against each other, and not a history that happens to be short."""
    one, other = candidates[0], candidates[-1]
    named = said_to_differ or evidence.task.mode == "check" or "environment" in (one.kind, other.kind)
    return len(candidates) == 2 and (named or one.target.build == other.target.build)


def _costs(evidence: Evidence, candidates: Sequence[Candidate], tried: Mapping[int, Candidate]) -> Costs:
    """Main is built once, and says nothing about what the next release will cost."""
    results = [found for each in tried.values() if each.kind != "main" and (found := evidence.results(each.target))]
    results = results or [found for each in tried.values() if (found := evidence.results(each.target))]
    newest = candidates[-2] if candidates[-1].kind == "main" and len(candidates) > 1 else candidates[-1]
    return Costs(
        run_seconds=statistics.median([each.run_seconds for found in results for each in found if each.python] or [0]),
        setup_seconds=statistics.fmean([found[0].setup_seconds for found in results] or [0]),
        wheel_bytes=max((wheel.file.size for wheel in newest.build.wheels), default=0),
    )


def _first_repeats(bisection: Bisection) -> Need[None] | None:
    ends = bisection.seen[0], bisection.seen[-1]
    return require(bisection, ends, reason("first_repeats"), bisection.oracle.first_runs)


def _is_pending(oracle: Oracle, candidate: Candidate) -> bool:
    evidence, peers = oracle.evidence, oracle.peers(candidate)
    unstarted = any(not evidence.records_of(peer.target) and not why_unbuildable(evidence, peer) for peer in peers)
    running = any(evidence.is_running(each.target) for each in (candidate, *peers))
    return unstarted or running or bool(oracle.lookups(candidate))


def _more_runs(bisection: Bisection, position: int, runs: int, purpose: Reason) -> Need[None] | None:
    """A run that gave no value is made up for, unless that keeps happening."""
    oracle, line = bisection.oracle, bisection.candidates
    candidate = line.stand_ins.get(position, line[position]) if isinstance(line, GuidedLine) else line[position]
    results, pending = oracle.results([candidate]), _is_pending(oracle, candidate)
    counted = oracle.usable(candidate.target) if pending else bisection.samples.values.get(position, ())
    spoilt = len(results) - len(counted)
    if spoilt - sum(result.status == "stopped" for result in results) >= MAX_RUNS_WITHOUT_EVIDENCE and not pending:
        return None
    bounds, group = oracle.early_stop(list(bisection.tried.values())), (candidate, *oracle.peers(candidate))
    probes = [request(oracle.evidence, each, runs + spoilt, purpose, bounds) for each in group]
    return gather(*probes, look_up(*oracle.lookups(candidate)))
