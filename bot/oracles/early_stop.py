"""When a training run can be stopped early."""

from collections.abc import Sequence

from bot.model.target import Candidate
from bot.oracles.oracle import Oracle
from runners.contract import EarlyStopBounds, Result
from runners.instruments.metrics import left_band

MIN_CURVE_POINTS = 8
SPREADS = 4  # the margin is at least this many times the widest gap between good runs at that step
SHARE_OF_GAP = 0.5  # and at least this share of the final gap between good and bad
NOT_BEFORE = 0.1  # of the curve: early steps are the least predictable


def is_curve(result: Result, metric: str) -> bool:
    return len(result.metrics.get(metric, ())) >= MIN_CURVE_POINTS


def early_stop_bounds(oracle: Oracle, tried: Sequence[Candidate]) -> EarlyStopBounds | None:
    """Only once whole runs have shown that leaving the bounds means failing, and that passing runs stay within them."""
    recipe, results = oracle.recipe, oracle.results(tried)
    passed = [result for result in results if oracle.outcome(result) == "pass"]
    failed = [result for result in results if oracle.outcome(result) == "fail" and result.status != "stopped"]
    for metric in passed[0].metrics if passed and failed else ():
        higher = recipe.higher_is_better(metric)
        if higher is None or not all(is_curve(result, metric) for result in (*passed, *failed)):
            continue
        bounds = _bounds_below(passed, failed, metric, higher)
        if bounds and all(left_band(result.metrics[metric], bounds) is not None for result in failed):
            return bounds
    return None


def _bounds_below(
    passed: Sequence[Result], failed: Sequence[Result], metric: str, higher_is_better: bool
) -> EarlyStopBounds | None:
    """A margin on the bad side of the passing curves. None unless each of those ends better than every failing one."""
    sign = 1 if higher_is_better else -1
    good_ends, bad_ends = ([sign * each.metrics[metric][-1][1] for each in side] for side in (passed, failed))
    final_gap = min(good_ends) - max(bad_ends)
    if not final_gap > 0:
        return None
    good = [{step: sign * value for step, value in result.metrics[metric]} for result in passed]
    steps = [step for step in good[0] if all(step in curve for curve in good)]
    limits = []
    for step in steps[int(len(steps) * NOT_BEFORE) :]:
        values = [curve[step] for curve in good]
        margin = max(SPREADS * (max(values) - min(values)), SHARE_OF_GAP * final_gap)
        limits.append((step, sign * (min(values) - margin)))
    return EarlyStopBounds(metric=metric, higher_is_better=higher_is_better, limits=limits)
