"""A statement, or the script as a whole, raises, crashes or hangs."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from bot.model.target import Candidate
from bot.oracles import failures
from bot.oracles.early_stop import early_stop_bounds
from bot.oracles.failures import DID_NOT_RAISE, OWN_CHECKS, closest_claim, gist, same_error
from bot.oracles.obstacles import caused_by_sandbox
from bot.oracles.oracle import Fit, Observation, Oracle
from bot.oracles.script_errors import ScriptErrors, same_failure
from bot.oracles.spelling import same_literal
from bot.oracles.statements import Runs, StatementOracle, each_statement, is_broken, text_of, whole_script
from bot.reasons import Reason, quoted, reason
from bot.recipe import code
from runners.contract import EarlyStopBounds, Raised, Result, Statement

NEARLY_VERBATIM = 0.85
MAX_RIVALS = 3
SYMPTOM = "the symptom"


@dataclass(eq=False)
class ErrorOracle(StatementOracle):
    is_symptom: Callable[[Raised], bool] | None = None

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        found = [oracle for runs in each_statement(base, ran) for oracle in cls._in_statement(runs)]
        pasted = {each.type for each in base.recipe.claims.named("actual") if each.message}
        shown = {oracle.reported.partition(":")[0] for oracle in found if oracle.reported}
        if len(pasted) > len(shown):  # where one pasted error has gone, one that stays may have been only the context
            found = [oracle for oracle in found if oracle.fit != Fit.THROUGHOUT]
        return [*cls._in_script(base, ran), *found]

    def behaviour(self, statement: Statement) -> Hashable:
        raised = statement.raised
        return SYMPTOM if raised and self.is_symptom and self.is_symptom(raised) else _key(raised)

    def observe(self, result: Result) -> Observation:
        """That the error has gone is not enough, where something else that is wrong has taken its place."""
        seen = super().observe(result)
        if seen.outcome != "pass" or self.runs.whole:
            return seen
        instead = self._fails_later(result) or self._gives_another_value(result)
        return Observation("differs", instead) if instead else seen

    def _fails_later(self, result: Result) -> Reason | None:
        """In a statement that uses what this one has made, and in a way that the report does not ask for."""
        made, expected = code.names(self.runs.source)[0], self.runs.claims.named("expected")
        later = list(zip(self.runs.sources, result.statements, strict=False))[self.runs.number + 1 :]
        for source, statement in later if not code.only_imports(self.runs.source) else ():
            error = statement.raised
            if not error or is_broken(error, self.recipe) or closest_claim(error, expected)[1]:
                continue
            if made & code.names(source)[1]:
                return failures.described(error)
        return None

    def _gives_another_value(self, result: Result) -> Reason | None:
        """Only plain literals are held against it, since the expected value may be spelled in any way."""
        texts = [text_of(each).strip() for each in result.statements[self.runs.number :] if each.output or each.shown]
        last = result.statements[-1]
        texts = texts[:-1] if last.shown[:1] == ("None",) and self.runs.later else texts  # a call that ends the script
        wanted = [each.text for each in self.runs.claims.quotes if each.exact and each.role == "expected"]
        verdicts = [same_literal(text, value) for text in texts for value in wanted]
        contradicted = texts and any(same_literal(texts[-1], value) is False for value in wanted)
        return quoted(texts[-1]) if contradicted and not any(verdicts) else None

    def early_stop(self, tried: Sequence[Candidate]) -> EarlyStopBounds | None:
        return early_stop_bounds(self, tried) if self.runs.whole else None

    @classmethod
    def _in_script(cls, base: Oracle, ran: Sequence[Candidate]) -> list["ErrorOracle"]:
        if not base.recipe.claims.must_pass or base.recipe.fails_with:
            return []
        errors = ScriptErrors(base, ran).likeliest()
        if not errors:
            return []
        oracle = cls(whole_script(base, ran), Fit.REPORTED_ERROR, {SYMPTOM})
        if len(errors) == 1:
            oracle.is_symptom = partial(same_failure, errors[0])
        else:
            rivals = [failures.described(error) for error in errors[:MAX_RIVALS]]
            oracle.objection = reason("conflicting_failures", failures=rivals)
        return [oracle]

    @classmethod
    def _in_statement(cls, runs: Runs) -> Iterator["ErrorOracle"]:
        errors = {_key(each.raised): each.raised for each in (*runs.every, *runs.reported) if each.raised}
        for raised in errors.values():
            error = _Error(raised, runs)
            if error.may_be_symptom() and (fit := error.fit()):
                said = ": ".join(filter(None, (error.claim.type, error.claim.message))) if error.claim else None
                yield cls(runs, fit, {SYMPTOM}, error.right_endings(), said, is_symptom=error.matches)


class _Error:
    """One way in which a statement has failed, set against the report."""

    def __init__(self, raised: Raised, runs: Runs) -> None:
        self.raised, self.runs, self.claims = raised, runs, runs.claims
        self.closeness, self.claim = failures.reported_as(raised, self.claims)
        endings = {_key(each.raised) for each in runs.sound}
        all_alike = all(each.raised and same_error(raised, each.raised) for each in runs.sound)
        self.only_wording_changes = self.closeness == 1 and all_alike and len(endings) > 1

    def matches(self, other: Raised) -> bool:
        return _key(other) == _key(self.raised) if self.only_wording_changes else same_error(self.raised, other)

    def right_endings(self) -> set[Hashable]:
        """No error, the one that the report asks for, or what a build that it calls good does."""
        expected = self.claims.named("expected")
        other_types = {each.type for each in expected} - {self.raised.type}  # their wording is only a suggestion
        raising = [(each, each.raised) for each in self.runs.every if each.raised]
        asked_for = [each for each, error in raising if error.type in other_types or closest_claim(error, expected)[1]]
        return {None, *(_key(each.raised) for each in (*asked_for, *self.runs.good, *self._reworded()))}

    def _reworded(self) -> list[Statement]:
        """One who finds the error unhelpful asks for another: any that the package raises in its place later on."""
        if not self.claim or "wording" not in self.claims.complaints:
            return []
        every = self.runs.sound
        last = max(
            (at for at, each in enumerate(every) if each.raised and self.matches(each.raised)), default=len(every)
        )
        return [each for each in every[last + 1 :] if each.raised and each.raised.inside_package]

    def may_be_symptom(self) -> bool:
        raised, recipe = self.raised, self.runs.base.recipe
        wanted = any(each.type == raised.type for each in self.claims.named("expected"))
        broken = is_broken(raised, recipe)
        if not self.claim or (wanted and not self.claim.message):
            return not (wanted or broken or self._not_raising_is_the_bug())
        if failures.is_slip(raised) or caused_by_sandbox(f"{raised.type} {raised.message}", recipe):
            return False
        return not broken or self.closeness >= NEARLY_VERBATIM

    def fit(self) -> Fit | None:
        others = {_key(each.raised) for each in self.runs.sound if not (each.raised and self.matches(each.raised))}
        if not others:
            return Fit.THROUGHOUT if self._is_surely_the_complaint() else None
        ends_well = bool(others & self.right_endings())
        if self.claim or failures.is_own_check(self.raised) or self.raised.type == "SIGALRM":
            return Fit.REPORTED_ERROR if ends_well else Fit.REPORTED_CHANGE
        return Fit.UNCLAIMED_ERROR if ends_well and self._is_likely_the_complaint() else None

    def _not_raising_is_the_bug(self) -> bool:
        """`pytest.raises` may stand around the bug itself, and then its complaint is the fix."""
        if DID_NOT_RAISE in self.raised.message:
            return True
        is_new = not any(each.raised for each in self.runs.oldest)
        return "should_raise" in self.claims.complaints and is_new and self.raised.type not in OWN_CHECKS

    def _is_surely_the_complaint(self) -> bool:
        """Only then is it a verdict that every build raises."""
        crashes = not failures.is_exception(self.raised) and self.raised.type not in failures.HANGS
        if crashes or failures.is_own_check(self.raised):
            return True
        named = self.claim and (self.closeness >= NEARLY_VERBATIM or not self.claim.message)
        # One who asks for an error, or for its words to change, pastes errors that they do not mind.
        asks = {"wording", "should_raise"} & set(self.claims.complaints)
        # A transcript that goes on to show more may have raised only to make a point.
        goes_on = any(quote.exact and quote.statement in self.runs.later for quote in self.claims.quotes)
        return bool(named and not asks and not goes_on)

    def _is_likely_the_complaint(self) -> bool:
        """An error that only newer builds raise is as likely a removed function as the bug."""
        if any(each.raised for each in self.runs.reported or self.runs.oldest):
            return True
        pastes_output = any(each.exact and each.statement for each in self.claims.quotes)
        shows_nothing_else = not self.claims.named("actual") and not pastes_output
        return shows_nothing_else and self.raised.inside_package and not failures.is_script_error(self.raised)


def _key(raised: Raised | None) -> Hashable:
    return raised and (raised.type, gist(raised.message))
