"""Whether a run worked, and whether it did what its recipe forbids. Every other oracle builds on this one."""

import math
from collections.abc import Sequence

from bot.model.evidence import Evidence
from bot.model.target import Candidate
from bot.oracles.early_stop import early_stop_bounds
from bot.oracles.failures import HANGS, described, first_error, hang_seconds
from bot.oracles.obstacles import caused_by_sandbox, skip_reason
from bot.oracles.oracle import Circumstances, Observation, Oracle
from bot.reasons import Reason, quoted, reason
from bot.recipe.model import Metric
from bot.shrink import checks
from bot.shrink.checks import Check
from runners.contract import EarlyStopBounds, Result

MAX_PRINTED_CHECKS = 3


class RanOracle(Oracle):
    """A run fails by `fails_with` or by a metric's bound. An error is no evidence until an oracle claims it."""

    def __init__(
        self, evidence: Evidence, ran: Sequence[Candidate] = (), circumstances: Circumstances | None = None
    ) -> None:
        super().__init__(evidence)
        self.circumstances = circumstances or Circumstances()
        # A repository's default metric need not be in every script. But with nothing else to go by, it is missed.
        results = self.results(ran) if self.recipe.metrics else []
        some_fail = any(each.matched or first_error(each, self.recipe) or self._bound_broken(each) for each in results)
        seen = {name for result in results for name in result.metrics}
        self._expected = [name for name in self.recipe.metrics if name in seen or not some_fail]

    def observe(self, result: Result) -> Observation:
        if skip := skip_reason(result, self.recipe):
            return Observation("unavailable", skip)
        error = first_error(result, self.recipe)
        broken = None if error else self._bound_broken(result)
        missing = next(
            (reason("no_metric", metric=name) for name in self._expected if name not in result.metrics), None
        )
        detail = quoted(result.reason) or (described(error) if error else broken) or missing
        if result.matched or broken or result.status == "stopped":  # stopped only on the curve of a run that failed
            return Observation("fail", detail)
        if error and (skip := caused_by_sandbox(f"{error.type} {error.message}", self.recipe)):
            return Observation("unavailable", skip)
        return Observation("other_failure" if error or missing else "pass", detail)

    def checks(self, script: str, good: Candidate | None, bad: Candidate) -> list[Check]:
        result = next(each for each in self.results([bad]) if each.python and each.status != "stopped")
        passes = self.usable(good.target) if good else []
        if error := first_error(result, self.recipe):
            hangs = error.type in HANGS
            return [checks.hanging(script, hang_seconds(passes, self.recipe)) if hangs else Check(script, error.type)]
        if broken := self._bound_broken(result):
            return self._bound_checks(script, str(broken.facts["metric"]))
        # It must print the good build's line. With no good build, no line is known to be wrong.
        pairs = zip(passes[0].stdout.splitlines() if passes else (), result.stdout.splitlines(), strict=False)
        lines = [right for right, wrong in pairs if right != wrong][::-1][:MAX_PRINTED_CHECKS]
        return [check for line in lines for check in checks.printing(script, line)]

    def early_stop(self, tried: Sequence[Candidate]) -> EarlyStopBounds | None:
        return early_stop_bounds(self, tried)

    def _bound_broken(self, result: Result) -> Reason | None:
        for name, curve in result.metrics.items():
            bounds, value = self.recipe.metrics.get(name) or Metric(), curve[-1][1]
            if not math.isfinite(value):
                return reason("not_finite", metric=name, value=str(value))
            if bounds.min is not None and value < bounds.min:
                return reason("below", metric=name, bound=bounds.min)
            if bounds.max is not None and value > bounds.max:
                return reason("above", metric=name, bound=bounds.max)
        return None

    def _bound_checks(self, script: str, name: str) -> list[Check]:
        metric = self.recipe.metrics.get(name) or Metric()
        limits = ((">=", metric.min), ("<=", metric.max))
        within = " and ".join(f"{{0}} {sign} {limit:g}" for sign, limit in limits if limit is not None)
        return list(checks.measuring(script, name, metric.pattern, within or "abs({0}) < 1e300"))
