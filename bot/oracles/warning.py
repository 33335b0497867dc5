"""A statement of a report warns and should not, or the reverse."""

from collections.abc import Hashable, Iterator, Sequence

from bot.model.target import Candidate
from bot.oracles.failures import similar
from bot.oracles.oracle import Fit, Oracle
from bot.oracles.statements import Runs, StatementOracle, describe, each_statement
from bot.reasons import Reason, quoted, reason
from bot.recipe import code
from bot.recipe.claims import Error
from bot.shrink import checks
from bot.shrink.checks import Check
from runners.contract import Statement


class WarningOracle(StatementOracle):
    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        return [oracle for runs in each_statement(base, ran) for oracle in cls._for(runs)]

    def behaviour(self, statement: Statement) -> Hashable:
        return "raised" if statement.raised else bool(self._own(statement))

    def detail(self, statement: Statement) -> Reason | None:
        return describe(statement) if statement.raised else quoted(self._own(statement)) or reason("no_warning")

    def checks(self, script: str, good: Candidate | None, bad: Candidate) -> list[Check]:
        return [
            checks.warning(*self.lead_up(script, bad), str(self.reported or self.expected), wanted=not self.reported)
        ]

    def _own(self, statement: Statement) -> str | None:
        name, _, message = str(self.reported or self.expected).partition(": ")
        return next((each for each in statement.warnings if _is(each, Error(type=name, message=message))), None)

    @classmethod
    def _for(cls, runs: Runs) -> Iterator["WarningOracle"]:
        claims, clean = runs.claims, [each for each in runs.every if not each.raised]
        actual, expected = claims.named("actual", warnings=True), claims.named("expected", warnings=True)
        for warning in dict.fromkeys(warning for each in clean for warning in each.warnings):
            name, _, message = warning.partition(": ")
            everywhere = all(any(_is(w, Error(type=name, message=message)) for w in each.warnings) for each in clean)
            pasted = [each for each in actual if _is(warning, each)]
            wanted = any(_is(warning, each) for each in expected) or ("should_warn" in claims.complaints and not pasted)
            # With nothing pasted, the warning meant is one that the reporter's build gives.
            anchor = runs.reported or runs.oldest
            meant = "warns" in claims.complaints and not actual and any(warning in each.warnings for each in anchor)
            on_import = code.only_imports(runs.source) and not all(map(code.only_imports, runs.sources))
            meant = meant and not wanted and not on_import
            if wanted and not everywhere and not any(warning in each.warnings for each in anchor):
                yield cls(runs, Fit.DIRECTED, {False}, {True}, expected=warning)
            elif (pasted or meant) and not everywhere:
                yield cls(runs, Fit.DIRECTED, {True}, {False}, reported=warning)
            elif any(each.message for each in pasted) and not wanted and _only_complaint(runs):
                yield cls(runs, Fit.THROUGHOUT, {True}, {False}, reported=warning)


def _is(warning: str, claim: Error) -> bool:
    name, _, message = warning.partition(": ")
    return name == claim.type and (not claim.message.strip() or similar(claim.message, message))


def _only_complaint(runs: Runs) -> bool:
    """Pasted output often holds warnings that nobody minds."""
    claims = runs.claims
    return "warns" in claims.complaints and "wording" not in claims.complaints and not claims.named("actual")
