"""Which error is the symptom of a script that must pass, where builds fail in several ways or in a doubtful one."""

import re
from collections.abc import Sequence

from bot.model.target import Candidate
from bot.oracles import failures
from bot.oracles.failures import HANGS, first_error, is_exception, is_own_check, is_script_error
from bot.oracles.oracle import Oracle
from bot.recipe import code
from runners.contract import Raised

MISSING_API = re.compile(r"unexpected keyword argument|object '?\w*'? ?has no attribute|invalid keyword argument")


def same_failure(one: Raised, other: Raised) -> bool:
    return one.line == other.line and failures.same_error(one, other)


class ScriptErrors:
    def __init__(self, base: Oracle, ran: Sequence[Candidate]) -> None:
        self.recipe, self.circumstances = base.recipe, base.circumstances
        self.seen: list[Raised] = []
        self.on_reported: list[Raised] = []
        self.after_a_pass: list[Raised] = []
        self.passing: set[str] = set()
        for candidate in ran:
            build = candidate.target.build
            for result in base.results([candidate]):
                outcome = base.outcome(result)
                if outcome == "pass":
                    self.passing.add(build)
                elif outcome == "other_failure" and (error := first_error(result, self.recipe)):
                    self.seen.append(error)
                    self.on_reported += [error] if build == self.circumstances.reported else []
                    self.after_a_pass += [error] if self.passing - {build} else []

    def likeliest(self) -> list[Raised]:
        """Distinct errors. More than one are rivals, and nothing says which is the bug."""
        errors = [*self.on_reported, *self.seen]
        if pasted := list(filter(self._is_pasted, errors)):
            return pasted[:1]
        if self.recipe.claims.named(
            "actual"
        ):  # the report is about another error; only a check or a crash overrules it
            errors = [each for each in errors if each.type == "AssertionError" or not is_exception(each)]
        errors = list(filter(self._is_clear, errors)) or list(filter(self._is_possible, errors))
        errors = [each for each in errors if each in self.on_reported] or errors
        # The script's own check is the point of it, and what went away by itself is not.
        errors = list(filter(is_own_check, errors)) or [each for each in errors if each in self.after_a_pass] or errors
        distinct: list[Raised] = []
        for error in errors:
            distinct += [] if any(same_failure(error, other) for other in distinct) else [error]
        return distinct

    def _is_pasted(self, error: Raised) -> bool:
        return bool(failures.closest_claim(error, self.recipe.claims.named("actual"))[1]) and not failures.is_slip(
            error
        )

    def _is_clear(self, error: Raised) -> bool:
        if error.type in HANGS:  # a script may simply be slow
            return bool(self.passing)
        if error.while_importing and not code.only_imports(self.recipe.script or ""):
            return False
        return not is_script_error(error) and not MISSING_API.search(error.message)

    def _is_possible(self, error: Raised) -> bool:
        """Errors that more often mean a broken script or environment count only where nothing clearer fails."""
        if not is_exception(error):
            return False
        if self.circumstances.reporters_day:  # there, whatever fails is the report
            return True
        if is_script_error(error) or error.while_importing:
            beside_a_pass = self.circumstances.asked_for and bool(self.passing)
            return error.inside_package and (error in self.after_a_pass or beside_a_pass)
        return error in self.after_a_pass or error in self.on_reported or error.inside_package
