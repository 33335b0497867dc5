"""One SQLite file, shared by the web process, the coordinator and the command line."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bot.store.migrations import MIGRATIONS, SQL_FUNCTIONS
from runners.cache.locks import lock
from runners.settings import SettingError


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
