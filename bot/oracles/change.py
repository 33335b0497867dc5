"""A statement of a report behaves differently between builds, in a way that the report says nothing of."""

import re
from collections.abc import Hashable, Mapping, Sequence

from bot.model.target import Candidate
from bot.oracles.oracle import Observation, Oracle
from bot.oracles.output import NEVER_A_CHANGE
from bot.oracles.spelling import tokens
from bot.oracles.statements import Fit, Runs, StatementOracle, each_statement, is_broken, text_of
from runners.contract import Result, Statement

# The version, and what a call such as `fit` or `plot` hands back for chaining.
INCIDENTAL = re.compile(r"version|\.(fit|plot|set_\w+|add_\w+)\([^\n]*\)$", re.IGNORECASE)
OPAQUE = re.compile(r"\[?<[^\n]*>\]?")


class ChangeOracle(StatementOracle):
    scale = "identity"
    first_runs = 2  # to learn what varies by itself

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        changed = [runs for runs in each_statement(base, ran) if _changes(runs)]
        return [cls(runs, Fit.UNCLAIMED_CHANGE) for runs in reversed(changed)]

    def behaviour(self, statement: Statement) -> Hashable:
        return _behaviour(statement)

    def observe(self, result: Result) -> Observation:
        seen = super().observe(result)
        return Observation("pass", seen.detail) if seen.outcome == "differs" else seen

    def values(self, tried: Mapping[int, Candidate]) -> dict[int, list[float]]:
        numbers: dict[Hashable, float] = {}
        return {
            position: [
                numbers.setdefault(_behaviour(result.statements[self.runs.number]), float(len(numbers)))
                for result in self.usable(candidate.target)
            ]
            for position, candidate in tried.items()
        }


def _behaviour(statement: Statement) -> Hashable:
    text = NEVER_A_CHANGE.sub("…", text_of(statement))
    return statement.raised.type if statement.raised else () if OPAQUE.fullmatch(text) else tokens(text)


def _changes(runs: Runs) -> bool:
    by_build = [
        {_behaviour(each) for each in statements}
        for _, statements in runs.builds
        if not any(
            is_broken(each, runs.base.evidence) or (each.raised and each.raised.while_importing) for each in statements
        )
    ]
    steady = all(len(behaviours) == 1 for behaviours in by_build)
    incidental = INCIDENTAL.search(runs.source) and not any(each.raised for each in runs.every)
    return steady and len(set().union(*by_build)) > 1 and not incidental
