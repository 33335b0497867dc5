"""A statement of a report should raise, and does not."""

from collections.abc import Hashable, Iterator, Sequence

from bot.model.target import Candidate
from bot.oracles.failures import DID_NOT_RAISE
from bot.oracles.oracle import Fit, Oracle
from bot.oracles.spelling import holds
from bot.oracles.statements import Runs, StatementOracle, each_statement
from runners.contract import Raised, Statement


class MissingErrorOracle(StatementOracle):
    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        return [oracle for runs in each_statement(base, ran) for oracle in cls._for(runs)]

    def behaviour(self, statement: Statement) -> Hashable:
        return statement.raised and statement.raised.type

    @classmethod
    def _for(cls, runs: Runs) -> Iterator["MissingErrorOracle"]:
        raised = [each.raised for each in runs.sound if each.raised]
        quiet = any(not each.raised for each in runs.every)
        expected = runs.claims.named("expected")
        said = next((f"{each.type}: {each.message}".rstrip(": ") for each in expected), None)
        named = {each.type for each in raised} & {error.type for error in expected}
        if any(DID_NOT_RAISE in each.message for each in raised):
            yield from cls._inside_raises(runs, quiet)
        elif not quiet:
            yield from [cls(runs, Fit.MENDED, {None}, {*named}, expected=said)] if named else []
        elif not any(each.raised for each in runs.reported):
            wanted = named or _raised_beside_it(runs, raised) or _any_rejection(runs, raised)
            yield from [cls(runs, Fit.DIRECTED, {None}, {*wanted}, expected=said)] if wanted else []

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


def _raised_beside_it(runs: Runs, raised: Sequence[Raised]) -> set[str]:
    """A reporter sets the form that rightly raises beside the one that gives a value."""
    own = [quote for quote in runs.claims.quotes if runs.follows(quote) and quote.role != "expected"]
    pastes_its_value = any(holds(quote, text) for quote in own for each in runs.every for text in each.shown)
    pasted = {error.type for error in runs.claims.named("actual")} if pastes_its_value else set()
    return {each.type for each in raised} & pasted


def _any_rejection(runs: Runs, raised: Sequence[Raised]) -> set[str]:
    """Where the report names no error, any from inside the package will do."""
    pastes_a_crash = any(each.message for each in runs.claims.named("actual"))
    if pastes_a_crash and any(each.raised for each in runs.oldest):  # this may be that crash, and its end the fix
        return set()
    return {each.type for each in raised if each.inside_package} if "should_raise" in runs.claims.complaints else set()
