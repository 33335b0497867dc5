"""Explains recorded tensors: whether they can be compared at all, and whether a difference is only rounding."""

from dataclasses import replace

from bot.builds.model import short
from bot.model.finding import MAX_COMPARISONS, Comparison
from bot.model.lookups import Differences
from bot.model.need import Done, Need, Step, once
from bot.model.target import Override, Target
from bot.oracles.tensor import TensorOracle
from bot.reasons import reason
from bot.targets.requirements import request
from bot.verdict.builder import sides_of
from bot.verdict.facts import Bisection, DeviceResult


def check_seeding(result: DeviceResult, found: Bisection) -> Step[DeviceResult]:
    """Tensors that differ between two runs with one seed would differ between anything."""
    oracle = found.oracle
    suspect = next((found.candidates[at] for at in found.seen if any(found.values_at([at]))), None)
    if not isinstance(oracle, TensorOracle) or not suspect:
        return Done(result)
    again = suspect.overridden(Override(same_seed=True))
    compared = request(oracle.evidence, again, 1, reason("same_seed")) or _compare(oracle, suspect.target, again.target)
    if isinstance(compared, Need) or not any(each.beyond_rounding for each in compared.value.tensors):
        return once(result, compared)
    return Done(replace(result, objection=reason("unseeded_tensors"), failing=frozenset(), listed=()))


def compare_tensors(result: DeviceResult) -> Step[tuple[Comparison, ...]]:
    """Each side of the boundary with its peers, else the two sides with each other."""
    found, sides = result.bisection, sides_of(result)
    if not found or not found.seen:
        return Done(())
    oracle = TensorOracle(found.oracle.evidence, result.oracle or found.oracle)
    ends = sides or (found.ran[0], found.ran[-1])[len(found.ran) < 2 :]
    pairs = [(peer, own) for own in ends[::-1] for peer in oracle.peers(own)]
    if not pairs and len(found.seen) > 1:
        pairs = [sides or (found.ran[0], found.ran[-1])]
    steps = [_compare(oracle, first.target, second.target) for first, second in pairs]
    comparisons = [
        Comparison(first=_name(first.target, second.target), second=_name(second.target, first.target), difference=each)
        for (first, second), step in zip(pairs, steps, strict=True)
        for each in (step.value.tensors if step.value else ())
    ]
    comparisons.sort(key=lambda comparison: not comparison.difference.beyond_rounding)
    return once(tuple(comparisons[:MAX_COMPARISONS]), *steps)


def _compare(oracle: TensorOracle, first: Target, second: Target) -> Need[None] | Done[Differences]:
    pairs = [(a, b) for a in oracle.usable(first) for b in oracle.usable(second) if a.seed == b.seed]
    lookup = oracle.comparison(*pairs[0], first.variant, second.variant) if pairs else None
    return oracle.evidence.ask(lookup) if lookup else Done(Differences())


def _name(target: Target, other: Target) -> str:
    device = f" on {target.device}" if target.device != other.device else ""
    variant = f" {target.variant}" if target.variant != other.variant else ""
    return f"{short(target.build)}{variant}{device}"
