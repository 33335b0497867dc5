"""A statement, or the script as a whole, behaves differently between builds in a way that nothing is said of."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from bot.model.lookups import Lookup
from bot.model.target import Candidate
from bot.oracles import output
from bot.oracles.metric import MetricOracle
from bot.oracles.oracle import Fit, Observation, Oracle
from bot.oracles.spelling import coarse, tokens
from bot.oracles.statements import StatementOracle, each_statement, is_broken, text_of, whole_script
from runners.contract import Result, Statement

# The version, and what a call such as `fit` or `plot` hands back for chaining.
INCIDENTAL = re.compile(r"version|\.(fit|plot|set_\w+|add_\w+)\([^\n]*\)$", re.IGNORECASE)
OPAQUE = re.compile(r"\[?<[^\n]*>\]?")


class ChangeOracle(StatementOracle):
    scale = "identity"
    first_runs = 2  # to learn what varies by itself

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        if _only_prints(base, ran):
            return [cls(whole_script(base, ran), Fit.UNSEEN)]
        found = [cls(runs, Fit.UNCLAIMED_CHANGE) for runs in each_statement(base, ran)]
        return [oracle for oracle in reversed(found) if oracle._changes()]

    def observe(self, result: Result) -> Observation:
        seen = super().observe(result)
        return Observation("pass", seen.detail) if seen.outcome == "differs" else seen

    def values(self, tried: Mapping[int, Candidate]) -> dict[int, list[float]]:
        outputs = {at: [self._lines(result) for result in self.usable(tried[at].target)] for at in sorted(tried)}
        return output.numbered({at: [each for each in repeats if each is not None] for at, repeats in outputs.items()})

    def lookups(self, candidate: Candidate) -> list[Lookup[Any]]:
        return [output.whole(result) for result in self.usable(candidate.target) if self._lines(result) is None]

    def _lines(self, result: Result) -> Sequence[str] | None:
        """None until a long output has been looked up."""
        if not self.runs.whole:
            return self._as_lines(result.statements[self.runs.number])
        if not result.whole_stdout:
            return output.condensed(result.stdout, output.versions_in(result))
        answer = self.evidence.answer(output.whole(result))
        return answer.lines if answer else None

    def _changes(self) -> bool:
        def spoilt(statement: Statement) -> bool:
            raised = statement.raised
            return is_broken(raised, self.recipe) or bool(raised and raised.while_importing)

        if INCIDENTAL.search(self.runs.source) and not any(each.raised for each in self.runs.every):
            return False
        sound = [repeats for _, repeats in self.runs.builds if not any(map(spoilt, repeats))]
        values = output.numbered({at: list(map(self._as_lines, repeats)) for at, repeats in enumerate(sound)})
        return any(map(any, values.values()))

    def _as_lines(self, statement: Statement) -> Sequence[str]:
        """Its value, free of spelling and line breaks; and a rough one, for when the last digits vary by themselves."""
        text = output.NEVER_A_CHANGE.sub("…", output.without_versions(text_of(statement), self._versions))
        raised = statement.raised
        value = ("raises", raised.type) if raised else () if OPAQUE.fullmatch(text) else tokens(text)
        return [output.checksums(" ".join(line)) for line in (value, ("roughly", *coarse(value)))]

    @cached_property
    def _versions(self) -> set[str]:
        """Those that a function may print among its results. One of two parts could be a result itself."""
        versions = {each for result in self.results(self.runs.ran) for each in output.versions_in(result)}
        return {each for each in versions if each.count(".") > 1}


def _only_prints(base: Oracle, ran: Sequence[Candidate]) -> bool:
    results = base.results(ran)
    if base.recipe.checks_itself or any(result.statements or result.tensors for result in results):
        return False
    return any(result.stdout for result in results) and not MetricOracle.seen(base, ran)
