"""Recorded tensors differ by more than rounding, between runs with the same seed."""

from collections.abc import Mapping, Sequence
from typing import Any

from bot.model.lookups import Difference, Lookup, Recorded
from bot.model.target import Candidate
from bot.oracles.oracle import Oracle
from runners.contract import Result


class TensorOracle(Oracle):
    """Compares each build with itself on the CPU, or in another variant."""

    marks_builds = True

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        oracle = cls(base.evidence, base)
        return [oracle] if any(result.tensors for result in base.results(ran)) and oracle.peers(ran[0]) else []

    def peers(self, candidate: Candidate) -> list[Candidate]:
        target = candidate.target
        return [candidate.on(*peer) for peer in self.recipe.peers_of(target.device, target.variant)]

    def shown(self, result: Result) -> None:
        return None

    def comparison(self, first: Result, second: Result, *variants: str | None) -> Recorded | None:
        if not first.tensors or not second.tensors:
            return None
        stated = self.recipe.tolerance
        tolerance = (stated.rtol, stated.atol) if stated else None
        return Recorded(
            first=first.tensors,
            second=second.tensors,
            tolerance=tolerance,
            precision=self.recipe.precision_of(*variants),
        )

    def lookups(self, candidate: Candidate) -> list[Lookup[Any]]:
        wanted = (lookup for own in self.usable(candidate.target) for lookup in self._comparisons(candidate, own))
        return [lookup for lookup in wanted if lookup and not self.evidence.answer(lookup)]

    def values(self, tried: Mapping[int, Candidate]) -> dict[int, list[float]]:
        return {
            position: [value for own in self.usable(each.target) if (value := self._value(each, own)) is not None]
            for position, each in tried.items()
        }

    def _comparisons(self, candidate: Candidate, own: Result) -> list[Recorded | None]:
        """With each peer's run that had the same seed."""
        twins = ((peer.target, each) for peer in self.peers(candidate) for each in self.usable(peer.target))
        variant = candidate.target.variant
        return [self.comparison(each, own, peer.variant, variant) for peer, each in twins if each.seed == own.seed]

    def _value(self, candidate: Candidate, own: Result) -> float | None:
        peers, twins = self.peers(candidate), self._comparisons(candidate, own)
        if len(twins) < len(peers) and any(self.evidence.is_running(peer.target) for peer in peers):
            return None
        answers = [self.evidence.answer(lookup) for lookup in twins if lookup]
        differences = [difference for answer in answers if answer for difference in answer.tensors]
        return float(any(map(self._counts, differences))) if differences and all(answers) else None

    def _counts(self, difference: Difference) -> bool:
        """A tolerance that the recipe states is the test, even where rounding is all that breaks it."""
        if self.scale == "failure" and difference.culpable == "first":  # the peer's own verdict reports it
            return False
        return difference.beyond_rounding or bool(self.recipe.tolerance and difference.mismatched_share)


class TensorChangeOracle(TensorOracle):
    """Compares each build with the oldest."""

    scale = "identity"
    marks_builds = False

    def __init__(self, base: Oracle, baseline: Candidate) -> None:
        super().__init__(base.evidence, base)
        self.baseline = baseline

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        return [cls(base, ran[0])] if any(result.tensors for result in base.results(ran)) else []

    def peers(self, candidate: Candidate) -> list[Candidate]:
        return [self.baseline]
