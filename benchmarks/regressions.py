"""`reprobot bisect` against `git bisect run`, on real regressions.

Usage: python -m benchmarks.regressions [--work SECONDS] (FOLDER... | --small)
Each folder holds `clone`, a git repository; `script.py`, which fails where the bug is; and `case.json`, with
`package`, `good`, `bad`, and `requires`, which is what the script needs beside a checkout. reprobot works those
out for itself, except for any under `optional`: the bug needs them, and neither the script nor the package says so.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from benchmarks import toys
from benchmarks.harness import command_line, ours, prepare, timed
from bot.shrink.checks import after_imports
from runners.install.interpreters import HOST_PYTHON


def call(*argv, **options):
    return subprocess.run(argv, check=True, capture_output=True, text=True, **options).stdout


def with_work(script, seconds):
    """With a sum that takes that long here."""
    steps = int(seconds / timed(lambda: sum(range(10**7)))[0]) * 10**7
    return after_imports(script, f"sum(range({steps}))") if steps else script


def git_bisect(case, folder, scratch):
    """The seconds to set up, and to bisect; the steps, and the culprit. Python keeps its bytecode between steps."""
    checkout, venv = scratch / "checkout", scratch / "venv"
    env = os.environ | {"PYTHONPATH": f"{checkout}:{checkout}/src", "UV_CACHE_DIR": str(scratch / "uv")}

    def set_up():
        call("git", "clone", "--no-checkout", (folder / "clone").resolve(), checkout)
        call("git", "checkout", case["bad"], cwd=checkout)
        call(find_uv_bin(), "venv", "--python", sys.executable, venv, env=env)
        if case["requires"]:
            call(find_uv_bin(), "pip", "install", "-p", venv, *case["requires"], env=env)

    def bisect():
        call("git", "bisect", "start", case["bad"], case["good"], cwd=checkout)
        return call("git", "bisect", "run", venv / "bin/python", scratch / "script.py", cwd=checkout, env=env)

    (setting_up, _), (seconds, said) = timed(set_up), timed(bisect)
    culprit = re.search(r"^(\w+) is the first bad commit", said, re.MULTILINE)[1]
    return setting_up, seconds, len(re.findall(r"^running ", said, re.MULTILINE)), culprit


def compare(folder, scratch, work):
    (scratch / "script.py").write_text(with_work((folder / "script.py").read_text(), work))
    case = json.loads((folder / "case.json").read_text())
    setting_up, baseline, steps, culprit = git_bisect(case, folder, scratch)
    options = ["--repo", (folder / "clone").resolve(), "--python", HOST_PYTHON]
    options += [word for name in ("package", "good", "bad") for word in (f"--{name}", case[name])]
    options += [word for each in case.get("optional", ()) for word in ("--requires", each)]
    seconds, finding = ours(scratch / "home", "bisect", scratch / "script.py", *options)
    right = (finding["culprit"] or {}).get("commit") == culprit
    # A commit that is laid over another build, and later gets a wheel, counts twice.
    builds = len({(probe["build"], probe["twist"], probe["overlaid"]) for probe in finding["trace"]})
    print(
        f"| {folder.name} | {'yes' if right else 'NO'} | {steps} | {builds} | {len(finding['trace'])} "
        f"| {baseline:.1f} s | {setting_up:.1f} s | {seconds:.1f} s |",
        flush=True,
    )
    return right, builds / steps, seconds / baseline, seconds / (baseline + setting_up)


def main(folders, work):
    print("| Regression | Right | git's steps | Our builds | Our runs | git's time | Its set-up | Our time |")
    rows = []
    for folder in folders:
        with tempfile.TemporaryDirectory() as temporary:
            rows.append(compare(folder.resolve(), Path(temporary), work))
    rights, *ratios = zip(*rows, strict=True)
    builds, time, with_set_up = map(statistics.median, ratios)
    print(f"{sum(rights)} of {len(rows)} right. Medians against git: builds {builds:.2f}, time {time:.2f}, ", end="")
    print(f"time with git's set-up {with_set_up:.2f}.")
    return all(rights)


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--work", type=float, default=0, help="seconds of computing to add to each script")
    arguments = parser.parse_args()
    if bool(arguments.folders) == arguments.small:
        parser.error("give folders, or --small")
    prepare()
    if arguments.small:
        with tempfile.TemporaryDirectory() as toy, toys.served():
            assert main([toys.regression(Path(toy, "toy"))], work=0.3)
    else:
        main(arguments.folders, arguments.work)
