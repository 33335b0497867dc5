"""The service's settings, read from the environment."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from runners.settings import SettingError, home, number


@dataclass(frozen=True)
class Config:
    home: Path
    webhook_secret: str = field(repr=False)
    api_url: str
    app_id: str | None
    private_key: str | None = field(repr=False)
    token: str | None = field(repr=False)
    redis_url: str | None = field(repr=False)
    public_url: str | None
    data_root: Path
    github_timeout: int
    lease_seconds: float
    watch_seconds: float
    log_days: float
    runs_per_person: int  # in an hour
    open_runs_per_repository: int

    @classmethod
    def from_environment(cls) -> "Config":
        def text(name: str) -> str | None:
            return os.environ.get(f"REPROBOT_{name}", "").strip() or None

        key_path = text("GITHUB_PRIVATE_KEY")
        if bool(key_path) != bool(text("GITHUB_APP_ID")):
            raise SettingError("Set both REPROBOT_GITHUB_APP_ID and REPROBOT_GITHUB_PRIVATE_KEY, or neither.")
        try:
            private_key = Path(key_path).expanduser().read_text() if key_path else None
        except OSError as error:  # its text would show the key itself, had that been given in place of a path
            raise SettingError(f"REPROBOT_GITHUB_PRIVATE_KEY must be the path of a file: {error.strerror}.") from None
        return cls(
            home=home(),
            webhook_secret=text("WEBHOOK_SECRET") or "",
            api_url=(text("GITHUB_API_URL") or "https://api.github.com").rstrip("/"),
            app_id=text("GITHUB_APP_ID"),
            private_key=private_key,
            token=text("GITHUB_TOKEN"),
            redis_url=text("REDIS_URL"),
            public_url=(text("PUBLIC_URL") or "").rstrip("/") or None,
            data_root=Path(text("DATA_ROOT") or home() / "data").resolve(),
            github_timeout=int(number("REPROBOT_GITHUB_TIMEOUT", 15)),
            lease_seconds=number("REPROBOT_LEASE_SECONDS", 15),
            watch_seconds=number("REPROBOT_WATCH_SECONDS", 3600),
            log_days=number("REPROBOT_LOG_DAYS", 30),
            runs_per_person=int(number("REPROBOT_RUNS_PER_PERSON", 300)),
            open_runs_per_repository=int(number("REPROBOT_OPEN_RUNS_PER_REPOSITORY", 1000)),
        )

    def page_url(self, run_id: str, token: str | None) -> str | None:
        return self.public_url and f"{self.public_url}/runs/{run_id}{f'?token={token}' if token else ''}"
