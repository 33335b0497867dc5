"""Recipes that run on each new nightly, and the repositories that the bot has heard from."""

from bot.model.task import Task
from bot.store.database import Database
from bot.store.posts import Repository
from runners.contract import Model


class Watch(Model):
    key: str
    repository: Repository
    task: Task
    number: int | None = None  # the issue to speak in; a suite's watch has none
    issue_post: str | None = None  # the issue that a suite's watch has opened
    failing: bool | None = None
    cursor: str | None = None  # the newest build that gave evidence
    seen: str | None = None  # the newest nightly that was tried, with its hash
    run_id: str | None = None


class Watches:
    def __init__(self, database: Database) -> None:
        self.database = database

    def all(self) -> list[Watch]:
        return [Watch.model_validate_json(row[0]) for row in self.database.all("SELECT watch FROM watches")]

    def get(self, key: str) -> Watch | None:
        stored = self.database.value("SELECT watch FROM watches WHERE key = ?", key)
        return Watch.model_validate_json(stored) if stored else None

    def put(self, watch: Watch) -> None:
        self.database.execute(
            "REPLACE INTO watches VALUES (?, ?, ?)", watch.key, watch.repository.name, watch.model_dump_json()
        )

    def remove(self, key: str) -> None:
        self.database.execute("DELETE FROM watches WHERE key = ?", key)

    def repositories(self) -> list[Repository]:
        return [
            Repository.model_validate_json(row[0]) for row in self.database.all("SELECT repository FROM repositories")
        ]

    def repository(self, name: str) -> Repository | None:
        stored = self.database.value("SELECT repository FROM repositories WHERE name = ?", name)
        return Repository.model_validate_json(stored) if stored else None

    def remember(self, repository: Repository) -> None:
        self.database.execute("REPLACE INTO repositories VALUES (?, ?)", repository.name, repository.model_dump_json())

    def forget(self, name: str) -> None:
        self.database.execute("DELETE FROM repositories WHERE name = ?", name)
        self.database.execute("DELETE FROM watches WHERE repo = ?", name)
