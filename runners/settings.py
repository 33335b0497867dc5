"""Settings from the environment: those that every process has, and a runner's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import platformdirs
import psutil
from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

GB = 1000**3

Count = Annotated[PositiveInt, BeforeValidator(lambda text: int(float(text)))]  # `1e4` is one too


class SettingError(Exception):
    """The operator's set-up is wrong; the message says how to mend it."""


class Variables(BaseSettings):
    """Each field is read from REPROBOT_ and its name in capitals."""

    model_config = SettingsConfigDict(env_prefix="REPROBOT_", frozen=True, defer_build=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("reprobot"))
    redis_url: str | None = Field(default=None, repr=False)
    conda_channel: str = "conda-forge"

    @classmethod
    def from_environment(cls, **given: Any) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:  # only numbers fail in this way, so no secret is shown
            name, text = error.errors()[0]["loc"][0], error.errors()[0]["input"]
            raise SettingError(f"REPROBOT_{str(name).upper()} must be a positive number, not {text!r}") from None

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, values: dict[str, Any]) -> dict[str, str]:
        return {name: text for name, value in values.items() if (text := str(value).strip())}

    @field_validator("home")
    @classmethod
    def _make_home(cls, path: Path) -> Path:
        path = path.expanduser().resolve()
        path.mkdir(parents=True, exist_ok=True, mode=0o700)
        return path


def home() -> Path:
    return Variables.from_environment().home


@dataclass(frozen=True)
class Limits:
    memory: int
    disk: int
    processes: int
    output: int = 16 * 1000**2


class RunnerSettings(Variables):
    cache_gb: PositiveFloat = 25
    memory_gb: PositiveFloat = Field(default_factory=lambda: psutil.virtual_memory().total / 2 / GB)
    scratch_gb: PositiveFloat = 20
    model_gb: PositiveFloat = 2
    max_processes: Count = 512
    build_hours: PositiveFloat = 4
    sandboxed: bool

    @classmethod
    def from_environment(cls, *, sandboxed: bool = True, **given: Any) -> Self:
        """`sandboxed` is always given, so that no variable can turn the sandbox off."""
        return super().from_environment(sandboxed=sandboxed, **given)

    @property
    def cache_budget(self) -> int:
        return int(self.cache_gb * GB)

    @property
    def limits(self) -> Limits:
        return Limits(memory=int(self.memory_gb * GB), disk=int(self.scratch_gb * GB), processes=self.max_processes)
