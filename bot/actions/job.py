"""What a step is told by the runner and by action.yml, and where it keeps its files."""

import hashlib
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.store.database import Database
from runners.settings import Count, SettingError

# A hosted runner has 6 hours and 14 GB: the cache, and the scratch folders of two probes.
HOURS = {"REPROBOT_MAX_HOURS": "5", "REPROBOT_BUILD_HOURS": "2"}
HOSTED_DISK = {"REPROBOT_CACHE_GB": "7", "REPROBOT_SCRATCH_GB": "3"}


class Job(BaseSettings):
    model_config = SettingsConfigDict(frozen=True, env_ignore_empty=True)

    github_event_name: str
    github_event_path: Path
    github_output: Path
    github_repository: str
    github_run_id: str
    github_run_attempt: str = "1"
    github_server_url: str = "https://github.com"
    github_api_url: str = "https://api.github.com"
    runner_temp: Path
    runner_environment: str = ""
    login: str = Field("github-actions[bot]", validation_alias="INPUT_LOGIN")
    plan_digest: str = Field("", validation_alias="INPUT_PLAN")
    runners: Count = Field(2, validation_alias="INPUT_RUNNERS")
    sweep: bool = Field(False, validation_alias="INPUT_SWEEP")
    sweep_limit: Count = Field(200, validation_alias="INPUT_SWEEP_LIMIT")
    sweep_labels: str = Field("", validation_alias="INPUT_SWEEP_LABELS")

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            first = error.errors()[0]
            raise SettingError(f"{str(first['loc'][0]).upper()}: {first['msg']}.") from None

    @property
    def address(self) -> str:
        return f"{self.github_server_url}/{self.github_repository}/actions/runs/{self.github_run_id}"

    @property
    def plan(self) -> Path:
        """What the gate hands on: a copy of its store."""
        return self.folder("plan") / "store.sqlite"

    def folder(self, name: str) -> Path:
        path = self.runner_temp / "reprobot" / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def output(self, name: str, value: str) -> None:
        with self.github_output.open("a") as outputs:
            outputs.write(f"{name}={value}\n")

    def hand_on(self, database: Database) -> None:
        """Any job can replace an artifact, but not another job's output: so the digest goes that way."""
        database.execute("VACUUM INTO ?", str(self.plan))
        self.output("plan", hashlib.sha256(self.plan.read_bytes()).hexdigest())

    def take_over(self) -> Database:
        """Nothing but the one file is taken, since SQLite would also read a journal that lay beside it."""
        plan = self.plan.read_bytes() if self.plan.is_file() else b""
        if hashlib.sha256(plan).hexdigest() != self.plan_digest:
            raise SettingError("The plan is not the one that the gate made. Nothing is done with it.")
        (self.folder("store") / self.plan.name).write_bytes(plan)
        return Database(self.folder("store"))


def default_settings(job: Job) -> dict[str, str]:
    """The workflow's own `env` overrules them."""
    disk = {} if job.runner_environment == "self-hosted" else HOSTED_DISK
    home = {"REPROBOT_HOME": str(job.folder("sweep"))} if job.sweep else {}  # action.yml caches its store
    return {"REPROBOT_GITHUB_API_URL": job.github_api_url, **HOURS, **disk, **home}
