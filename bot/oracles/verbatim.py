"""A statement of a report gives the right value in the wrong spelling: a space, a quotation mark, a trailing zero."""

import itertools
from collections.abc import Hashable, Sequence

from bot.model.target import Candidate
from bot.oracles.oracle import Fit, Oracle
from bot.oracles.spelling import tokens
from bot.oracles.statements import StatementOracle, each_statement, text_of
from runners.contract import Statement

MAX_QUOTES = 20


class VerbatimOracle(StatementOracle):
    """Other oracles disregard spelling. It counts where it is all that parts the actual from the expected."""

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        exact = [quote for quote in base.recipe.claims.quotes if quote.exact]
        sides = ([each.text for each in exact if each.role == role][:MAX_QUOTES] for role in ("actual", "expected"))
        pairs = [
            (one, other) for one, other in itertools.product(*sides) if one != other and tokens(one) == tokens(other)
        ]
        found = []
        for runs in each_statement(base, ran) if pairs else ():
            given = {_text(each) for each in runs.every}
            for actual, expected in pairs:
                if actual in given:
                    fit = (
                        Fit.DIRECTED if expected in given else Fit.REPORTED_CHANGE if len(given) > 1 else Fit.THROUGHOUT
                    )
                    found.append(cls(runs, fit, {actual}, {expected}, actual, expected))
        return found

    def behaviour(self, statement: Statement) -> Hashable:
        return _text(statement)


def _text(statement: Statement) -> str | None:
    return None if statement.raised else text_of(statement).strip()
