"""The service's settings, read from the environment."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from runners.settings import Count, SettingError, Variables

Address = Annotated[str, AfterValidator(lambda text: text.rstrip("/"))]
Resolved = Annotated[Path, AfterValidator(lambda path: path.resolve())]


def _read_key(path: str) -> str:
    try:
        return Path(path).expanduser().read_text(errors="replace")
    except OSError as error:  # its text would show the key itself, had that been given in place of a path
        raise SettingError(f"REPROBOT_GITHUB_PRIVATE_KEY must be the path of a file: {error.strerror}.") from None


class GitHubAccess(Variables):
    """All that the command line needs to read from GitHub."""

    github_api_url: Address = "https://api.github.com"
    github_token: str | None = Field(default=None, repr=False)


class Config(GitHubAccess):
    webhook_secret: str = Field(default="", repr=False)
    github_app_id: str | None = None
    github_private_key: Annotated[str, AfterValidator(_read_key)] | None = Field(default=None, repr=False)
    github_timeout: Count = 15
    public_url: Address | None = None
    data_root: Resolved = Field(default_factory=lambda fields: fields["home"] / "data")
    lease_seconds: PositiveFloat = 15
    watch_seconds: PositiveFloat = 3600
    log_days: PositiveFloat = 30
    runs_per_person: Count = 300  # in an hour
    open_runs_per_repository: Count = 1000

    @model_validator(mode="after")
    def _app_is_whole(self) -> Self:
        if (self.github_app_id is None) != (self.github_private_key is None):
            raise SettingError("Set both REPROBOT_GITHUB_APP_ID and REPROBOT_GITHUB_PRIVATE_KEY, or neither.")
        return self

    def page_url(self, run_id: str, token: str | None) -> str | None:
        return self.public_url and f"{self.public_url}/runs/{run_id}{f'?token={token}' if token else ''}"
