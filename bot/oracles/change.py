"""A statement of a report behaves differently between builds, in a way that the report says nothing of."""

import re
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property

from bot.model.target import Candidate
from bot.oracles.oracle import Observation, Oracle, numbered
from bot.oracles.output import NEVER_A_CHANGE
from bot.oracles.spelling import coarse, tokens
from bot.oracles.statements import Fit, StatementOracle, each_statement, is_broken, text_of
from runners.contract import Result, Statement

# The version, and what a call such as `fit` or `plot` hands back for chaining.
INCIDENTAL = re.compile(r"version|\.(fit|plot|set_\w+|add_\w+)\([^\n]*\)$", re.IGNORECASE)
OPAQUE = re.compile(r"\[?<[^\n]*>\]?")


class ChangeOracle(StatementOracle):
    scale = "identity"
    first_runs = 2  # to learn what varies by itself

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        found = [cls(runs, Fit.UNCLAIMED_CHANGE) for runs in each_statement(base, ran)][::-1]
        return [oracle for oracle in found if oracle._changes()]

    def behaviour(self, statement: Statement) -> Hashable:
        return _behaviour(statement, exact=self._repeats_exactly)

    def observe(self, result: Result) -> Observation:
        seen = super().observe(result)
        return Observation("pass", seen.detail) if seen.outcome == "differs" else seen

    def values(self, tried: Mapping[int, Candidate]) -> dict[int, list[float]]:
        usable = {position: self.usable(candidate.target) for position, candidate in tried.items()}
        return numbered(
            {at: [self.behaviour(each.statements[self.runs.number]) for each in usable[at]] for at in usable}
        )

    @cached_property
    def _repeats_exactly(self) -> bool:
        return all(len({_behaviour(each, exact=True) for each in repeats}) == 1 for _, repeats in self.runs.builds)

    def _changes(self) -> bool:
        def spoilt(statement: Statement) -> bool:
            return is_broken(statement, self.evidence) or bool(statement.raised and statement.raised.while_importing)

        by_build = [
            set(map(self.behaviour, repeats)) for _, repeats in self.runs.builds if not any(map(spoilt, repeats))
        ]
        steady = all(len(behaviours) == 1 for behaviours in by_build)
        incidental = INCIDENTAL.search(self.runs.source) and not any(each.raised for each in self.runs.every)
        return steady and len(set().union(*by_build)) > 1 and not incidental


def _behaviour(statement: Statement, *, exact: bool) -> Hashable:
    if statement.raised:
        return statement.raised.type
    text = NEVER_A_CHANGE.sub("…", text_of(statement))
    value = () if OPAQUE.fullmatch(text) else tokens(text)
    return value if exact else coarse(value)
