"""One SQLite file, shared by the web process, the coordinator and the command line."""

import logging
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from bot.store.migrations import MIGRATIONS, SQL_FUNCTIONS
from runners.cache.locks import lock
from runners.contract import Model
from runners.settings import SettingError

log = logging.getLogger(__name__)

M = TypeVar("M", bound=Model)
DAMAGED = "Restore store.sqlite from a backup, or move it away to start with an empty one."
TRIAL_BYTES = 100_000  # as much as a large delivery


class Database:
    def __init__(self, home: Path) -> None:
        self.path = home / "store.sqlite"
        self._local = threading.local()
        with lock(home / "locks" / "store"):  # switching to WAL fails at once, without waiting, if it is contested
            self.execute("PRAGMA journal_mode = WAL")
            self._migrate()

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            self._local.connection = sqlite3.connect(self.path, timeout=8, isolation_level=None)
            self._local.connection.row_factory = sqlite3.Row
            self._local.connection.execute("PRAGMA synchronous = NORMAL")  # survives a killed process
        connection: sqlite3.Connection = self._local.connection
        return connection

    def execute(self, sql: str, *parameters: Any) -> sqlite3.Cursor:
        return self._connection.execute(sql, parameters)

    def all(self, sql: str, *parameters: Any) -> list[sqlite3.Row]:
        return self.execute(sql, *parameters).fetchall()

    def value(self, sql: str, *parameters: Any) -> Any:
        rows = self.all(sql, *parameters)
        return rows[0][0] if rows else None

    def models(self, model: type[M], sql: str, *parameters: Any) -> list[M]:
        """From a column of JSON."""
        return [found for (text,) in self.all(sql, *parameters) if (found := readable(model, text))]

    def mark(self, name: str) -> Any:
        return self.value("SELECT value FROM marks WHERE name = ?", name)

    def set_mark(self, name: str, value: float | bytes) -> None:
        self.execute("REPLACE INTO marks VALUES (?, ?)", name, value)

    def try_writing(self) -> None:
        """Raises where a delivery could not be stored. A small write might fit where that does not."""
        self.set_mark("trial", os.urandom(TRIAL_BYTES))
        self.execute("DELETE FROM marks WHERE name = 'trial'")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._connection.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    def _migrate(self) -> None:
        version = self.value("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise SettingError(f"{self.path} was written by a newer reprobot (format {version}); upgrade reprobot")
        for name, function in SQL_FUNCTIONS.items():
            self._connection.create_function(name, 1, function)
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self._connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT;")


def readable(model: type[M], stored: str | None) -> M | None:
    """One row that does not validate must not hide the others."""
    try:
        return model.model_validate_json(stored) if stored else None
    except ValueError:
        log.error("a stored %s cannot be read, and is passed over", model.__name__.lower())
        return None


def explain(error: sqlite3.Error) -> str:
    """The cause and its mend, for the operator."""
    mends = {
        sqlite3.SQLITE_FULL: "Free space on its disk; `reprobot cache --prune` may be enough.",
        sqlite3.SQLITE_BUSY: "Another program holds it.",
        sqlite3.SQLITE_CORRUPT: DAMAGED,
        sqlite3.SQLITE_NOTADB: DAMAGED,
    }
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    mend = mends.get(code, "Check that REPROBOT_HOME is writable and that its disk has room.")
    return f"The store in REPROBOT_HOME cannot be used ({error}). {mend}"
