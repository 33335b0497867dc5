from tests.support.processes import finding_of, reprobot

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
