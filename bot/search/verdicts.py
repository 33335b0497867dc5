"""Reads a verdict, and the boundaries, off a walk."""

import itertools
import statistics

from bot.bisect.samples import ChangePoint
from bot.recipe.settings import VerdictKind
from bot.search.finding import Boundary, Verdict
from bot.search.signals import MetricSignal
from bot.search.walk import Stretch, Walk

MAX_NAMED = 4


def bad_stretches(walk: Walk, reported: int | None) -> list[bool]:
    """For each stretch, whether it shows the symptom."""
    levels = [stretch.level for stretch in walk.stretches()]
    if len(levels) == 1:
        return [walk.signal.is_failure and levels[0] > 0]
    # Half the smallest step: a level that is nearer than this to the best one has recovered.
    margin = min((abs(a - b) for a, b in itertools.pairwise(levels)), default=0) / 2
    if not isinstance(walk.signal, MetricSignal):
        return [level > min(levels) + margin for level in levels]
    worse = [level > min(levels[: number + 1]) + margin for number, level in enumerate(levels)]
    if any(worse):
        return worse
    # It only ever improved. That fixes something, unless the complaint is about the improved build.
    complaint_stands = reported is not None and reported in walk.stretches()[-1].positions
    return [not complaint_stands and number < len(levels) - 1 for number in range(len(levels))]


def failing_positions(walk: Walk, reported: int | None) -> set[int]:
    stretches = zip(walk.stretches(), bad_stretches(walk, reported), strict=True)
    return {position for stretch, bad in stretches if bad for position in stretch.positions}


def decide(walk: Walk, reported: int | None, *, changes_only: bool = False) -> tuple[Verdict, ChangePoint | None]:
    """The verdict, and the step that it is about. `changes_only` is for signals that have no better or worse."""
    stretches, steps = walk.stretches(), walk.steps
    if doubt := _doubt(walk):
        return verdict(walk, "inconclusive", reason=doubt), None
    if changes_only and steps:
        step = next((s for s in reversed(steps) if reported is not None and s.after <= reported), steps[-1])
        labels = {"last_good": walk.label(step.before), "first_bad": walk.label(step.after)}
        return verdict(walk, "changed", step, **labels), step
    bad = [False] if changes_only else bad_stretches(walk, reported)
    if all(bad) or not any(bad):
        return verdict(walk, "always_fails" if any(bad) else "not_reproduced"), None
    failing = [number for number, is_bad in enumerate(bad) if is_bad]
    first = last = next((n for n in failing if reported in stretches[n].positions), failing[-1])
    while first and bad[first - 1]:
        first -= 1
    while last + 1 < len(bad) and bad[last + 1]:
        last += 1
    broke = steps[first - 1] if first else None
    fixed = steps[last] if last < len(steps) else None
    found = verdict(
        walk,
        "regression" if bad[-1] else "fixed",
        *filter(None, (broke, fixed)),
        last_good=walk.label(broke.before) if broke else None,
        first_bad=walk.label(broke.after) if broke else None,
        first_fixed=walk.label(fixed.after) if fixed else None,
        reason=_flakiness(walk, stretches[first]),
    )
    return found, broke or fixed


def verdict(walk: Walk, kind: VerdictKind, *steps: ChangePoint, **fields: str | None) -> Verdict:
    trial, evidence = walk.candidates[0].trial, walk.evidence
    return Verdict.model_validate(
        {
            "kind": kind,
            "device": trial.device,
            "variant": trial.variant,
            "confidence": min((step.confidence for step in steps), default=None),
            "oldest": walk.label(evidence[0]) if evidence else None,
            "newest": walk.label(evidence[-1]) if evidence else None,
            "limits": _limits(walk, steps, kind) if evidence else (),
            **fields,
        }
    )


def boundaries(walk: Walk, *, changes_only: bool = False) -> list[Boundary]:
    trial, signal, stretches = walk.candidates[0].trial, walk.signal, walk.stretches()
    found = []
    for step, *sides in zip(walk.steps, stretches, stretches[1:], strict=False):
        fields: dict[str, object] = {"kind": "changed" if changes_only else "broke" if step.rising else "fixed"}
        if isinstance(signal, MetricSignal):
            means = [
                statistics.fmean(value for at in side.positions for value in signal.raw(walk.candidates[at].trial))
                for side in sides
            ]
            fields = {"kind": "worse" if step.rising else "better", "metric": signal.name, "levels": means}
        elif walk.estimate.noisy:
            fields["levels"] = [side.level for side in sides]
        ends = {"before": walk.label(step.before), "after": walk.label(step.after)}
        certainty = {"confidence": step.confidence, "settled": step.settled}
        found.append(
            Boundary.model_validate({"device": trial.device, "variant": trial.variant, **ends, **certainty, **fields})
        )
    return found


