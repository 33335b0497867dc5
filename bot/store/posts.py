"""The outbox: what should stand on GitHub, and how much of it does."""

import secrets
import time
from typing import Literal

from pydantic import Field

from bot.store.database import Database, readable
from runners.contract import Model


class Repository(Model):
    name: str
    id: int | None = None  # outlasts a change of name
    installation: int | None = None
    private: bool = False
    clone_url: str | None = None
    web_url: str | None = None


class Post(Model):
    """Shows its message, then the runs that are attached to it."""

    key: str
    repository: Repository
    kind: Literal["comment", "check", "issue", "silent"]
    number: int | None = None
    nonce: str = Field(default_factory=lambda: secrets.token_hex(8))  # unknown to all until it is posted
    title: str | None = None  # of an issue, or a check's name
    message: str | None = None
    example: str | None = None
    sha: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)  # by verdict
    stage_labels: dict[str, str] = Field(default_factory=dict)  # by a compiler's subsystem or back end
    command: str | None = None
    stamp: str = ""  # when the command was last written; deliveries come out of order
    digest: str | None = None  # of what the command asked for
    own_script: bool = False  # a command gave the script, in place of the issue's
    unapproved: bool = False  # nobody with rights chose its script, so it speaks only with an answer
    verifies: bool = False  # it checks the fix of an issue that was closed
    aside: bool = False  # an accuracy table, or the trial of a patch: no verdict on the issue's own report
    job: str | None = None  # the address of the workflow run that carries it out, in GitHub Actions

    @property
    def gives_verdict(self) -> bool:
        return bool(self.command or self.unapproved or self.verifies) and not self.aside


class Published(Model):
    remote_id: int | None = None
    attempted: bool = False  # a request to create it has left, and may have arrived
    digest: str | None = None
    label: str | None = None  # of its verdict, while that stands
    labelled: str | None = None  # its digest when the issue's labels were last brought in line
    writes: int = 0
    last_write: float = 0
    failures: int = 0
    retry_at: float = 0


class Posts:
    def __init__(self, database: Database) -> None:
        self.database = database

    def get(self, key: str) -> Post | None:
        return readable(Post, self.database.value("SELECT post FROM posts WHERE key = ?", key))

    def on_issue(self, repository: str, number: int) -> list[Post]:
        """Oldest first."""
        sql = "SELECT post FROM posts WHERE repo = ? AND number = ? ORDER BY rowid"
        return self.database.models(Post, sql, repository, number)

    def checks_of(self, repository: str, sha: str) -> list[Post]:
        sql = "SELECT post FROM posts WHERE key >= ?1 AND key < ?1 || '~' ORDER BY rowid"
        return self.database.models(Post, sql, f"check:{repository}:{sha}:")

    def put(self, post: Post) -> None:
        """Replaces what the post says, and keeps its place on GitHub."""
        known = self.get(post.key)
        stored = post.model_copy(update={"nonce": known.nonce}) if known else post
        self.database.execute(
            "INSERT INTO posts (key, repo, number, post, published, due) VALUES (?, ?, ?, ?, '{}', 0) "
            "ON CONFLICT DO UPDATE SET post = excluded.post, revision = revision + 1, due = 0",
            *(post.key, post.repository.name, post.number, stored.model_dump_json()),
        )

    def due(self) -> list[tuple[str, int]]:
        """Each key with its revision. Repositories take turns."""
        sql = (
            "SELECT key, revision FROM posts WHERE due <= ? "
            "ORDER BY row_number() OVER (PARTITION BY repo ORDER BY due, rowid), due, rowid LIMIT 50"
        )
        return [(key, revision) for key, revision in self.database.all(sql, time.time())]

    def look_again(self, post: Post) -> None:
        """At the other verdicts on its issue: what they show depends on this one."""
        for other in self.on_issue(post.repository.name, post.number or 0):
            if other.gives_verdict and other.key != post.key:
                self.database.execute("UPDATE posts SET revision = revision + 1, due = 0 WHERE key = ?", other.key)

    def waiting(self) -> int:
        return int(self.database.value("SELECT count(*) FROM posts WHERE due IS NOT NULL"))

    def is_waiting(self, key: str) -> bool:
        return bool(self.database.value("SELECT due IS NOT NULL FROM posts WHERE key = ?", key))

    def published(self, key: str) -> Published:
        return Published.model_validate_json(self.database.value("SELECT published FROM posts WHERE key = ?", key))

    def note(self, key: str, **changes: object) -> Published:
        published = self.published(key).model_copy(update=changes)
        self.database.execute("UPDATE posts SET published = ? WHERE key = ?", published.model_dump_json(), key)
        return published

    def schedule(self, key: str, revision: int, due: float | None) -> None:
        """A post that has changed in the meantime stays due."""
        self.database.execute("UPDATE posts SET due = ? WHERE key = ? AND revision = ?", due, key, revision)
