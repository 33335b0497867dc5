"""A verdict on a `torch.compile` script, against trying it once by hand on each build. Downloads about 6 GB.

Usage: python -m benchmarks.compiling [--small] [--home FOLDER]
"""

import os
import subprocess
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from benchmarks import toys
from benchmarks.harness import command_line, ours, prepare, report, timed
from bot.store.database import Database
from bot.store.runs import Runs
from tests.support.index import DOUBLES
from tests.support.processes import REPROBOT

ANOTHER = "import torch\ntorch.compile(lambda x: (x + 2).cos().mean(0))(torch.ones(7, 5))\n"
SCRIPT = """\
import torch

def hottest(grid):
    squashed = grid.clone()
    squashed.tanh_()
    return squashed.transpose(0, 1).argmax()

grid = torch.tensor([[0.0, 0.9, 0.1, 0.2], [0.3, 0.1, 0.0, 0.4]])
print(hottest(grid), torch.compile(hottest)(grid))
"""


def pythons_of(home, finding):
    """Those of reprobot's own environments, so that both sides have the same files and bytecode."""
    records = Runs(Database(home)).records(finding["run_id"]).values()
    builds = {each.target.build: each.result.packages for each in records if not each.target.override}
    for packages in builds.values():
        wanted = {f"{each.name.replace('-', '_')}-{each.version}.dist-info".lower() for each in packages}
        sites = home.glob("cache/entries/env-*/lib/*/site-packages")
        site = next(each for each in sites if {info.name.lower() for info in each.glob("*.dist-info")} == wanted)
        yield site.parents[2] / "bin/python"


def by_hand(pythons, script, folder):
    env = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"), "PYTHONDONTWRITEBYTECODE": "1"}
    for python in pythons:
        subprocess.run([python, script], env=env, capture_output=True)


def seconds_to(home, starts, *arguments):
    """Until a line of its progress starts with each of these, and until it ends."""
    started, seen = time.perf_counter(), {}
    env = os.environ | {"REPROBOT_HOME": str(home)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*REPROBOT, *map(str, arguments)], env=env, **pipes) as process:
        for line in process.stdout:
            for start in filter(line.startswith, starts):
                seen.setdefault(start, time.perf_counter() - started)
    return [*(seen[start] for start in starts), time.perf_counter() - started]


def race(home, folder, small):
    options = (
        ("--package", "lib", "--versions", "1.0,1.1")
        if small
        else ("--package", "torch", "--versions", "2.12.0,2.14.0")
    )
    another, script = folder / "another.py", folder / "script.py"
    another.write_text("import lib\n" if small else ANOTHER)
    script.write_text(DOUBLES if small else SCRIPT)
    pythons = list(pythons_of(home, ours(home, "run", another, *options)[1]))
    by_hand(pythons, another, folder)
    baseline, _ = timed(lambda: by_hand(pythons, script, folder))
    starts = ("Regression in lib",) * 2 if small else ("Provisional: fixed", "Fixed in torch 2.14.0")
    works = ("Its provisional verdict", "Its confirmed verdict", "With its dependencies ruled out and its stage named")
    for work, seconds in zip(works, seconds_to(home, starts, "run", script, *options), strict=True):
        report(f"{work}; once on each build, with a warm cache", baseline, seconds, "s")


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--home", type=Path, help="a REPROBOT_HOME that may have the builds already")
    arguments = parser.parse_args()
    prepare()
    with tempfile.TemporaryDirectory() as scratch, toys.served() if arguments.small else nullcontext():
        race(arguments.home or Path(scratch, "home"), Path(scratch), arguments.small)
