"""What users stored with a released format must keep opening. Never edit the saved files."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from bot.bundle import Bundle
from bot.engine.plan import plan
from bot.model.evidence import Evidence
from bot.service.retention import DAY, remove_expired
from bot.store import database
from bot.store.database import Database
from bot.store.deliveries import Deliveries
from bot.store.posts import Posts
from bot.store.runs import Runs
from bot.store.watches import Watches
from runners.cache.blobs import Blobs
from runners.settings import SettingError
from tests.support.simulation import answer

SAVED = Path(__file__).with_name("format-1")
REGRESSION = ("regression", "1.0", "1.1", None)


@pytest.fixture
def saved(home):
    home.mkdir()
    with closing(sqlite3.connect(home / "store.sqlite")) as connection:
        connection.executescript((SAVED / "store.sql").read_text())
    return home


def test_the_saved_store_opens_whole_and_its_results_still_give_its_verdict(saved):
    store = Database(saved)
    runs = Runs(store)
    waiting, done = runs.recent(9)
    assert (waiting.state, runs.task(waiting.id).recipe.versions) == ("open", ("1.0",))
    assert answer(runs.finding(done.id)) == REGRESSION
    records = runs.records(done.id)
    assert all(map(runs.probe, records))
    finding = plan(Evidence(runs.task(done.id), list(records.values()), runs.answers(done.id)), done.id).finding
    assert (answer(finding), finding.done) == (REGRESSION, True)
    assert Posts(store).published(done.post).label == "repro: regression"
    assert len(Posts(store).on_issue("acme/lib", 1)) == 3
    assert [watch.failing for watch in Watches(store).all()] == [True]
    assert [delivery.event for delivery in Deliveries(store).due()] == ["issue_comment"]


def test_the_saved_bundle_opens():
    bundle = Bundle.read(SAVED / "bundle.zip")
    assert answer(bundle.finding) == REGRESSION
    assert answer(plan(Evidence(bundle.task, bundle.records, bundle.typed_answers()), "run").finding) == REGRESSION


def test_a_migration_runs_once_and_an_older_release_then_refuses_the_store(saved, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, "CREATE TABLE added (x)"))
        Database(saved)
        assert len(Runs(Database(saved)).recent(9)) == 2
    with pytest.raises(SettingError, match="newer reprobot"):
        Database(saved)


def test_retention_removes_only_old_logs(saved):
    blobs = Blobs(saved / "blobs")
    old, new = blobs.put(b"old"), blobs.put(b"new")
    os.utime(blobs.path(old), (time.time() - 31 * DAY,) * 2)
    remove_expired(blobs, Deliveries(Database(saved)), log_days=30)
    assert (blobs.get(old), blobs.get(new)) == (None, b"new")
