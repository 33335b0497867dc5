"""Time to a verdict on real packages, against what a maintainer would script. Downloads about 10 GB."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from uv import find_uv_bin

from benchmarks import toys
from benchmarks.harness import ours, report, timed
from bot.builds.releases.index import list_builds
from bot.builds.releases.listing import PYPI, Listing
from bot.builds.releases.selection import stable_releases
from bot.model.target import Target
from bot.store.database import Database
from bot.store.runs import Runs
from runners.activity import Activity
from runners.cache.entries import Cache
from runners.install import interpreters
from tests.support.history import Repository
from tests.support.index import DOUBLES
from tests.support.processes import ROOT, answer

REPEATS = 30


@dataclass(frozen=True)
class Bug:
    package: str
    specifier: str
    script: str
    python: str = interpreters.HOST_PYTHON
    requires: tuple[str, ...] = ()  # what a baseline installs beside the package
    index: str | None = None

    @property
    def options(self):
        return "--package", self.package, "--versions", self.specifier, "--python", self.python

    def releases(self):
        builds = stable_releases(list_builds(Listing(package=self.package, index=self.index or PYPI)))
        return [build.label for build in builds if build.wheels and build.label in SpecifierSet(self.specifier)]

    def to_install(self, version):
        return f"{self.package}=={version}", *self.requires, *(("--index-url", self.index) if self.index else ())


LIGHT = Bug("more-itertools", ">=4,<11", "import more_itertools\nassert not hasattr(more_itertools, 'chunked_even')\n")
BATCHNORM = Bug("torch", ">=1.1,<=1.9.0", (ROOT / "recipes/batchnorm-eval-stats.py").read_text(), "3.7", ("numpy",))


@contextmanager
def real_or_toy(real, small):
    if small:
        with toys.served() as index:
            yield Bug("lib", ">=1", DOUBLES, index=index)
    else:
        yield real


def binary_search(versions, fails, *, confirm):
    low, high = 0, len(versions) - 1
    assert not fails(versions[low]) and fails(versions[high])
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if fails(versions[middle]) else (middle, high)
    assert not confirm or (not fails(versions[low]) and fails(versions[high]))
    return "regression", versions[low], versions[high], None


def quietly(*argv, check=True, **env):
    return subprocess.run(argv, env={**os.environ, **env}, check=check, capture_output=True).returncode


def uv_environment(folder, python, bug, version):
    venv, cache = folder / "uv-venvs" / version, str(folder / "uv-cache")
    if not venv.exists():
        quietly(find_uv_bin(), "venv", "--python", python, venv, UV_CACHE_DIR=cache)
        quietly(find_uv_bin(), "pip", "install", "-p", venv, *bug.to_install(version), UV_CACHE_DIR=cache)
    return venv / "bin/python"


def light(folder, small):
    with real_or_toy(LIGHT, small) as bug:
        script, versions = folder / "light.py", bug.releases()
        script.write_text(bug.script)

        def fails(version):
            venv = folder / f"pip-{version}"
            quietly(sys.executable, "-m", "venv", venv)
            quietly(venv / "bin/pip", "install", "--no-cache-dir", *bug.to_install(version))
            return bool(quietly(venv / "bin/python", script, check=False))

        def fails_with_uv(version):
            return bool(quietly(uv_environment(folder, sys.executable, bug, version), script, check=False))

        baseline, expected = timed(lambda: binary_search(versions, fails, confirm=False))
        with_uv, expected_with_uv = timed(lambda: binary_search(versions, fails_with_uv, confirm=True))
        seconds, finding = ours(folder / "light", "run", script, *bug.options)
    assert answer(finding) == expected == expected_with_uv
    report(f"Verdict over {len(versions)} light releases, cold; venv and pip", baseline, seconds, "s")
    report("The same; serial uv script", with_uv, seconds, "s")


def torch(folder, small):
    with (
        real_or_toy(BATCHNORM, small) as bug,
        interpreters.interpreter(bug.python, Cache(folder / "torch", 10**11), Activity()) as python,
    ):
        script, versions = folder / "script.py", bug.releases()

        def run(version, check):
            return quietly(uv_environment(folder, python.executable, bug, version), script, check=check)

        def race(work, text):
            script.write_text(text)
            baseline, expected = timed(lambda: binary_search(versions, lambda each: run(each, False), confirm=True))
            shutil.rmtree(folder / "uv-venvs")
            seconds, finding = ours(folder / "torch", "run", script, *bug.options)
            assert answer(finding) == expected
            report(work, baseline, seconds, "s")
            return finding["verdict"]["last_good"]

        race(f"Verdict over {bug.package} {versions[0]} to {versions[-1]}, cold; serial uv script", bug.script)
        good = race("A new script on those builds, warm; the uv script, warm", f"{bug.script}unused = 1\n")

        script.write_text(bug.script)
        baseline, _ = timed(lambda: [run(good, True) for _ in range(REPEATS)])
        recipe = {"package": bug.package, "versions": good, "python": bug.python, "repeats": REPEATS}
        (folder / "repeats.yaml").write_text(json.dumps({**recipe, "script": bug.script}))
        seconds, finding = ours(folder / "torch", "run", folder / "repeats.yaml")
    assert finding["rows"][0]["runs"] == REPEATS
    report(f"{REPEATS} repeats on {bug.package} {good}; a loop in a fresh uv environment", baseline, seconds, "s")


def runners(folder, small):
    length, culprit, sleep = (4, 2, 0) if small else (1000, 618, 3)
    history = Repository(folder / "history")
    commits = [history.commit(f"Commit {number}", {"number": str(number)}) for number in range(length)]
    recipe = folder / "sleep.yaml"
    recipe.write_text(json.dumps({"build": "true", "command": f"sleep {sleep}; test $(cat number) -lt {culprit}"}))
    seconds = {}
    for count in (1, 7):
        ends = "--repo", history.path, "--good", commits[0], "--bad", "main"
        seconds[count], finding = ours(folder / f"runners-{count}", "bisect", recipe, *ends, "--runners", count)
        assert finding["culprit"]["commit"] == commits[culprit]
    report(f"Bisect of {length:,} commits, {sleep} s sleeps, 7 runners; 1 runner", seconds[1], seconds[7], "s")


def stopping(folder, small):
    """What early stopping saves on the failing side of the BatchNorm training example."""
    with toys.served() if small else nullcontext():
        _, finding = ours(folder, "run", toys.training(folder) if small else ROOT / "recipes/batchnorm-training.yaml")
    records = Runs(Database(folder)).records(finding["run_id"]).values()
    bad = Target(finding["verdict"]["first_bad"], variant="as-reported")
    failing = [record.result for record in records if record.target == bad]
    whole, stopped = (
        statistics.fmean(result.run_seconds for result in failing if result.status == status)
        for status in ("exited", "stopped")
    )
    report("A failing training run, stopped early; run to its end", whole, stopped, "s")
