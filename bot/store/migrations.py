"""Each entry takes the store from one format to the next. Released entries never change."""

import json
from collections.abc import Callable

from bot.store import format_1


def _on_json(convert: Callable[[format_1.Json], format_1.Json]) -> Callable[[str], str]:
    def on_json(stored: str) -> str:
        try:
            return json.dumps(convert(json.loads(stored)))
        except (ValueError, KeyError, TypeError, AttributeError):  # one damaged row must not lock up all the others
            return stored

    return on_json


SQL_FUNCTIONS: dict[str, Callable[[str], str]] = {
    "task_from_1": _on_json(format_1.task),
    "finding_from_1": _on_json(format_1.finding),
    "record_from_1": _on_json(format_1.record),
    "watch_from_1": _on_json(format_1.watch),
    "answer_key_from_1": format_1.answer_key,
}
MIGRATIONS = (
    """
    CREATE TABLE runs (
        id TEXT PRIMARY KEY, owner TEXT NOT NULL, scope TEXT NOT NULL, state TEXT NOT NULL,
        created REAL NOT NULL, finished REAL, post TEXT, sender TEXT, token TEXT, kind TEXT
    );
    CREATE INDEX runs_open ON runs (owner, scope) WHERE state = 'open';
    CREATE INDEX runs_by_post ON runs (post);
    CREATE INDEX runs_by_sender ON runs (sender, created);
    CREATE TABLE tasks (run_id TEXT PRIMARY KEY REFERENCES runs, task TEXT NOT NULL);
    CREATE TABLE findings (run_id TEXT PRIMARY KEY REFERENCES runs, finding TEXT NOT NULL);
    CREATE TABLE answers (
        run_id TEXT NOT NULL REFERENCES runs, key TEXT NOT NULL, answer TEXT NOT NULL, PRIMARY KEY (run_id, key)
    );
    CREATE TABLE probes (
        id TEXT PRIMARY KEY, run_id TEXT NOT NULL REFERENCES runs, record TEXT NOT NULL, probe TEXT NOT NULL
    );
    CREATE INDEX probes_by_run ON probes (run_id);
    CREATE TABLE results (probe_id TEXT PRIMARY KEY REFERENCES probes, result TEXT NOT NULL);
    CREATE TABLE notices (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, run_id TEXT NOT NULL);
    CREATE TABLE deliveries (
        id TEXT PRIMARY KEY, event TEXT NOT NULL, received REAL NOT NULL,
        attempts INTEGER NOT NULL DEFAULT 0, due REAL, body BLOB
    );
    CREATE INDEX deliveries_due ON deliveries (due) WHERE due IS NOT NULL;
    CREATE TABLE posts (
        key TEXT PRIMARY KEY, repo TEXT NOT NULL, number INTEGER, post TEXT NOT NULL, published TEXT NOT NULL,
        revision INTEGER NOT NULL DEFAULT 0, due REAL
    );
    CREATE INDEX posts_by_issue ON posts (repo, number);
    CREATE INDEX posts_due ON posts (due) WHERE due IS NOT NULL;
    CREATE TABLE repositories (name TEXT PRIMARY KEY, repository TEXT NOT NULL);
    CREATE TABLE watches (key TEXT PRIMARY KEY, repo TEXT NOT NULL, watch TEXT NOT NULL);
    """,
    """
    UPDATE tasks SET task = task_from_1(task);
    UPDATE findings SET finding = finding_from_1(finding);
    UPDATE probes SET record = record_from_1(record);
    UPDATE watches SET watch = watch_from_1(watch);
    UPDATE answers SET key = answer_key_from_1(key);
    ALTER TABLE deliveries ADD COLUMN scope TEXT NOT NULL DEFAULT '';
    CREATE TABLE marks (name TEXT PRIMARY KEY, value NOT NULL);
    """,
    """
    CREATE TABLE measurements (
        run_id TEXT NOT NULL REFERENCES runs, suite TEXT NOT NULL, model TEXT NOT NULL, mode TEXT NOT NULL,
        device TEXT NOT NULL, build TEXT NOT NULL, cell TEXT NOT NULL,
        UNIQUE (suite, model, mode, device, build, run_id)
    );
    """,
)
