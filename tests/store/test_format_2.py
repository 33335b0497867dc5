"""A store and a bundle as the release that introduced format 2 wrote them. Never edit the saved files."""

import re
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from bot.engine.plan import plan
from bot.model.evidence import Evidence
from bot.store.database import Database
from bot.store.runs import Runs
from tests.support.processes import finding_of

SAVED = Path(__file__).with_name("format-2")
KINDS = {"asserts.md": "regression", "pastes.md": "regression", "prints.py": "changed"}


@pytest.fixture
def moved(index):
    """The index has another port, and the wheels other hashes, than when the files were saved."""
    index.add_releases("lib", ".x")

    def moved(text):
        for file in index.projects["lib"].values():
            text = re.sub(rf'(?<={file["filename"]}","sha256":")\w+', file["hashes"]["sha256"], text)
        return text.replace("http://127.0.0.1:33267", index.address)

    return moved


def open_store(home, text):
    home.mkdir()
    with closing(sqlite3.connect(home / "store.sqlite")) as connection:
        connection.executescript(text)
    return Runs(Database(home))


def test_the_stored_results_still_give_the_stored_findings(home):
    runs = open_store(home, (SAVED / "store.sql").read_text())
    assert {runs.task(run.id).name: run.kind for run in runs.recent(9)} == KINDS
    for run in runs.recent(9):
        then = runs.finding(run.id)
        now = plan(
            Evidence(runs.task(run.id), list(runs.records(run.id).values()), runs.answers(run.id)), run.id
        ).finding
        if run.kind == "changed":  # its builds were said to pass, though neither is known to be right
            rows = tuple(row.model_copy(update={"outcome": "differs"}) for row in then.rows)
            verdict = then.verdict.model_copy(update={"changed_between": ("1.0", "1.1")})
            then = then.model_copy(update={"rows": rows, "verdict": verdict})
        assert (now.done, now.verdict, now.rows) == (True, then.verdict, then.rows)


def test_the_stored_runs_replay(home, moved):
    runs = open_store(home, moved((SAVED / "store.sql").read_text()))
    replays = [finding_of("replay", run.id) for run in runs.recent(9)]
    assert {each["name"]: each["verdict"]["kind"] for each in replays if each["agrees"]} == KINDS


def test_the_bundle_replays(moved, tmp_path):
    with zipfile.ZipFile(SAVED / "bundle.zip") as saved, zipfile.ZipFile(tmp_path / "run.zip", "w") as bundle:
        bundle.writestr("run.json", moved(saved.read("run.json").decode()))
    replay = finding_of("replay", tmp_path / "run.zip", "--yes")
    assert (replay["agrees"], replay["verdict"]["kind"]) == (True, "regression")
