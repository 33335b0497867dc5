"""Runs, with all that their findings depend on. Results are appended and never edited."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bot.model.finding import Finding
from bot.model.lookups import answer_type
from bot.model.target import Record
from bot.model.task import Issue, Task
from bot.store import measurements
from bot.store.database import Database, readable
from runners.cache.locks import try_lock
from runners.contract import Model, Probe, Progress, Result

SERVICE = "service"
State = Literal["open", "done", "cancelled", "retracted"]


@dataclass(frozen=True)
class Run:
    id: str
    owner: str  # whose coordinator drives it
    scope: str  # runs share the runners fairly between scopes: the repository
    state: State
    created: float
    finished: float | None
    post: str | None
    sender: str | None
    token: str | None  # needed to see a private repository's run
    kind: str | None


class _Live(Model):
    probes: dict[str, Progress]


class Runs:
    def __init__(self, database: Database) -> None:
        self.database = database

    def create(
        self, task: Task, owner: str, *, scope: str = "", post: str | None = None, sender: str | None = None
    ) -> str:
        run_id = secrets.token_hex(12)
        token = secrets.token_urlsafe(24) if task.private else None
        with self.database.transaction():
            self.database.execute(
                "INSERT INTO runs (id, owner, scope, state, created, post, sender, token) VALUES (?,?,?,?,?,?,?,?)",
                *(run_id, owner, scope, "open", time.time(), post, sender, token),
            )
            self.database.execute("INSERT INTO tasks VALUES (?, ?)", run_id, task.model_dump_json())
            self._notify(run_id)
        return run_id

    def get(self, run_id: str) -> Run | None:
        return next(iter(self._select("id = ?", run_id)), None)

    def starting_with(self, prefix: str) -> list[Run]:
        return self._select("id >= ? AND id < ? LIMIT 2", prefix, f"{prefix}\U0010ffff")

    def recent(self, count: int) -> list[Run]:
        return self._select("1 ORDER BY rowid DESC LIMIT ?", count)

    def of_post(self, key: str) -> list[Run]:
        return self._select("post = ? ORDER BY rowid", key)

    def open_ids(self, owner: str) -> list[str]:
        return [row[0] for row in self.database.all("SELECT id FROM runs WHERE state = 'open' AND owner = ?", owner)]

    def count_open(self, scope: str) -> int:
        sql = "SELECT count(*) FROM runs WHERE state = 'open' AND owner = ? AND scope = ?"
        return int(self.database.value(sql, SERVICE, scope))

    def count_started_by(self, sender: str, since: float) -> int:
        return int(self.database.value("SELECT count(*) FROM runs WHERE sender = ? AND created > ?", sender, since))

    def count_by_kind(self) -> dict[str, int]:
        rows = self.database.all("SELECT iif(state = 'done', kind, state), count(*) FROM runs GROUP BY 1")
        return {row[0]: row[1] for row in rows}

    def task(self, run_id: str) -> Task:
        return Task.model_validate_json(self.database.value("SELECT task FROM tasks WHERE run_id = ?", run_id))

    def issue(self, run_id: str) -> Issue | None:
        """The issue or pull request that it is about."""
        posted = self.database.all(
            "SELECT repo, number FROM runs JOIN posts ON key = runs.post WHERE id = ? AND number IS NOT NULL", run_id
        )
        if posted:
            return Issue(repository=posted[0][0], number=posted[0][1])
        sql = "SELECT json_extract(task, '$.issue') FROM tasks WHERE run_id = ? AND json_valid(task)"
        return readable(Issue, self.database.value(sql, run_id))

    def finding(self, run_id: str) -> Finding | None:
        return readable(Finding, self.database.value("SELECT finding FROM findings WHERE run_id = ?", run_id))

    def save_finding(self, finding: Finding) -> None:
        with self.database.transaction():
            self.database.execute("REPLACE INTO findings VALUES (?, ?)", finding.run_id, finding.model_dump_json())
            if finding.done:
                self._drop_progress(finding.run_id)
                measurements.keep(self.database, finding)
                self.database.execute(
                    "UPDATE runs SET state = 'done', finished = ?, kind = ? WHERE id = ? AND state = 'open'",
                    *(time.time(), finding.verdict.kind, finding.run_id),
                )
            self._republish(finding.run_id)

    def close(self, run_id: str, state: State) -> bool:
        """Cancels an open run, or retracts any. Whether that changed anything."""
        with self.database.transaction():
            changed = self.database.execute(
                "UPDATE runs SET state = ?, finished = coalesce(finished, ?) "
                "WHERE id = ? AND state != ? AND (state = 'open' OR ? = 'retracted')",
                *(state, time.time(), run_id, state, state),
            ).rowcount
            if changed:
                self._drop_progress(run_id)
                self._notify(run_id)
                self._republish(run_id)
        return bool(changed)

    def lock_of(self, owner: str) -> Path:
        """A command holds it for as long as it drives its runs."""
        return self.database.path.parent / "locks" / owner

    def cancel_abandoned(self) -> None:
        """The runs of commands that were killed. The service's go on at its next start."""
        for run in self._select("state = 'open' AND owner != ?", SERVICE):
            with try_lock(self.lock_of(run.owner)) as abandoned:
                if abandoned:
                    self.close(run.id, "cancelled")
                    self.take_notices(run.owner)
                    self.lock_of(run.owner).unlink(missing_ok=True)

    def attach(self, run_id: str, post: str | None) -> None:
        self.database.execute("UPDATE runs SET post = ? WHERE id = ?", post, run_id)

    def take_notices(self, owner: str) -> list[str]:
        """The runs that were created or closed since the last call, by any process."""
        if not self.database.value("SELECT 1 FROM notices WHERE owner = ? LIMIT 1", owner):
            return []
        return [row[0] for row in self.database.all("DELETE FROM notices WHERE owner = ? RETURNING run_id", owner)]

    def answers(self, run_id: str) -> dict[str, Model]:
        rows = self.database.all("SELECT key, answer FROM answers WHERE run_id = ?", run_id)
        return {key: answer_type(key).model_validate_json(answer) for key, answer in rows}

    def add_answer(self, run_id: str, key: str, answer: Model) -> None:
        stored = answer.model_dump_json(exclude_defaults=True)
        self.database.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", run_id, key, stored)

    def records(self, run_id: str) -> dict[str, Record]:
        """By probe id, in the order in which they were handed out."""
        rows = self.database.all(
            "SELECT id, record, result FROM probes LEFT JOIN results ON probe_id = id WHERE run_id = ? "
            "ORDER BY probes.rowid",
            run_id,
        )
        return {
            probe_id: Record.model_validate_json(record).model_copy(
                update={"result": Result.model_validate_json(result) if result else None}
            )
            for probe_id, record, result in rows
        }

    def probe(self, probe_id: str) -> Probe | None:
        stored = self.database.value("SELECT probe FROM probes WHERE id = ?", probe_id)
        return Probe.model_validate_json(stored) if stored else None

    def add_probe(self, probe: Probe, record: Record) -> None:
        stored = record.model_dump_json(exclude_defaults=True), probe.model_dump_json(exclude_defaults=True)
        self.database.execute("INSERT INTO probes VALUES (?, ?, ?, ?)", probe.id, probe.run_id, *stored)

    def add_result(self, result: Result) -> str | None:
        """The run's id, unless the probe is unknown or has its result already."""
        added = self.database.execute(
            "INSERT OR IGNORE INTO results SELECT id, ? FROM probes WHERE id = ?",
            *(result.model_dump_json(exclude_defaults=True), result.probe_id),
        ).rowcount
        run_id: str | None = self.database.value("SELECT run_id FROM probes WHERE id = ?", result.probe_id)
        return run_id if added else None

    def progress(self, run_id: str) -> dict[str, Progress]:
        """What its probes last said of themselves, by their id. It is no evidence, and goes when the run ends."""
        stored = readable(_Live, self.database.mark(f"progress {run_id}"))
        return stored.probes if stored else {}

    def save_progress(self, run_id: str, probes: Mapping[str, Progress]) -> None:
        self.database.execute(
            "REPLACE INTO marks SELECT ?, ? FROM runs WHERE id = ? AND state = 'open'",
            *(f"progress {run_id}", _Live(probes=dict(probes)).model_dump_json(), run_id),
        )

    def hand_down(self, run_id: str, records: Mapping[str, Record], answers: Mapping[str, Model]) -> None:
        """Gives a new run what another has learned. `records` are by probe id; those with no result are left out."""
        with self.database.transaction():
            for key, answer in answers.items():
                self.add_answer(run_id, key, answer)
            for probe_id, record in records.items():
                if record.result and (probe := self.probe(probe_id)):
                    own = probe.model_copy(update={"id": secrets.token_hex(8), "run_id": run_id})
                    self.add_probe(own, record.model_copy(update={"result": None}))
                    self.add_result(record.result.model_copy(update={"probe_id": own.id}))

    def _select(self, condition: str, *parameters: object) -> list[Run]:
        return [Run(**row) for row in self.database.all(f"SELECT * FROM runs WHERE {condition}", *parameters)]

    def _drop_progress(self, run_id: str) -> None:
        self.database.execute("DELETE FROM marks WHERE name = ?", f"progress {run_id}")

    def _notify(self, run_id: str) -> None:
        self.database.execute("INSERT INTO notices (owner, run_id) SELECT owner, id FROM runs WHERE id = ?", run_id)

    def _republish(self, run_id: str) -> None:
        self.database.execute(
            "UPDATE posts SET revision = revision + 1, due = 0 WHERE key = (SELECT post FROM runs WHERE id = ?)", run_id
        )
