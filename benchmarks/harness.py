"""What the benchmarks share."""

import argparse
import os
import statistics
import time

from tests.support.processes import finding_of, put_programs_on_path


def command_line(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--small", action="store_true", help="the smallest size, which only shows that it works")
    return parser


def prepare():
    put_programs_on_path()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or a baseline compiles its imports on each run, unlike a user's


def forget_settings():
    for name in [name for name in os.environ if name.startswith("REPROBOT_")]:
        del os.environ[name]


def timed(job):
    started = time.perf_counter()
    result = job()
    return time.perf_counter() - started, result


def median_seconds(job, times):
    return statistics.median(timed(job)[0] for _ in range(times))


def report(work, baseline, ours, unit):
    print(f"| {work} | {baseline:.3g} {unit} | {ours:.3g} {unit} | {ours / baseline:.2f} |", flush=True)


def ours(home, *arguments):
    """Seconds, and the finding. A fast wrong answer would be worth nothing, so callers check it."""
    return timed(lambda: finding_of(*arguments, env={"REPROBOT_HOME": os.fspath(home)}, fresh=True))
