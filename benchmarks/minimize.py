"""How far reports shrink, whether the results hold outside reprobot, and how pysource-minimize compares.

Usage: python -m benchmarks.minimize (FOLDER [--only PATTERN] [--rival] | --small)
It uses REPROBOT_HOME, so that an earlier sweep of the folder need not be done again.
"""

import json
import os
import re
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pysource_minimize
from uv import find_uv_bin

from benchmarks import toys
from benchmarks.harness import command_line, prepare, timed
from bot.shrink.standalone import formatted
from bot.store.database import Database
from bot.store.runs import Runs
from runners.activity import Activity
from runners.cache.entries import Cache
from runners.install.interpreters import interpreter
from runners.settings import RunnerSettings
from tests.support.processes import finding_of, reprobot

FEWEST_LINES = 15
ENV = {"PATH": os.environ["PATH"], "MPLBACKEND": "Agg"}


def lines_of(script):
    return sum(bool(line.strip()) for line in (script or "").splitlines())


class Build:
    """A plain virtual environment with a probe's packages, and pytest."""

    def __init__(self, result, folder, settings, stack):
        minor = result.python.rpartition(".")[0]
        python = stack.enter_context(interpreter(minor, Cache(settings.home, settings.cache_budget), Activity()))
        self.folder, self.python = folder, folder / "venv/bin/python"
        install = [find_uv_bin(), "pip", "install", "-q", "-p", self.python]
        subprocess.run([find_uv_bin(), "venv", "-q", "-p", python.executable, folder / "venv"], check=True)
        subprocess.run([*install, "--no-deps", *(package.url for package in result.packages)], check=True)
        subprocess.run([*install, "--target", folder / "tools", "pytest"], check=True)

    def run(self, script, *, as_test=False):
        """None if it passes, else the last line of its error without the numbers."""
        file = self.folder / ("test_it.py" if as_test else "script.py")
        file.write_text(script)
        # pytest's own dependencies go last, so that they replace none of the build's.
        with_pytest = "import sys; sys.path.append('tools'); import pytest; sys.exit(pytest.main(['-q', 'test_it.py']))"
        argv = [self.python, "-c", with_pytest] if as_test else [self.python, file]
        try:
            done = subprocess.run(
                argv, cwd=self.folder, env=ENV | {"HOME": self.folder}, capture_output=True, text=True, timeout=60
            )
        except subprocess.TimeoutExpired:
            return "it hangs"
        said = re.findall(r"1 failed", done.stdout) if as_test else done.stderr.strip().splitlines()[-1:]
        return re.sub(r"\d+", "", "".join(said)) or f"status {done.returncode}" if done.returncode else None


def builds_of(finding, records, scratch, settings, stack):
    """The bad one and the good one, as the final script ran on them."""
    final = [each.result for each in records if each.target.script == finding["minimal"]["script"] and each.result]
    sides = {result.exit_code == 0: result for result in final}
    for passes in sides:
        (scratch / str(passes)).mkdir()
    return [
        passes in sides and Build(sides[passes], scratch / str(passes), settings, stack) for passes in (False, True)
    ]


def holds(minimal, bad, good):
    fails = bad.run(minimal["script"]) and bad.run(minimal["test"], as_test=True) == " failed"
    return bool(fails) and not (good and (good.run(minimal["script"]) or good.run(minimal["test"], as_test=True)))


def rival(records, minimal, bad, good):
    """From the same self-checking script, with the same check: that failure on one build, none on the other."""
    tried = (each for record in records if record.result for each in record.result.screened)
    symptom = bad.run(minimal["script"])

    def shows(script):
        return bad.run(script) == symptom and not good.run(script)

    if symptom.startswith("AssertionError") or not good:  # we protect the assertion, and it could not
        return None
    start = next((each.attempt.script for each in tried if not each.attempt.edit and shows(each.attempt.script)), None)
    return start and timed(lambda: lines_of(formatted(pysource_minimize.minimize(start, shows, retries=0))))


def main(folder, only, with_rival):
    settings, shares, held = RunnerSettings.from_environment(), [], []
    runs = Runs(Database(settings.home))
    print("| Report | Lines | Ours | Time | Holds outside | pysource-minimize | Its time |")
    for swept in json.loads(reprobot("sweep", folder, "--json", fresh=True).stdout)["findings"]:
        if swept["verdict"]["kind"] in ("inconclusive", "not_reproduced") or lines_of(swept["script"]) < FEWEST_LINES:
            continue
        if not re.search(only, swept["source"]):
            continue
        seconds, finding = timed(lambda swept=swept: finding_of("minimize", swept["run_id"], fresh=True))
        row = f"| {swept['source']} | {lines_of(swept['script'])}"
        if not (minimal := finding["minimal"]):
            shares.append(1)
            print(f"{row} | {finding['remarks'][-1]} |", flush=True)
            continue
        shares.append(minimal["lines"][1] / minimal["lines"][0])
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            records = runs.records(finding["run_id"]).values()
            bad, good = builds_of(finding, records, Path(scratch), settings, stack)
            held.append(holds(minimal, bad, good))
            theirs = rival(records, minimal, bad, good) if with_rival else None
        against = f"{theirs[1]} | {theirs[0]:.0f} s" if theirs else "|"
        print(f"{row} | {minimal['lines'][1]} | {seconds:.0f} s | {held[-1]} | {against} |", flush=True)
    print(
        f"{len(shares)} reports; the median keeps {statistics.median(shares):.0%} of its lines, a refusal all of them."
    )
    print(f"{sum(held)} of {len(held)} results hold outside reprobot.")
    return held


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--only", default="", help="a pattern for the reports' names")
    parser.add_argument("--rival", action="store_true", help="it takes minutes for each report")
    arguments = parser.parse_args()
    if bool(arguments.folder) == arguments.small:
        parser.error("give a folder, or --small")
    prepare()
    if arguments.small:
        with tempfile.TemporaryDirectory() as toy, toys.served():
            os.environ["REPROBOT_HOME"] = f"{toy}/home"
            assert main(toys.reports(Path(toy, "reports")), "", with_rival=True) == [True]
    else:
        main(arguments.folder, arguments.only, arguments.rival)
