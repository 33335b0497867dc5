"""Explains a difference in numbers: rounding or a bug, and the first layer that goes wrong."""

from collections.abc import Sequence

from bot.search.finding import Comparison
from bot.search.inquiry import Candidate
from bot.search.lanes import Lane, peer_lanes
from bot.search.questions import Divergence, Traced
from bot.search.signals import TensorSignal
from bot.search.task import Trial
from bot.search.verdicts import short

MAX_COMPARISONS = 12
TRACED = "layer by layer"


def contrast(lane: Lane) -> tuple[Candidate, Candidate] | None:
    """A good and a bad candidate: the sides of the boundary, else the CPU and the failing device."""
    walk = lane.walk
    if lane.sides or lane.verdict.kind != "always_fails" or lane.verdict.device == "cpu":
        return lane.sides
    bad = walk.candidates[walk.evidence[-1]]
    good = bad.on("cpu", bad.trial.variant)
    passes = any(walk.signal.judge.outcome(result) == "pass" for result in walk.inquiry.results(good.trial))
    return (good, bad) if passes else None


def first_departure(lane: Lane) -> Divergence | None:
    inquiry, sides = lane.walk.inquiry, contrast(lane)
    if not sides or not all(any(result.watches for result in inquiry.results(side.trial)) for side in sides):
        return None
    blobs: list[str] = []
    for side, reason in zip(sides, ("saves weights and inputs", "runs on the reference's weights"), strict=True):
        traced = side.twisted(f"{side.trial.twist} {TRACED}".strip())
        inquiry.need(traced, 1, reason, watch=True, reference=blobs[0] if blobs else None)
        blobs += [result.tensors for result in inquiry.results(traced.trial) if result.tensors][:1]
        if not blobs:
            return None
    return inquiry.peek(Traced(reference=blobs[0], suspect=blobs[1])) if len(blobs) == 2 else None


def comparisons(lane: Lane) -> list[Comparison]:
    """Of recorded tensors: each side of the boundary with its peers, then the two sides with each other."""
    walk = lane.walk
    if not walk.samples:
        return []
    signal = TensorSignal(walk.inquiry, walk.signal.judge)
    builds: Sequence[Candidate] = lane.sides[::-1] if lane.sides else [walk.candidates[walk.evidence[-1]]]
    pairs = [(own.on(*peer), own) for own in builds for peer in peer_lanes(walk.inquiry, own.trial)]
    if not pairs and len(walk.samples) > 1:
        pairs = [lane.sides or (walk.candidates[walk.evidence[0]], builds[0])]
    found = []
    for first, second in pairs:
        runs = [(a, b) for a in signal.evidence(first.trial) for b in signal.evidence(second.trial) if a.seed == b.seed]
        names = _name(first.trial, second.trial), _name(second.trial, first.trial)
        for difference in (signal.differences(*runs[0]) if runs else None) or ():
            found.append(Comparison(first=names[0], second=names[1], difference=difference))
    return sorted(found, key=lambda comparison: not comparison.difference.beyond_rounding)[:MAX_COMPARISONS]


def _name(trial: Trial, other: Trial) -> str:
    device = f" on {trial.device}" if trial.device != other.device else ""
    variant = f" {trial.variant}" if trial.variant != other.variant else ""
    return f"{short(trial.build)}{variant}{device}"
