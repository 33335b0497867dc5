"""The script fails: by an exception, a signal, an exit status, a time-out or a metric's bound."""

import re
from collections.abc import Sequence

from bot.model.evidence import Evidence
from bot.model.target import Candidate
from bot.oracles.early_stop import early_stop_bounds
from bot.oracles.failures import Failure, failure_of, hang_seconds, similar, skip_reason
from bot.oracles.oracle import Observation, Oracle
from bot.oracles.printed import printed_checks
from bot.reasons import quoted, reason
from bot.recipe import code
from bot.recipe.model import Metric
from bot.shrink import checks
from bot.shrink.checks import Check
from runners.contract import EarlyStopBounds, Result

MISSING_API = re.compile(r"unexpected keyword argument|object '?\w*'? ?has no attribute|invalid keyword argument")


class ExceptionOracle(Oracle):
    """The symptom is the recipe's `fails_with`, else the report's traceback, else inferred from the failures."""

    def __init__(
        self,
        evidence: Evidence,
        results: Sequence[Result],
        reported: Sequence[Result],
        *,
        asked_for: bool,
        any_error: bool = False,
    ):
        """`results` are in the order of their builds. Without `asked_for`, the older ones were the search's idea.

        `any_error` is for results that reproduce the reporter's own environment, where whatever fails is the report.
        """
        super().__init__(evidence)
        recipe = self.recipe
        self._any_error = any_error
        self.conflicting: list[Failure] = []
        self._failures: dict[str, Failure | None] = {}
        # A repository's default metric need not be in every script. But with nothing else to go by, it is missed.
        seen = {name for result in results for name in result.metrics}
        some_fail = any(result.matched or self._failure(result) for result in results)
        self._expected = [name for name in recipe.metrics if name in seen or not some_fail]
        self.symptom = None if recipe.fails_with else self._identify(results, reported, asked_for)

    def observe(self, result: Result) -> Observation:
        if skip := skip_reason(result, self.recipe):
            return Observation("unavailable", skip)
        failure = self._failure(result)
        missing = next((name for name in self._expected if name not in result.metrics), None)
        detail = quoted(result.reason) or (failure and failure.described)
        detail = detail or (reason("no_metric", metric=missing) if missing else None)
        if result.matched or result.status == "stopped":  # stopped only on the curve of a run that failed
            return Observation("fail", detail)
        if not failure:
            return Observation("other_failure" if missing else "pass", detail)
        is_symptom = failure.kind == "metric" or (self.symptom and failure.same_as(self.symptom))
        return Observation("fail" if is_symptom else "other_failure", detail)

    def checks(self, script: str, good: Candidate | None, bad: Candidate) -> list[Check]:
        result = next(each for each in self.usable(bad.target) if each.status != "stopped")
        failure = self._failure(result)
        if not failure:  # it matches `fails_with`, and ends well
            return list(printed_checks(script, self.usable(good.target)[0] if good else None, result))
        if failure.kind == "timeout":
            return [checks.hanging(script, hang_seconds(self.usable(good.target) if good else [], self.recipe))]
        if failure.kind != "metric":
            return [Check(script, None if failure.kind == "exit" else failure.name)]
        metric = self.recipe.metrics.get(failure.name) or Metric()
        bounds = [
            f"{{0}} {sign} {each:g}" for sign, each in ((">=", metric.min), ("<=", metric.max)) if each is not None
        ]
        return list(checks.measuring(script, failure.name, metric.pattern, " and ".join(bounds) or "abs({0}) < 1e300"))

    def early_stop(self, tried: Sequence[Candidate]) -> EarlyStopBounds | None:
        results = [result for candidate in tried for result in self.usable(candidate.target)]
        passed, failed = ([r for r in results if self.outcome(r) == wanted] for wanted in ("pass", "fail"))
        return early_stop_bounds(self.recipe, passed, failed)

    def _failure(self, result: Result) -> Failure | None:
        if result.probe_id not in self._failures:
            self._failures[result.probe_id] = failure_of(result, self.recipe)
        return self._failures[result.probe_id]

    def _identify(self, results: Sequence[Result], reported: Sequence[Result], asked_for: bool) -> Failure | None:
        def failures(some: Sequence[Result]) -> list[Failure]:
            usable = (result for result in some if not skip_reason(result, self.recipe) and result.status != "stopped")
            return [failure for result in usable if (failure := self._failure(result)) and failure.kind != "metric"]

        on_reported = failures(reported)
        seen = on_reported + failures(results)
        if stated := self._stated(seen):
            return stated
        passed = [not skip_reason(result, self.recipe) and not self._failure(result) for result in results]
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
        # Of several, the script's own check is the point of it, and what went away by itself is not.
        own_checks = [each for each in candidates if each.name == "AssertionError" and not each.inside_package]
        candidates = own_checks or [failure for failure in candidates if failure in after_a_pass] or candidates
        for failure in candidates:
            if not any(failure.same_as(other) for other in self.conflicting):
                self.conflicting.append(failure)
        return self.conflicting.pop() if len(self.conflicting) == 1 else None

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
