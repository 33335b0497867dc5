"""The verdict for one device and variant: by the symptom, else by tensors, metrics or printed output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bot.bisect.samples import ChangePoint
from bot.recipe import code
from bot.search import verdicts
from bot.search.curves import is_curve
from bot.search.finding import Boundary, Verdict
from bot.search.inquiry import SAME_SEED, Candidate, Inquiry
from bot.search.signals import MetricSignal, OutputSignal, Signal, TensorSignal
from bot.search.survey import Scope, survey
from bot.search.symptoms import Judge
from bot.search.task import Trial
from bot.search.walk import Walk
from runners.contract import Device

TODAY = "with today's dependencies"


@dataclass
class Lane:
    walk: Walk
    verdict: Verdict
    step: ChangePoint | None = None
    settled: bool = False
    boundaries: list[Boundary] = field(default_factory=list)
    failing: set[Trial] = field(default_factory=set)  # passed as scripts, and failed by a metric or a tensor
    shown: list[Candidate] = field(default_factory=list)  # rows beyond the walk's own
    sides: tuple[Candidate, Candidate] | None = None  # the good and the bad one that the verdict rests on
    changes_only: bool = False


def judge_for(inquiry: Inquiry, candidates: Sequence[Candidate], scope: Scope) -> Judge:
    """From the first variant: the others are read against its symptom."""
    first = inquiry.recipe.variant_names[0]
    trials = [candidate.trial._replace(variant=first) for candidate in candidates]
    results = [result for trial in trials for result in inquiry.results(trial)]
    reported = inquiry.results(trials[scope.reported]) if scope.reported is not None else []
    judge = Judge(inquiry.recipe, results, reported, asked_for=not scope.open_ended)
    if judge.symptom or judge.rivals or candidates[0].trial.variant == first:
        return judge
    own = [result for candidate in candidates for result in inquiry.results(candidate.trial)]
    return Judge(inquiry.recipe, own, [], asked_for=not scope.open_ended)


def examine(inquiry: Inquiry, candidates: Sequence[Candidate], scope: Scope) -> Lane:
    judge = judge_for(inquiry, candidates, scope)
    accused = scope.reported if scope.reported is not None else len(candidates) - 1
    recipe = inquiry.recipe
    # A script that only prints or measures is not waiting to fail, so there is nothing to insist on.
    checks = bool(recipe.command or recipe.fails_with or recipe.hints.exception) or not code.only_prints(
        recipe.script or ""
    )
    walk = Walk(Signal(inquiry, judge), candidates, reported=accused if checks else None, patient=scope.patient)
    if judge.rivals:
        rivals = " and ".join(f"`{rival}`" for rival in judge.rivals[:3])
        reason = f"the builds fail in different ways, {rivals}; say which is the bug with `fails_with`"
        return Lane(walk, verdicts.verdict(walk, "inconclusive", reason=reason), settled=True)
    lane = follow(walk, scope)
    if not lane.settled or not walk.samples:
        return lane
    if lane.verdict.kind != "not_reproduced":
        _add_metric_steps(lane)
        return lane
    for signal, changes_only in _other_signals(walk, prints=not checks):
        other = follow(Walk(signal, candidates, patient=scope.patient), scope, changes_only=changes_only)
        if isinstance(signal, TensorSignal) and other.settled and other.verdict.kind != "not_reproduced":
            _check_reproducible(other, signal)
        if not other.settled or (other.walk.samples and other.verdict.kind != "not_reproduced"):
            if other.settled:
                _add_metric_steps(other)
            return other
        lane.boundaries += other.boundaries
    _compare_with_peers(lane)
    return lane


def follow(walk: Walk, scope: Scope, *, changes_only: bool = False) -> Lane:
    settled = survey(walk, scope)
    if walk.inquiry.out_of_budget and not walk.steps:
        walk.search()
    verdict, step = verdicts.decide(walk, scope.reported, changes_only=changes_only)
    if not settled and not step and verdict.kind != "inconclusive":
        verdict = verdicts.verdict(walk, "inconclusive", reason="the search did not finish")
    lane = Lane(walk, verdict, step, settled, verdicts.boundaries(walk, changes_only=changes_only))
    lane.changes_only = changes_only
    if walk.samples and not changes_only and type(walk.signal) is not Signal:
        lane.failing = {walk.candidates[at].trial for at in verdicts.failing_positions(walk, scope.reported)}
    if step:
        before, after = walk.candidates[step.before], walk.candidates[step.after]
        lane.sides = (before, after) if step.rising or changes_only else (after, before)
    return lane


def try_other_dates(lane: Lane, scope: Scope) -> None:
    """Before "not reproduced" or "always fails": the same build with the report day's and today's dependencies."""
    walk, inquiry = lane.walk, lane.walk.inquiry
    if lane.verdict.kind not in ("not_reproduced", "always_fails") or lane.failing:
        return
    fails = lane.verdict.kind == "always_fails"
    at = scope.reported if scope.reported in walk.samples and not fails else walk.evidence[-1]
    own = walk.candidates[at]
    first = inquiry.results(own.trial)[0]
    if len(first.packages) < 2 or not own.build.date:
        return
    reported = inquiry.recipe.reported or inquiry.recipe.hints.opened
    twists = [own.twisted(TODAY, as_of=None, prefers={})]
    if reported and reported.isoformat() >= own.build.date[:10]:
        twists.insert(0, own.twisted(f"with the dependencies of {reported}", as_of=f"{reported}T23:59:59Z"))
    for twisted in twists:
        # The pass comes last: an old wheel that newer dependencies break is no symptom, unless someone named that day.
        named = bool(inquiry.recipe.reported) and twisted.trial.twist != TODAY
        results = [*inquiry.results(twisted.trial), *inquiry.results(own.trial)]
        judge = walk.signal.judge if fails else Judge(inquiry.recipe, results, [], asked_for=False, any_error=named)
        pair = Walk(Signal(inquiry, judge), [own, twisted])
        lane.shown.append(twisted)
        if not (pair.require([1], "may behave differently with other dependencies") and pair.search()):
            lane.settled = False
            return
        if pair.steps:
            lane.walk.signal.judge = judge
            lane.sides = (twisted, own) if fails else (own, twisted)
            there, here = ("passes", "fails") if fails else ("fails", "passes")
            reason = f"{own.trial.build} {there} {twisted.trial.twist}, and {here} with those of its own day"
            update = {"kind": "regression", "reason": reason, "confidence": pair.steps[0].confidence}
            lane.verdict = lane.verdict.model_copy(update=update)
            return


def peer_lanes(inquiry: Inquiry, trial: Trial) -> list[tuple[Device, str | None]]:
    """What a lane is compared with: the first variant with the others, and an accelerator with the CPU."""
    first, *others = inquiry.recipe.variant_names
    lanes = [(trial.device, variant) for variant in (others if trial.variant == first else [first])]
    if trial.device != "cpu" and "cpu" in inquiry.recipe.devices:
        lanes.append(("cpu", trial.variant))
    return lanes


def _metric_signals(walk: Walk) -> list[MetricSignal]:
    inquiry = walk.inquiry
    seen = [
        name for at in walk.evidence for result in inquiry.results(walk.candidates[at].trial) for name in result.metrics
    ]
    names = dict.fromkeys([*inquiry.recipe.metrics, *seen])
    judged = [name for name in names if inquiry.recipe.higher_is_better(name) is not None]
    return [MetricSignal(inquiry, walk.signal.judge, name) for name in judged]


def _unbounded(signals: Sequence[MetricSignal]) -> list[MetricSignal]:
    """Where the recipe gives a bound, the bound is the test."""
    bounds = [signal.inquiry.recipe.metrics.get(signal.name) for signal in signals]
    return [s for s, b in zip(signals, bounds, strict=True) if not b or (b.min is None and b.max is None)]


def _other_signals(walk: Walk, *, prints: bool) -> Iterator[tuple[Signal, bool]]:
    inquiry, judge = walk.inquiry, walk.signal.judge
    oldest = walk.candidates[walk.evidence[0]]
    results = [result for at in walk.evidence for result in inquiry.results(walk.candidates[at].trial)]
    records = any(result.tensors for result in results)
    if records and (lanes := peer_lanes(inquiry, oldest.trial)):
        yield TensorSignal(inquiry, judge, lanes), False
    metrics = _metric_signals(walk)
    if len(walk.candidates) > 1:
        yield from ((signal, False) for signal in _unbounded(metrics))
        if records:
            yield TensorSignal(inquiry, judge, baseline=oldest), True
        elif prints and not metrics and any(result.stdout for result in results):
            yield OutputSignal(inquiry, judge), True


def _add_metric_steps(lane: Lane) -> None:
    """A metric can step more than once while the symptom stays. Curves are left out: their runs stop early."""
    walk = lane.walk
    results = [result for at in walk.evidence for result in walk.inquiry.results(walk.candidates[at].trial)]
    for signal in _metric_signals(walk):
        is_own = isinstance(walk.signal, MetricSignal) and walk.signal.name == signal.name
        if not is_own and not any(is_curve(result, signal.name) for result in results):
            extra = Walk(signal, walk.candidates)
            lane.settled &= extra.search()
            lane.boundaries += verdicts.boundaries(extra)


def _check_reproducible(lane: Lane, signal: TensorSignal) -> None:
    """Tensors that differ between two runs with one seed would differ between anything."""
    inquiry, walk = signal.inquiry, lane.walk
    suspect = next((walk.candidates[at] for at in walk.evidence if any(walk.samples[at])), None)
    if not suspect:
        return
    again = suspect.twisted(SAME_SEED)
    inquiry.need(again, 1, "checks that the script's tensors follow from its seed")
    pairs = [(a, b) for a in inquiry.results(suspect.trial) for b in inquiry.results(again.trial) if a.seed == b.seed]
    differences = signal.differences(*pairs[0]) if pairs else None
    if differences is None:
        lane.settled = False
    elif any(difference.beyond_rounding for difference in differences):
        reason = "the recorded tensors differ between two runs with the same REPRO_SEED; seed the script with it"
        lane.verdict = verdicts.verdict(walk, "inconclusive", reason=reason)
        lane.step = lane.sides = None
        lane.failing, lane.boundaries = set(), []


def _compare_with_peers(lane: Lane) -> None:
    """A metric that is the same on every build may still be worse than on the CPU, or in another variant."""
    walk = lane.walk
    own = walk.candidates[walk.evidence[-1]]
    for signal in _unbounded(_metric_signals(walk)):
        for device, variant in peer_lanes(walk.inquiry, own.trial):
            if device != own.trial.device and walk.inquiry.recipe.measures_time:
                continue
            pair = Walk(signal, [own.on(device, variant), own])
            if not (pair.require([0, 1], "is compared with its peer") and pair.search()):
                lane.settled = False
            elif pair.steps and pair.steps[0].rising:
                peer = f"on {device}" if device != own.trial.device else f"in the variant `{variant}`"
                reason = f"{signal.name} is worse than {peer}, beyond the noise"
                lane.verdict = verdicts.verdict(walk, "always_fails", reason=reason)
                lane.failing = {walk.candidates[at].trial for at in walk.evidence}
                return
