"""Recipes that run on each new nightly, and the repositories that the bot has heard from."""

from pydantic import Field

from bot.model.task import Task
from bot.store.database import Database, readable
from bot.store.posts import Repository
from runners.contract import Model

_KEY = "replace({}, ':' || old || ':', ':' || new || ':')".format  # every key holds the name between colons
_ISSUE_POST = "json_extract(watch, '$.issue_post')"
RENAME = (
    f"UPDATE runs SET scope = new, post = {_KEY('post')} FROM given WHERE scope = old",
    f"UPDATE OR IGNORE posts SET repo = new, key = {_KEY('key')}, "
    f"post = json_set(post, '$.key', {_KEY('key')}, '$.repository', json(whole)) FROM given WHERE repo = old",
    f"UPDATE OR REPLACE watches SET repo = new, key = {_KEY('key')}, watch = json_set(watch, '$.key', {_KEY('key')}, "
    f"'$.issue_post', {_KEY(_ISSUE_POST)}, '$.repository', json(whole)) "
    "FROM given WHERE repo = old",
    "DELETE FROM repositories WHERE name = (SELECT old FROM given)",
)


class Watch(Model):
    key: str
    repository: Repository
    task: Task
    number: int | None = None  # the issue to speak in; a suite's watch has none
    issue_post: str | None = None  # the issue that a suite's watch has opened
    failing: bool | None = None
    by_comparison: bool = False  # it fails only against an earlier build, as a metric that has worsened does
    cursor: str | None = None  # the newest build that gave evidence
    seen: str | None = None  # the newest nightly that was tried, with its hash
    run_id: str | None = None
    failing_cells: dict[str, str] = Field(default_factory=dict)  # of an accuracy suite: the run that reported each

    def post_key(self, run_id: str) -> str:
        """Of what it said after that run."""
        return f"watch:{self.key}:{run_id}"


class Watches:
    def __init__(self, database: Database) -> None:
        self.database = database

    def all(self) -> list[Watch]:
        return self.database.models(Watch, "SELECT watch FROM watches")

    def of(self, repository: str) -> list[Watch]:
        return self.database.models(Watch, "SELECT watch FROM watches WHERE repo = ?", repository)

    def get(self, key: str) -> Watch | None:
        return readable(Watch, self.database.value("SELECT watch FROM watches WHERE key = ?", key))

    def put(self, watch: Watch) -> None:
        self.database.execute(
            "REPLACE INTO watches VALUES (?, ?, ?)", watch.key, watch.repository.name, watch.model_dump_json()
        )

    def remove(self, key: str) -> None:
        self.database.execute("DELETE FROM watches WHERE key = ?", key)

    def repositories(self) -> list[Repository]:
        return self.database.models(Repository, "SELECT repository FROM repositories")

    def repository(self, name: str) -> Repository | None:
        stored = self.database.value("SELECT repository FROM repositories WHERE name = ?", name)
        return Repository.model_validate_json(stored) if stored else None

    def remember(self, repository: Repository) -> None:
        """All that is stored under an earlier name of it follows."""
        sql = "SELECT name FROM repositories WHERE json_extract(repository, '$.id') = ? AND name != ?"
        stored = repository.model_dump_json()
        with self.database.transaction():
            for (old,) in self.database.all(sql, repository.id, repository.name):
                for statement in RENAME:
                    self.database.execute(
                        f"WITH given (old, new, whole) AS (VALUES (?, ?, ?)) {statement}", old, repository.name, stored
                    )
            self.database.execute("REPLACE INTO repositories VALUES (?, ?)", repository.name, stored)

    def forget(self, name: str) -> None:
        self.database.execute("DELETE FROM repositories WHERE name = ?", name)
        self.database.execute("DELETE FROM watches WHERE repo = ?", name)
