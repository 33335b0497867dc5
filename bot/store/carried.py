"""Posts and runs that move between stores, where no one store outlasts a run."""

import time
from typing import Self

from bot.model.finding import Finding
from bot.model.task import Task
from bot.store.database import Database
from bot.store.posts import Post, Posts
from bot.store.runs import SERVICE, Run, Runs, State
from runners.contract import Model

ELSEWHERE = "elsewhere"  # as an owner: no coordinator of this store drives the run


class CarriedRun(Model):
    """Without its probes and results, which are in its bundle."""

    id: str
    state: State
    finished: float | None = None
    task: Task
    finding: Finding | None = None

    @classmethod
    def of(cls, runs: Runs, run: Run) -> Self:
        finding = runs.finding(run.id)
        return cls(id=run.id, state=run.state, finished=run.finished, task=runs.task(run.id), finding=finding)


class CarriedPost(Model):
    post: Post
    label: str | None = None  # that it has put on its issue
    runs: tuple[CarriedRun, ...] = ()

    def put_into(self, database: Database, remote_id: int | None) -> None:
        """As published already. It overrules what the store knows of the post, and of the states of its runs."""
        posts, runs, post = Posts(database), Runs(database), self.post
        with database.transaction():
            for run in runs.of_post(post.key):
                if run.id not in {each.id for each in self.runs}:
                    runs.close(run.id, "cancelled")
                    runs.attach(run.id, None)
            posts.put(post)
            posts.note(post.key, remote_id=remote_id, attempted=True, label=self.label, digest=None, writes=0)
            database.execute("UPDATE posts SET due = NULL WHERE key = ?", post.key)
            for each in self.runs:
                _put_run(database, each, post)


def start_clocks(database: Database) -> None:
    """The wait for a machine does not count against a run's hours."""
    database.execute("UPDATE runs SET created = ? WHERE state = 'open' AND owner = ?", time.time(), SERVICE)


def _put_run(database: Database, run: CarriedRun, post: Post) -> None:
    kind = run.finding.verdict.kind if run.finding and run.finding.done else None
    database.execute(
        "INSERT INTO runs (id, owner, scope, state, created, finished, post, kind) VALUES (?, ?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET state = excluded.state, finished = excluded.finished, kind = excluded.kind",
        *(run.id, ELSEWHERE, post.repository.name, run.state, time.time(), run.finished, post.key, kind),
    )
    database.execute("INSERT OR IGNORE INTO tasks VALUES (?, ?)", run.id, run.task.model_dump_json())
    if run.finding:
        database.execute("REPLACE INTO findings VALUES (?, ?)", run.id, run.finding.model_dump_json())
