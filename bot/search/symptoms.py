"""Decides which failure is the symptom, and so what each result means."""

import re
from collections.abc import Sequence

from bot.recipe import code
from bot.recipe.model import Recipe
from bot.search.failures import Failure, failure_of, obstacle, similar
from bot.search.finding import Outcome
from runners.contract import Result

MISSING_API = re.compile(r"unexpected keyword argument|object '?\w*'? ?has no attribute|invalid keyword argument")


class Judge:
    """The symptom is the recipe's `fails_with`, else the report's traceback, else inferred from the failures."""

    def __init__(
        self,
        recipe: Recipe,
        results: Sequence[Result],
        reported: Sequence[Result],
        *,
        asked_for: bool,
        any_error: bool = False,
    ):
        """`results` are in the order of their builds. Without `asked_for`, the older ones were the search's idea.

        `any_error` is for results that reproduce the reporter's own environment, where whatever fails is the report.
        """
        self.recipe = recipe
        self._any_error = any_error
        self.rivals: list[Failure] = []
        self._failures: dict[str, Failure | None] = {}
        # A repository's default metric need not be in every script. But with nothing else to go by, it is missed.
        seen = {name for result in results for name in result.metrics}
        some_fail = any(result.matched or self._failure(result) for result in results)
        self._expected = [name for name in recipe.metrics if name in seen or not some_fail]
        self.symptom = None if recipe.fails_with else self._identify(results, reported, asked_for)

    def outcome(self, result: Result) -> Outcome:
        if obstacle(result, self.recipe):
            return "unavailable"
        if result.matched or result.status == "stopped":  # stopped only on the curve of a run that failed
            return "fail"
        failure = self._failure(result)
        if not failure:
            return "other_failure" if self._missing_metric(result) else "pass"
        if failure.kind == "metric" or (self.symptom and failure.same_as(self.symptom)):
            return "fail"
        return "other_failure"

    def detail(self, result: Result) -> str | None:
        failure = self._failure(result)
        missing = self._missing_metric(result)
        described = str(failure) if failure else missing and f"it printed no value for {missing}"
        return obstacle(result, self.recipe) or result.reason or described

    def _failure(self, result: Result) -> Failure | None:
        if result.probe_id not in self._failures:
            self._failures[result.probe_id] = failure_of(result, self.recipe)
        return self._failures[result.probe_id]

    def _missing_metric(self, result: Result) -> str | None:
        return next((name for name in self._expected if name not in result.metrics), None)

    def _identify(self, results: Sequence[Result], reported: Sequence[Result], asked_for: bool) -> Failure | None:
        def failures(some: Sequence[Result]) -> list[Failure]:
            usable = (result for result in some if not obstacle(result, self.recipe) and result.status != "stopped")
            return [failure for result in usable if (failure := self._failure(result)) and failure.kind != "metric"]

        on_reported = failures(reported)
        seen = on_reported + failures(results)
        if stated := self._stated(seen):
            return stated
        passed = [not obstacle(result, self.recipe) and not self._failure(result) for result in results]
        after_a_pass = failures(results[passed.index(True) :]) if any(passed) else []
        clear = [failure for failure in seen if self._is_clear(failure, any(passed))]
        doubtful = [
            failure
            for failure in seen
            if self._may_be_symptom(failure, failure in after_a_pass, asked_for and any(passed), failure in on_reported)
        ]
        if self.recipe.hints.exception:  # the report names another error; only the script's own check overrules it
            clear = [failure for failure in clear if failure.name == "AssertionError" or failure.kind != "exception"]
            doubtful = []
        candidates = clear or doubtful
        candidates = [failure for failure in candidates if failure in on_reported] or candidates
        for failure in candidates:
            if not any(failure.same_as(rival) for rival in self.rivals):
                self.rivals.append(failure)
        return self.rivals.pop() if len(self.rivals) == 1 else None

    def _stated(self, seen: Sequence[Failure]) -> Failure | None:
        told = self.recipe.hints
        same_type = [
            failure
            for failure in seen
            if failure.name == told.exception
            and (failure.inside_package or failure.name not in ("NameError", "SyntaxError", "FileNotFoundError"))
        ]
        return next(
            (failure for failure in same_type if not told.message or similar(told.message, failure.message)), None
        )

    def _is_clear(self, failure: Failure, some_pass: bool) -> bool:
        if failure.kind == "timeout":
            return some_pass
        if failure.while_importing and not code.only_imports(self.recipe.script or ""):
            return False
        return not failure.is_script_error and not MISSING_API.search(failure.message)

    def _may_be_symptom(self, failure: Failure, after_a_pass: bool, beside_a_pass: bool, on_reported: bool) -> bool:
        """Errors that more often mean a broken script or environment count only where nothing clearer fails."""
        if failure.kind != "exception":
            return False
        if self._any_error:
            return True
        if failure.is_script_error or failure.while_importing:
            return failure.inside_package and (after_a_pass or beside_a_pass)
        return after_a_pass or on_reported or failure.inside_package
