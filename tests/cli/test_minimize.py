import json
import subprocess

import pytest

from bot.store.database import Database
from bot.store.runs import Runs
from tests.support.loopback import eventually
from tests.support.processes import REPROBOT, finding_of, reprobot

SCRIPT = "import json, lib\nsizes = {'small': 2, 'large': 50}\nprint(json.dumps(sizes))\nassert lib.double(2) == 4\n"
SMALL = "import lib\n\nassert lib.double(2) == 4\n"


def test_a_stored_run_is_shrunk_without_being_searched_again(index, write):
    index.add_releases("lib", ".x")
    first = finding_of("run", write("bug.py", SCRIPT), "--package", "lib")
    finding = finding_of("minimize", first["run_id"][:8])
    assert (finding["minimal"]["script"], finding["minimal"]["lines"], finding["exit"]) == (SMALL, [4, 2], 0)
    assert finding["trace"][: len(first["trace"])] == first["trace"] and finding["rows"] == first["rows"]
    shown = reprobot("show", finding["run_id"]).stdout
    assert "The smallest script has 2 lines, from 4." in shown and "def test_regression():" in shown


def test_when_the_budget_is_spent_the_best_so_far_is_confirmed_and_given(index, write):
    index.add_releases("lib", ".x")
    env = {"REPROBOT_MINIMIZE_SECONDS": "0.001"}
    minimal = finding_of("minimize", write("bug.py", SCRIPT), "--package", "lib", env=env)["minimal"]
    assert minimal["cut_short"] and minimal["confirmed"] and "lib.double(2) == 4" in minimal["script"]


def test_with_no_symptom_it_says_so(index, write):
    index.add_releases("lib", ".")
    done = reprobot("minimize", write("bug.py", SCRIPT), "--package", "lib")
    assert done.returncode == 3 and "no build shows a symptom to keep" in done.stdout


@pytest.mark.slow
def test_a_computed_value_becomes_a_literal_but_never_the_wrong_one_itself(index, write):
    index.add_releases("lib", ".x")
    script = "import lib\nclass Data:\n    def __iter__(self):\n        yield 1 + 1, 0\nx, _ = next(iter(Data()))\n"
    script += "y = lib.double(x)\nassert (x, y) == (2, 4)\n"
    for versions in ("1.0,1.1", "1.1"):
        small = finding_of("minimize", write("bug.py", script), "--package", "lib", "--versions", versions)["minimal"]
        assert "y = lib.double(" in small["script"]
        assert ("Data" in small["script"]) == (versions == "1.1")


@pytest.mark.slow
def test_an_interrupted_run_gives_its_best_script_so_far(index, write, home):
    index.add_releases("lib", ".x")
    script = "import lib, time\nunused = 1\ntime.sleep(0.3)\n" + "".join(f"lib.double({n})\n" for n in range(30))
    script += "assert lib.double(2) == 4\n"
    argv = [*REPROBOT, "minimize", write("bug.py", script), "--package", "lib", "--json"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        runs = Runs(Database(home))

        def has_shrunk():
            findings = (runs.finding(run.id) for run in runs.recent(1))
            return any(each and each.minimal and each.minimal.lines[1] < each.minimal.lines[0] for each in findings)

        eventually(has_shrunk)
        process.terminate()
        finding = json.loads(process.stdout.read())
    for each in (finding, finding_of("show", finding["run_id"])):
        assert (each["verdict"]["kind"], each["verdict"]["first_bad"], each["verdicts"]) == ("inconclusive", None, [])
    minimal = finding["minimal"]
    assert (process.returncode, minimal["confirmed"]) == (130, False)
    assert minimal["lines"][1] < minimal["lines"][0] and "assert lib.double(2) == 4" in minimal["script"]
