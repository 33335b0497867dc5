"""Nothing runs until the sandbox is known to work."""

import tempfile
from pathlib import Path

from runners.errors import Unavailable
from runners.sandbox.supervisor import check_sandbox
from runners.settings import RunnerSettings, SettingError


def runner_settings(no_sandbox: bool | None) -> RunnerSettings:
    """`no_sandbox` is None for the commands that have no such option."""
    settings = RunnerSettings.from_environment(sandboxed=not no_sandbox)
    try_writing(settings.home)  # or a full disk would pass for a broken sandbox
    try:
        check_sandbox(settings)
    except (Unavailable, OSError) as error:
        way_out = (
            "" if no_sandbox is None else " To run code that you trust without one, as on macOS, pass --no-sandbox."
        )
        raise SettingError(
            f"There is no working sandbox ({error}). `reprobot doctor` gives the mend.{way_out}"
        ) from None
    return settings


def try_writing(folder: Path) -> None:
    with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"trial")
