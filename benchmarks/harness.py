"""What the speed benchmarks share."""

import os
import statistics
import time

from tests.support.processes import finding_of


def timed(job):
    started = time.perf_counter()
    result = job()
    return time.perf_counter() - started, result


def median_seconds(job, times):
    return statistics.median(timed(job)[0] for _ in range(times))


def report(work, baseline, ours, unit, target):
    print(f"| {work} | {baseline:.3g} {unit} | {ours:.3g} {unit} | {ours / baseline:.2f} | {target} |", flush=True)


def ours(home, *arguments):
    """Seconds, and the finding. A fast wrong answer would be worth nothing, so callers check it."""
    return timed(lambda: finding_of(*arguments, env={"REPROBOT_HOME": os.fspath(home)}))
