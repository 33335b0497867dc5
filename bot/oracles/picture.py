"""A report's code draws another picture."""

from collections.abc import Sequence

from bot.model.target import Candidate
from bot.oracles.oracle import Fit, Observation, Oracle
from bot.oracles.statements import is_good, reported_among
from runners.contract import Picture, Result

# Of 255. A new font or a shifted tick label moves no cell of a thumbnail by as much.
VISIBLE = 16


class PictureOracle(Oracle):
    """The reporter's build draws the wrong picture. Only a build that they call good draws the right one."""

    def __init__(self, base: Oracle, wrong: Result, right: Sequence[Result]) -> None:
        super().__init__(base.evidence, base)
        self.wrong, self.right = wrong, right
        self.fit = Fit.DIRECTED if right else Fit.UNCLAIMED_CHANGE

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        claims = base.recipe.claims
        drawn = [(each, found) for each in ran if (found := [r for r in base.usable(each.target) if r.pictures])]
        if not drawn or not all(_alike(found[0], other) for _, found in drawn for other in found):
            return []
        wrong = drawn[reported_among(base.recipe, [each for each, _ in drawn]) or 0][1][0]
        others = [(each, found[0]) for each, found in drawn if not _alike(wrong, found[0])]
        return [cls(base, wrong, [result for each, result in others if is_good(claims, each)])] if others else []

    def observe(self, result: Result) -> Observation:
        seen = self.base.observe(result)
        if seen.outcome != "pass":
            return seen
        if _alike(result, self.wrong):
            return Observation("fail")
        return Observation("pass" if any(_alike(result, each) for each in self.right) else "differs")


def _alike(one: Result, other: Result) -> bool:
    return len(one.pictures) == len(other.pictures) and all(map(_same, one.pictures, other.pictures))


def _same(one: Picture, other: Picture) -> bool:
    cells = zip(bytes.fromhex(one.thumbnail), bytes.fromhex(other.thumbnail), strict=False)
    return all(abs(a - b) < VISIBLE for a, b in cells) if one.thumbnail and other.thumbnail else one.blob == other.blob
