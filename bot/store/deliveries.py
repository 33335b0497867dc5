"""The inbox: webhook deliveries, stored before they are answered."""

import json
import time
from dataclasses import dataclass
from typing import Any

from bot.store.database import Database
from bot.store.text import well_formed

WANTED_ACTIONS = {
    "issue_comment": ("created", "edited", "deleted"),
    "issues": ("opened", "labeled", "closed"),
    "pull_request": ("labeled", "unlabeled", "synchronize", "closed"),
    "check_run": ("rerequested",),
    "check_suite": ("rerequested",),
    "installation": ("created", "deleted", "suspend", "unsuspend"),
    "installation_repositories": ("added", "removed"),
    "ping": (None,),  # a repository's own webhook starts with one, which is how its suites come to be watched
}


def is_wanted(event: str, payload: Any) -> bool:
    if payload.get("action") not in WANTED_ACTIONS.get(event, ()):
        return False
    if event != "issue_comment":
        return True
    return "/repro" in f"{payload['comment'].get('body')} {payload.get('changes')}".lower()


@dataclass(frozen=True)
class Delivery:
    id: str
    event: str
    body: bytes
    attempts: int

    @property
    def payload(self) -> Any:
        return well_formed(json.loads(self.body))


class Deliveries:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, delivery_id: str, event: str, body: bytes, scope: str = "") -> bool:
        """False for one that is known already. `scope` is the repository."""
        sql = "INSERT OR IGNORE INTO deliveries (id, event, received, due, body, scope) VALUES (?, ?, ?, 0, ?, ?)"
        return bool(self.database.execute(sql, delivery_id, event, time.time(), body, well_formed(scope)).rowcount)

    def has(self, delivery_id: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM deliveries WHERE id = ?", delivery_id))

    def scopes_due(self) -> list[str]:
        """The one that has waited longest first."""
        sql = "SELECT scope FROM deliveries WHERE due <= ? GROUP BY scope ORDER BY min(rowid)"
        return [row[0] for row in self.database.all(sql, time.time())]

    def due(self, scope: str = "") -> list[Delivery]:
        sql = (
            "SELECT id, event, body, attempts FROM deliveries WHERE due <= ? AND scope = ? ORDER BY due, rowid LIMIT 20"
        )
        return [Delivery(**row) for row in self.database.all(sql, time.time(), scope)]

    def waiting(self) -> int:
        return int(self.database.value("SELECT count(*) FROM deliveries WHERE due IS NOT NULL"))

    def finish(self, delivery_id: str) -> None:
        self.database.execute("UPDATE deliveries SET due = NULL, body = NULL WHERE id = ?", delivery_id)

    def postpone(self, delivery_id: str, seconds: float, *, failed: bool = True) -> None:
        sql = "UPDATE deliveries SET due = ?, attempts = attempts + ? WHERE id = ?"
        self.database.execute(sql, time.time() + seconds, failed, delivery_id)

    def forget_before(self, moment: float) -> None:
        self.database.execute("DELETE FROM deliveries WHERE due IS NULL AND received < ?", moment)
