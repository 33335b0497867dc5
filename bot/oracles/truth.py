"""A report prints `False` from `allclose` or its like. That is a check, though nothing asserts it."""

import re
from collections.abc import Hashable, Sequence

from bot.model.target import Candidate
from bot.oracles.oracle import Fit, Oracle
from bot.oracles.statements import Runs, StatementOracle, each_statement, text_of
from bot.recipe.claims import Claims
from runners.contract import Statement


class TruthOracle(StatementOracle):
    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        checking = [runs for runs in each_statement(base, ran) if any(each.checks for each in runs.every)]
        if not checking or _wants_false(base.recipe.claims):
            return []
        printed = " ".join(text_of(each) for result in base.results(ran) for each in result.statements)
        found = []
        for runs in checking if re.search(r"\b(True|False)\b", printed) else ():
            seen = {_holds(each) for each in runs.every} - {None}
            if fit := _fit(runs, seen, is_last=runs is checking[-1]):
                worst = max((_outcomes(each) for each in runs.every if each.checks), key=lambda each: each.count(False))
                found.append(cls(runs, fit, {worst} if False in worst else set(), {(True,) * len(worst)}))
        return found

    def behaviour(self, statement: Statement) -> Hashable:
        return super().behaviour(statement) if statement.raised else _outcomes(statement)


def _outcomes(statement: Statement) -> tuple[bool, ...]:
    return tuple(each.holds for each in statement.checks)


def _holds(statement: Statement) -> bool | None:
    return all(_outcomes(statement)) if statement.checks and not statement.raised else None


def _fit(runs: Runs, seen: set[bool | None], *, is_last: bool) -> Fit | None:
    """One that fails everywhere may only set the scene, unless it is the last and the report pastes its `False`."""
    if seen == {True, False}:
        return Fit.DIRECTED
    if not (seen and is_last and _pastes(runs.claims, "False", "actual", "unknown")):
        return None
    return Fit.THROUGHOUT if seen == {False} else Fit.MENDED


def _wants_false(claims: Claims) -> bool:
    pastes_only_true = _pastes(claims, "True", "actual") and not _pastes(claims, "False", "actual", "unknown")
    return pastes_only_true or _pastes(claims, "False", "expected")


def _pastes(claims: Claims, word: str, *roles: str) -> bool:
    """Not in a pasted environment, which is full of both."""
    texts = (each.text for each in claims.quotes if each.exact and each.role in roles and "version" not in each.text)
    return any(re.search(rf"(?<![=\w]){word}\b", text) for text in texts)
