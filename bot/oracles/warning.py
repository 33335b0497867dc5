"""A statement of a report warns and should not, or the reverse."""

from collections.abc import Hashable, Iterator, Sequence

from bot.model.target import Candidate
from bot.oracles.failures import similar
from bot.oracles.oracle import Fit, Oracle
from bot.oracles.statements import Runs, StatementOracle, describe, each_statement
from bot.reasons import Reason, quoted, reason
from bot.recipe import code
from bot.recipe.claims import Claims, Error
from bot.shrink import checks
from bot.shrink.checks import Check
from runners.contract import Statement


class WarningOracle(StatementOracle):
    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        return [oracle for runs in each_statement(base, ran) for oracle in cls._for(runs)]

    def behaviour(self, statement: Statement) -> Hashable:
        if statement.raised or self._own(statement):
            return "raised" if statement.raised else True
        return "another warning" if self._in_its_place(statement) else False

    def detail(self, statement: Statement) -> Reason | None:
        return (
            describe(statement)
            if statement.raised
            else quoted(self._own(statement) or self._in_its_place(statement)) or reason("no_warning")
        )

    def checks(self, script: str, good: Candidate | None, bad: Candidate) -> list[Check]:
        return [
            checks.warning(*self.lead_up(script, bad), str(self.reported or self.expected), wanted=not self.reported)
        ]

    def _own(self, statement: Statement) -> str | None:
        claim = _as_claim(str(self.reported or self.expected))
        return next((each for each in statement.warnings if _is(each, claim)), None)

    def _in_its_place(self, statement: Statement) -> str | None:
        """A warning that never comes beside the reported one may be that one, reworded."""
        beside = [warning for each in self.runs.every if self._own(each) for warning in each.warnings]
        new = (each for each in statement.warnings if not any(_is(each, _as_claim(other)) for other in beside))
        return next(new, None) if self.reported else None

    @classmethod
    def _for(cls, runs: Runs) -> Iterator["WarningOracle"]:
        clean = [each for each in runs.every if not each.raised]
        for warning in dict.fromkeys(warning for each in clean for warning in each.warnings):
            everywhere = all(any(_is(own, _as_claim(warning)) for own in each.warnings) for each in clean)
            on_anchor = any(warning in each.warnings for each in runs.reported or runs.oldest)
            pasted = [each for each in runs.claims.named("actual", warnings=True) if _is(warning, each)]
            wanted = _is_wanted(warning, runs.claims, pasted)
            if everywhere:
                if not wanted and any(each.message for each in pasted) and _only_complaint(runs):
                    yield cls(runs, Fit.THROUGHOUT, {True}, {False}, reported=warning)
            elif wanted and not on_anchor:
                yield cls(runs, Fit.DIRECTED, {False}, {True}, expected=warning)
            elif pasted or (on_anchor and not wanted and _minds_some_warning(runs)):
                yield cls(runs, Fit.DIRECTED, {True}, {False}, reported=warning)


def _is_wanted(warning: str, claims: Claims, pasted: Sequence[Error]) -> bool:
    named = any(_is(warning, each) for each in claims.named("expected", warnings=True))
    return named or ("should_warn" in claims.complaints and not pasted)


def _minds_some_warning(runs: Runs) -> bool:
    """It complains of one and pastes none. That of an import is not meant, unless the script only imports."""
    on_import = code.only_imports(runs.source) and not all(map(code.only_imports, runs.sources))
    return "warns" in runs.claims.complaints and not runs.claims.named("actual", warnings=True) and not on_import


def _as_claim(warning: str) -> Error:
    name, _, message = warning.partition(": ")
    return Error(type=name, message=message)


def _is(warning: str, claim: Error) -> bool:
    name, _, message = warning.partition(": ")
    return name == claim.type and (not claim.message.strip() or similar(claim.message, message))


def _only_complaint(runs: Runs) -> bool:
    """Pasted output often holds warnings that nobody minds."""
    claims = runs.claims
    return "warns" in claims.complaints and "wording" not in claims.complaints and not claims.named("actual")