def explain_absence(walk: Walk, position: int) -> str:
    trial = walk.candidates[position].trial
    results = walk.inquiry.results(trial)
    why = walk.signal.judge.detail(results[-1]) if results else walk.inquiry.unbuildable.get(trial)
    return (why or "it gave no value").rstrip(".")


def short(label: str) -> str:
    return label[:10] if len(label) in (40, 64) and label.isalnum() else label


def _doubt(walk: Walk) -> str | None:
    if not walk.samples:
        tried = sorted(walk.broken & set(walk.tried)) or sorted(walk.broken)
        if not tried:
            return "no build was run"
        return f"no build gave evidence; on {short(walk.label(tried[-1]))}, {explain_absence(walk, tried[-1])}"
    for step in walk.steps:
        if not step.settled and min(_runs_behind(walk, step)) < 2:
            ends = " and ".join(short(walk.label(at)) for at in (step.before, step.after))
            return f"{ends} differ, but that could not be confirmed by repeats"
    if walk.steps:
        return None
    if walk.signal.is_failure and walk.estimate.noisy:
        return f"repeats disagree, and no build differs clearly from another: {_rate(walk, walk.evidence)}"
    if walk.estimate.undecided:
        return "the builds may differ, but the runs made do not show it beyond the noise"
    return None


def _runs_behind(walk: Walk, step: ChangePoint) -> list[int]:
    sides = [s for s in walk.stretches() if step.before in s.positions or step.after in s.positions]
    return [sum(len(walk.samples[at]) for at in side.positions) for side in sides]


def _rate(walk: Walk, positions: list[int]) -> str:
    values = [value for at in positions for value in walk.samples[at]]
    return f"the symptom shows in {sum(values):.0f} of {len(values)} runs ({statistics.fmean(values):.0%})"


def _flakiness(walk: Walk, stretch: Stretch) -> str | None:
    return f"flaky: {_rate(walk, stretch.positions)}" if walk.signal.is_failure and stretch.level < 1 else None


def _fails_otherwise(walk: Walk, position: int) -> bool:
    results = walk.inquiry.results(walk.candidates[position].trial)
    return any(walk.signal.judge.outcome(result) == "other_failure" for result in results)


def _limits(walk: Walk, steps: tuple[ChangePoint, ...], kind: VerdictKind) -> list[str]:
    def without_evidence(positions: list[int], where: str) -> list[str]:
        names = ", ".join(short(walk.label(at)) for at in positions[-MAX_NAMED:])
        more = f" and {len(positions) - MAX_NAMED} more" if len(positions) > MAX_NAMED else ""
        return [f"No evidence from {names}{more}{where}: {explain_absence(walk, positions[-1])}."] if positions else []

    first, last = walk.evidence[0], walk.evidence[-1]
    broken = sorted(walk.broken)
    newer = [at for at in broken if at > last]
    nightlies = [at for at in newer if walk.candidates[at].build.kind == "nightly"]
    limits = without_evidence([at for at in newer if at not in nightlies], "")
    if kind == "not_reproduced" and any(_fails_otherwise(walk, at) for at in newer if at not in nightlies):
        limits.append("If that error is the bug, name it in `fails_with`.")
    if nightlies and walk.candidates[last].build.kind == "release":
        limits.append(
            f"This covers releases only; the nightly gave no evidence: {explain_absence(walk, nightlies[-1])}."
        )
    else:
        limits += without_evidence(nightlies, "")
    for step in steps:
        between = range(step.before + 1, step.after)
        limits += without_evidence([at for at in between if at in walk.broken], ", at the boundary")
        if not step.settled and not walk.inquiry.busy:
            ends = " and ".join(short(walk.label(at)) for at in (step.before, step.after))
            limits.append(f"The search ran out of budget between {ends}; this is the range that it reached.")
    if not steps:
        limits += without_evidence([at for at in broken if at < last and (at > first or at in walk.tried)], "")
        untried = sum(first < at < last and at not in walk.tried for at in range(len(walk.candidates)))
        if untried - sum(first < at < last and at not in walk.tried for at in broken) > 0 and kind != "inconclusive":
            limits.append(f"{untried} builds in between were not run.")
    return limits
