import csv
import json

import pytest

from bot.web.app import create_app
from tests.support.processes import finding_of, reprobot
from tests.support.tables import MODEL_FILE, errors


@pytest.fixture
def model(index, write):
    index.add("lib", "1.0", errors())
    index.add("lib", "1.1", errors(compile=0.03), on=1)
    return f"{write('my net.py', MODEL_FILE)}:net"


def test_json_csv_and_the_page_give_the_same_cells_and_a_bundle_replays_without_the_file(model, tmp_path):
    finding = finding_of(
        "accuracy", model, "--package", "lib", "--modes", "Eager, compiled", "--csv", tmp_path / "cells.csv"
    )
    assert (finding["verdict"]["kind"], finding["verdict"]["first_bad"], finding["exit"]) == ("regression", "1.1", 0)
    cells = finding["accuracy"]
    assert (
        cells[-1].items()
        >= {
            "model": model,
            "mode": "compile",
            "build": "1.1",
            "device": "cpu",
            "outcome": "fail",
            "error": 0.03,
            "agreement": 1.0,
        }.items()
    )
    saved = (tmp_path / "cells.csv").read_text()
    assert list(csv.DictReader(saved.splitlines())) == [
        {name: "" if each is None else str(each) for name, each in cell.items()} for cell in cells
    ]
    web = create_app().test_client()
    assert web.get(f"/runs/{finding['run_id']}/accuracy.csv").text.splitlines() == saved.splitlines()
    reprobot("export", finding["run_id"], "-o", tmp_path / "run.zip", check=True)
    (tmp_path / "my net.py").unlink()
    again = reprobot("replay", tmp_path / "run.zip", "--yes", "--json", env={"REPROBOT_HOME": str(tmp_path / "other")})
    assert json.loads(again.stdout)["agrees"] and json.loads(again.stdout)["accuracy"] == cells


def test_the_page_shows_each_cells_history_from_earlier_runs(model, index):
    index.add("lib", "1.2", errors(eager=5e-7), on=2)
    finding_of("accuracy", model, "--package", "lib", "--modes", "eager", "--versions", "1.2")
    finding = finding_of("accuracy", model, "--package", "lib", "--modes", "eager", "--versions", "1.0")
    history = create_app().test_client().get(f"/runs/{finding['run_id']}").text.partition("history")[2]
    assert history.index("2e-7") < history.index("5e-7")


def test_the_models_library_is_held_at_the_oldest_builds_version(index, write):
    for number in range(2):
        index.add("lib", f"1.{number}", "import timm\nERRORS = {'eager': timm.ERROR}", on=10 * number + 1)
        index.add("timm", f"{number}.9", f"ERROR = {1e-7 + number}", on=10 * number)
    file = write("net.py", f"import timm\n{MODEL_FILE}")
    finding = finding_of("accuracy", f"{file}:net", "--package", "lib", "--modes", "eager")
    assert [(cell["build"], cell["error"]) for cell in finding["accuracy"]] == [("1.0", 1e-7), ("1.1", 1e-7)]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["a/b", "--modes", "compil"], "Did you mean `compile`?"),
        (["net.py"], "`FILE.py:FUNCTION`"),
        (["absent.py:net"], "cannot be read"),
        (["net.py:nett"], "no function `nett`. Did you mean `net`?"),
        ([*(f"a/b{number}" for number in range(40)), "--modes", "all"], "is 280; the limit is 256"),
        (["a/b", "--versions", ",".join(f"1.{minor}" for minor in range(9))], "can have 8 versions"),
        (["a/b", "--images", "absent"], "must be a folder"),
    ],
)
def test_what_cannot_be_measured_is_refused_before_anything_is_fetched(index, write, monkeypatch, arguments, said):
    monkeypatch.chdir(write("net.py", MODEL_FILE).parent)
    done = reprobot("accuracy", *arguments)
    assert (done.returncode, index.asked) == (2, []) and said in done.stderr


def test_a_report_cannot_have_a_file_read(index, write):
    write("net.py", MODEL_FILE)
    done = reprobot("run", write("report.md", "```yaml\npackage: lib\nmodels: [net.py:net]\n```"))
    assert done.returncode == 2 and "cannot name a file" in done.stderr
