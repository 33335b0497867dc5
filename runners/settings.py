"""A runner's settings, read from the environment."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import psutil

GB = 1000**3


class SettingError(Exception):
    """The operator's set-up is wrong; the message says how to mend it."""


def number(name: str, default: float) -> float:
    text = os.environ.get(name) or default
    try:
        if float(text) > 0:
            return float(text)
    except ValueError:
        pass
    raise SettingError(f"{name} must be a positive number, not {text!r}")


def home() -> Path:
    path = Path(os.environ.get("REPROBOT_HOME") or platformdirs.user_data_dir("reprobot")).expanduser().resolve()
    path.mkdir(parents=True, exist_ok=True, mode=0o700)
    return path


@dataclass(frozen=True)
class Limits:
    memory: int
    disk: int
    processes: int
    output: int = 16 * 1000**2


@dataclass(frozen=True)
class RunnerSettings:
    home: Path
    cache_budget: int
    limits: Limits
    sandboxed: bool = True
    build_timeout: float = 4 * 3600

    @classmethod
    def from_environment(cls, *, sandboxed: bool = True) -> "RunnerSettings":
        memory = number("REPROBOT_MEMORY_GB", psutil.virtual_memory().total / 2 / GB)
        limits = Limits(
            memory=int(memory * GB),
            disk=int(number("REPROBOT_SCRATCH_GB", 20) * GB),
            processes=int(number("REPROBOT_MAX_PROCESSES", 512)),
        )
        return cls(
            home=home(),
            cache_budget=int(number("REPROBOT_CACHE_GB", 25) * GB),
            limits=limits,
            sandboxed=sandboxed,
            build_timeout=number("REPROBOT_BUILD_HOURS", 4) * 3600,
        )
