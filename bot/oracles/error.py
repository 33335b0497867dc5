"""A statement of a report raises, crashes or hangs."""

import difflib
import re
from collections.abc import Hashable, Iterator, Sequence

from bot.model.target import Candidate
from bot.oracles.failures import DID_NOT_RAISE, HANG, caused_by_sandbox, failure_from, gist, normalise, similar
from bot.oracles.oracle import Oracle
from bot.oracles.statements import Fit, Runs, StatementOracle, each_statement, is_broken
from bot.recipe.claims import Error
from runners.contract import Raised, Statement

OWN_CHECKS = ("AssertionError", "SystemExit")
NEARLY_VERBATIM = 0.85


class ErrorOracle(StatementOracle):
    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        found = [oracle for runs in each_statement(base, ran) for oracle in cls._for(runs)]
        claims = base.recipe.stepwise
        pasted = {(each.type, each.message) for each in (claims.named("actual") if claims else ()) if each.message}
        shown = {oracle.reported for oracle in found}
        # Where one pasted error has gone and another stays, the one that stays may have been only the context.
        if len({name for name, _ in pasted}) > len({str(each).partition(":")[0] for each in shown if each}):
            return [oracle for oracle in found if oracle.fit != Fit.THROUGHOUT]
        return found

    def behaviour(self, statement: Statement) -> Hashable:
        return _key(statement)

    @classmethod
    def _for(cls, runs: Runs) -> Iterator["ErrorOracle"]:
        errors = {_key(each): each for each in (*runs.every, *runs.reported) if each.raised}
        ends = {_key(each) for each in runs.sound}
        for key, statement in errors.items():
            raised = statement.raised
            assert raised
            closeness, claim = _closest(raised, runs.claims.named("actual"))
            wanted = any(each.type == raised.type for each in runs.claims.named("expected"))
            if claim and (claim.message or not wanted):
                if not _may_be_reported(statement, runs, closeness):
                    continue
            elif wanted or is_broken(statement, runs.base.evidence) or _not_raising_is_the_bug(raised, runs):
                continue
            alike = {other for other, each in errors.items() if each.raised and _same(raised, each.raised)}
            verbatim = closeness == 1 and ends == alike and len(alike) > 1  # only the wording has changed
            bad = {key} if verbatim else alike
            good: set[Hashable] = {None}
            expected = runs.claims.named("expected")
            good |= {other for other, each in errors.items() if each.raised and _closest(each.raised, expected)[1]}
            good |= {_key(each) for each in runs.good}
            if fit := _fit(
                raised, runs, claim, closeness, differs=bool(ends - bad), ends_well=bool((ends - bad) & good)
            ):
                said = claim and ": ".join(filter(None, (claim.type, claim.message)))
                yield cls(runs, fit, bad, good - bad, said or None)


def _key(statement: Statement) -> Hashable:
    raised = statement.raised
    return raised and (raised.type, gist(raised.message))


def _same(one: Raised, other: Raised) -> bool:
    return one.type == other.type and (one.type in OWN_CHECKS or similar(one.message, other.message))


def _closest(raised: Raised, errors: Sequence[Error]) -> tuple[float, Error | None]:
    """The claim that this exception bears out, and how nearly. One with no message is borne out by its type."""
    own = gist(raised.message)

    def closeness(error: Error) -> float:
        said = normalise(error.message)
        return difflib.SequenceMatcher(None, said.split(), own.split()).ratio() if said else 0

    same_type = [error for error in errors if error.type == raised.type]
    fitting = [
        error
        for error in same_type
        if error.message and (similar(error.message, raised.message) or normalise(error.message) in own)
    ]
    fitting = fitting or ([] if any(error.message for error in same_type) else same_type)
    best = max(fitting, key=closeness, default=None)
    return (closeness(best), best) if best else (0, None)


def _may_be_reported(statement: Statement, runs: Runs, closeness: float) -> bool:
    """A reporter's typo is pasted too, and an error that the sandbox caused is never the symptom."""
    raised = statement.raised
    assert raised
    if caused_by_sandbox(f"{raised.type} {raised.message}", runs.base.recipe):
        return False
    slip = raised.type in ("NameError", "SyntaxError", "FileNotFoundError") and not raised.inside_package
    return not slip and (closeness >= NEARLY_VERBATIM or not is_broken(statement, runs.base.evidence))


def _goes_on(runs: Runs) -> bool:
    """A transcript that goes on to show more may have raised only to make a point."""
    return any(quote.exact and quote.statement in runs.later for quote in runs.claims.quotes)


def _not_raising_is_the_bug(raised: Raised, runs: Runs) -> bool:
    """`pytest.raises` may stand around the bug itself, and then its complaint is the fix."""
    if DID_NOT_RAISE in raised.message:
        return True
    return (
        "should_raise" in runs.claims.complaints
        and not any(each.raised for each in runs.builds[0][1])
        and raised.type not in OWN_CHECKS
    )


def _fit(raised: Raised, runs: Runs, claim: Error | None, closeness: float, *, differs: bool, ends_well: bool) -> int:
    own_check = raised.type in OWN_CHECKS and not raised.inside_package
    hangs = raised.type == HANG
    if not differs:
        # That every build raises is a verdict only if this surely is the complaint.
        # One who asks for an error, or for its words to change, pastes errors that they do not mind.
        asks = {"wording", "should_raise"} & set(runs.claims.complaints)
        named = claim and (closeness >= NEARLY_VERBATIM or not claim.message) and not asks
        crashes = re.fullmatch(r"SIG[A-Z]+", raised.type) and not hangs
        return Fit.THROUGHOUT if (named and not _goes_on(runs)) or own_check or crashes else 0
    if claim or own_check or hangs:
        return Fit.REPORTED_ERROR if ends_well else Fit.REPORTED_CHANGE
    # An error that only newer builds raise is as likely a removed function as the bug, unless the reporter has it.
    on_reported = any(each.raised for each in runs.reported or runs.builds[0][1])
    unexplained = not runs.claims.named("actual") and not any(
        each.exact and each.statement for each in runs.claims.quotes
    )
    ordinary = raised.inside_package and not failure_from(raised).is_script_error
    return Fit.UNCLAIMED_ERROR if ends_well and (on_reported or (unexplained and ordinary)) else 0
