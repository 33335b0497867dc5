"""Time to a verdict on real packages, against what a maintainer would script. Downloads about 10 GB."""

import json
import os
import shutil
import statistics
import subprocess
import sys

from packaging.specifiers import SpecifierSet
from uv import find_uv_bin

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
from tests.support.processes import ROOT, answer

BATCHNORM = ROOT / "recipes" / "batchnorm-eval-stats.py"


def releases(package, specifier):
    builds = stable_releases(list_builds(Listing(package=package, index=PYPI)))
    return [build.label for build in builds if build.wheels and build.label in SpecifierSet(specifier)]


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


def uv_environment(folder, python, *requirements):
    venv, cache = folder / "uv-venvs" / requirements[0], str(folder / "uv-cache")
    if not venv.exists():
        quietly(find_uv_bin(), "venv", "--python", python, venv, UV_CACHE_DIR=cache)
        quietly(find_uv_bin(), "pip", "install", "-p", venv, *requirements, UV_CACHE_DIR=cache)
    return venv / "bin/python"


def light(folder):
    script = folder / "light.py"
    script.write_text("import more_itertools\nassert not hasattr(more_itertools, 'chunked_even')\n")
    versions = releases("more-itertools", ">=4,<11")

    def fails(version):
        venv = folder / f"pip-{version}"
        quietly(sys.executable, "-m", "venv", venv)
        quietly(venv / "bin/pip", "install", "--no-cache-dir", f"more-itertools=={version}")
        return bool(quietly(venv / "bin/python", script, check=False))

    def fails_with_uv(version):
        python = uv_environment(folder, sys.executable, f"more-itertools=={version}")
        return bool(quietly(python, script, check=False))

    baseline, expected = timed(lambda: binary_search(versions, fails, confirm=False))
    with_uv, expected_with_uv = timed(lambda: binary_search(versions, fails_with_uv, confirm=True))
    options = "--package", "more-itertools", "--versions", ">=4,<11", "--python", interpreters.HOST_PYTHON
    seconds, finding = ours(folder / "light", "run", script, *options)
    assert answer(finding) == expected == expected_with_uv
    report(f"Verdict over {len(versions)} light releases, cold; venv and pip", baseline, seconds, "s", "0.20")
    report("The same; serial uv script", with_uv, seconds, "s", "1.00")


def torch(folder):
    versions = releases("torch", ">=1.1,<=1.9.0")
    with interpreters.interpreter("3.7", Cache(folder / "torch", 10**11), Activity()) as python:

        def install(version):
            return uv_environment(folder, python.executable, f"torch=={version}", "numpy")

        def race(work, script, target):
            def fails(version):
                return bool(quietly(install(version), script, check=False))

            baseline, expected = timed(lambda: binary_search(versions, fails, confirm=True))
            shutil.rmtree(folder / "uv-venvs")
            options = "--package", "torch", "--versions", ">=1.1,<=1.9.0", "--python", "3.7"
            seconds, finding = ours(folder / "torch", "run", script, *options)
            assert answer(finding) == expected
            report(work, baseline, seconds, "s", target)

        race("Verdict over torch 1.1 to 1.9, cold; serial uv script", BATCHNORM, "1.00")
        (folder / "new.py").write_text(BATCHNORM.read_text().replace("manual_seed(0)", "manual_seed(1)"))
        race("A new script on those builds, warm; the uv script, warm", folder / "new.py", "0.50")

        baseline, _ = timed(lambda: [quietly(install("1.5.1"), BATCHNORM) for _ in range(30)])
        recipe = {"package": "torch", "versions": "1.5.1", "python": "3.7", "repeats": 30}
        (folder / "repeats.yaml").write_text(json.dumps({**recipe, "script": BATCHNORM.read_text()}))
        seconds, finding = ours(folder / "torch", "run", folder / "repeats.yaml")
        assert finding["rows"][0]["runs"] == 30
        report("30 repeats on torch 1.5.1; a loop in a fresh uv environment", baseline, seconds, "s", "0.67")


def runners(folder):
    history = Repository(folder / "history")
    commits = [history.commit(f"Commit {number}", {"number": str(number)}) for number in range(1000)]
    recipe = folder / "sleep.yaml"
    recipe.write_text(json.dumps({"build": "true", "command": "sleep 3; test $(cat number) -lt 618"}))
    seconds = {}
    for count in (1, 7):
        ends = "--repo", history.path, "--good", commits[0], "--bad", "main"
        seconds[count], finding = ours(folder / f"runners-{count}", "bisect", recipe, *ends, "--runners", count)
        assert finding["culprit"]["commit"] == commits[618]
    report("Bisect of 1,000 commits, 3 s sleeps, 7 runners; 1 runner", seconds[1], seconds[7], "s", "0.40")


def stopping(folder):
    """What early stopping saves on the failing side of the BatchNorm training example."""
    _, finding = ours(folder, "run", ROOT / "recipes" / "batchnorm-training.yaml")
    records = Runs(Database(folder)).records(finding["run_id"]).values()
    failing = [record.result for record in records if record.target == Target("1.6.0", variant="as-reported")]
    whole, stopped = (
        statistics.fmean(result.run_seconds for result in failing if result.status == status)
        for status in ("exited", "stopped")
    )
    report("A failing training run, stopped early; run to its end", whole, stopped, "s", "")
