"""The service starts on a store that format 1 wrote, with a finished run, a watch, and a run in mid-search."""

import json
import re
import sqlite3
import time
from contextlib import closing

import pytest

from bot.bundle import Bundle
from bot.engine.plan import plan
from bot.model.evidence import Evidence
from bot.present.sentences import published
from tests.support.dependencies import add_broken_dependency
from tests.support.history import CODE
from tests.support.processes import ROOT

SAVED = ROOT / "tests" / "store" / "format-1-open"
INDEX, NIGHTLY_INDEX = "http://127.0.0.1:38479", "http://127.0.0.1:35039"
COMMENTS = {1005: 1, 1009: 1, 1013: 2}  # the bot's, with their issues


def holds(old, new):
    """Later releases may add fields, and must keep these."""
    if isinstance(old, dict):
        return all(holds(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(holds, old, new))
    return old == new


@pytest.fixture
def upgraded(home, index, undated_index, github, start_bot):
    """The indexes have other ports, and the wheels other hashes, than when the store was saved."""
    add_broken_dependency(index)
    stored = (SAVED / "store.sql").read_text().replace(INDEX, index.address)
    stored = stored.replace(NIGHTLY_INDEX, undated_index.address)
    for file in (file for project in index.projects.values() for file in project.values()):
        stored = re.sub(rf'(?<={file["filename"]}","sha256":")\w+', file["hashes"]["sha256"], stored)
    home.mkdir()
    with closing(sqlite3.connect(home / "store.sqlite")) as connection:
        connection.executescript(stored)
        # Or the open run would be past its time limit.
        connection.execute("UPDATE runs SET created = ? WHERE state = 'open'", (time.time(),))
        connection.commit()
    github.open_issue()
    github.open_issue()
    github.comments |= {number: {"id": number, "issue": issue, "body": ""} for number, issue in COMMENTS.items()}
    return start_bot()


def test_a_run_that_was_open_ends_in_its_one_comment_and_repeats_no_probe(upgraded, github):
    runs = upgraded.context.runs
    running = runs.recent(1)[0]
    assert not all(record.result for record in runs.records(running.id).values())
    upgraded.coordinator.dispatcher.lease_seconds = 9  # after a third of it, a probe in hand counts as lost
    upgraded.settle()
    (body,) = github.bodies(2)
    assert "Regression caused by a dependency: dep 1 -> 2" in body
    assert github.issues[2]["labels"] == ["repro: regression"]
    probes = [(record.target, record.repeat) for record in runs.records(running.id).values()]
    assert len(probes) == len(set(probes))


def test_a_watch_goes_on(upgraded, github, undated_index):
    upgraded.context.runs.close(upgraded.context.runs.recent(1)[0].id, "cancelled")
    undated_index.add("lib", "2.0.dev0", CODE["."])
    upgraded.watcher.look_for_nightlies()
    upgraded.settle()
    assert "pass again" in github.bodies(1)[-1]


def test_a_finished_run_says_what_it_said_from_the_store_and_from_its_bundle(upgraded):
    said = json.loads((SAVED / "finding.json").read_text())
    run_id = said["run_id"]
    bundle = Bundle.read(SAVED / "bundle.zip")
    assert holds(said, json.loads(published(upgraded.context.runs.finding(run_id))))
    assert holds(said, json.loads(published(bundle.finding)))
    again = plan(Evidence(bundle.task, bundle.records, bundle.typed_answers()), run_id).finding
    assert (again.done, again.culprit.package, again.culprit.bad) == (True, "dep", "2")
    logs = re.findall(rf'href="({run_id}/logs/\w+)"', upgraded.web.get(f"/runs/{run_id}").text)
    assert any("AssertionError: got 6" in upgraded.web.get(f"/runs/{log}").text for log in set(logs))
