"""A statement of a report should raise, and does not."""

from collections.abc import Hashable, Iterator, Sequence

from bot.model.target import Candidate
from bot.oracles.failures import DID_NOT_RAISE
from bot.oracles.oracle import Fit, Oracle
from bot.oracles.spelling import holds
from bot.oracles.statements import Runs, StatementOracle, each_statement, is_broken
from runners.contract import Statement


class MissingErrorOracle(StatementOracle):
    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        return [oracle for runs in each_statement(base, ran) for oracle in cls._for(runs)]

    def behaviour(self, statement: Statement) -> Hashable:
        return statement.raised and statement.raised.type

    @classmethod
    def _for(cls, runs: Runs) -> Iterator["MissingErrorOracle"]:
        claims, expected = runs.claims, runs.claims.named("expected")
        raised = [each.raised for each in runs.every if each.raised and not is_broken(each.raised, runs.base.recipe)]
        quiet = any(not each.raised for each in runs.every)
        if any(DID_NOT_RAISE in each.message for each in raised):
            yield from cls._inside_raises(runs, quiet)
            return
        named = [each for each in raised if each.type in {error.type for error in expected}]
        # A reporter sets the form that rightly raises beside the one that gives a value.
        pasted = {error.type for error in claims.named("actual")}
        alike = [each for each in raised if each.type in pasted and _pasted_value(runs)]
        asked = [each for each in raised if "should_raise" in claims.complaints and each.inside_package]
        wanted = named or alike or asked
        said = next((f"{each.type}: {each.message}".rstrip(": ") for each in expected), None)
        if quiet and wanted and not any(each.raised for each in runs.reported):
            yield cls(runs, Fit.DIRECTED, {None}, {each.type for each in wanted}, expected=said)
        elif named and not quiet:
            yield cls(runs, Fit.MENDED, {None}, {each.type for each in named}, expected=said)

    @classmethod
    def _inside_raises(cls, runs: Runs, quiet: bool) -> Iterator["MissingErrorOracle"]:
        """`pytest.raises` may demand an error, or stand around the bug. The reporter's build has the bug."""
        pasted = any(each.type in runs.source for each in runs.claims.named("actual") if each.message)
        if runs.reported:
            demands = any(each.raised for each in runs.reported)
        elif pasted or "should_raise" in runs.claims.complaints:
            demands = not pasted
        else:
            return
        bad, good = ("Failed", None) if demands else (None, "Failed")
        if quiet or (demands and "should_raise" in runs.claims.complaints):
            yield cls(runs, Fit.DIRECTED if quiet else Fit.THROUGHOUT, {bad}, {good})


def _pasted_value(runs: Runs) -> bool:
    own = [quote for quote in runs.claims.quotes if quote.statement == runs.source and quote.role != "expected"]
    return any(holds(quote, text) for quote in own for each in runs.every for text in each.shown)
