"""What a library counts or logs itself, such as a graph break or a recompile."""

import re
from collections.abc import Sequence

from bot.model.target import Candidate
from bot.oracles.failures import normalise
from bot.oracles.oracle import Fit, Observation, Oracle
from bot.reasons import quoted, reason
from runners.contract import Result

FILE = re.compile(r"\S+\.py(:\d+)?")


class CounterOracle(Oracle):
    def __init__(self, base: Oracle, name: str, most: float, least: int, fit: Fit) -> None:
        super().__init__(base.evidence, base)
        self.name, self.most, self.least, self.fit = name, most, least, fit

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        """A report that pastes an error is about that, though the error may be called a graph break."""
        found = []
        counters = {name: each for library in base.recipe.libraries.values() for name, each in library.counters.items()}
        clean = [each for each in base.results(ran) if base.outcome(each) == "pass"]
        for name in () if base.recipe.claims.named("actual") else counters.keys() & base.recipe.claims.counters:
            counts = {each.counters[name] for each in clean if name in each.counters}
            least = 1 if 0 in counts else counters[name].least
            if counts and max(counts) >= least:
                fit = (
                    Fit.THROUGHOUT if len(counts) == 1 else Fit.DIRECTED if min(counts) < least else Fit.REPORTED_CHANGE
                )
                found.append(cls(base, name, max(counts), least, fit))
            elif counts == {0}:
                found.append(cls(base, name, 1, 1, Fit.MENDED))
        return found

    def observe(self, result: Result) -> Observation:
        seen, count = self.base.observe(result), result.counters.get(self.name)
        if seen.outcome != "pass" or count is None:
            return seen if seen.outcome != "pass" else Observation("other_failure", reason("no_value"))
        detail = reason("counted", name=self.name.replace("_", " "), count=int(count))
        return Observation("fail" if count >= self.most else "pass" if count < self.least else "differs", detail)


class LogOracle(Oracle):
    """A build passes only if the logger has fallen silent. Other words from it may be the same line, reworded."""

    def __init__(self, base: Oracle, lines: set[tuple[str, str]]) -> None:
        super().__init__(base.evidence, base)
        self.lines, self.sources = lines, {source for source, _ in lines}

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        claims, results = base.recipe.claims, base.results(ran)
        is_the_point = claims.counters or {"warns", "logs"} & set(claims.complaints)
        if not claims.logged or claims.named("actual") or not is_the_point or not results:
            return []
        pasted = _gists(claims.logged)
        oracle = cls(base, max((pasted & _gists(each.logged) for each in results), key=len))
        outcomes = {oracle.outcome(each) for each in results}
        oracle.fit = (
            Fit.DIRECTED if "pass" in outcomes else Fit.REPORTED_CHANGE if "differs" in outcomes else Fit.THROUGHOUT
        )
        return [oracle] if 2 * len(oracle.lines) >= len(pasted) else []

    def observe(self, result: Result) -> Observation:
        seen = self.base.observe(result)
        own = [text for source, text in result.logged if source in self.sources]
        if seen.outcome != "unavailable" and own and self.lines <= _gists(result.logged):
            return Observation("fail", quoted(own[0]))
        return Observation("differs", quoted(own[0])) if own and seen.outcome == "pass" else seen


def _gists(lines: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
    return {(source, normalise(FILE.sub("", text))) for source, text in lines}
