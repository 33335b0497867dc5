"""The options and exit statuses that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

ANSWERED, DISAGREES, BAD_INPUT, INCONCLUSIVE, INTERRUPTED = 0, 1, 2, 3, 130

Source = Annotated[
    str, Argument(help="An issue's address; a recipe, script, notebook or report (.yaml .py .ipynb .md); or -.")
]
RunId = Annotated[str, Argument(metavar="RUN", help="A run's id, or the start of it.")]
Devices = Annotated[list[str] | None, Option("--device", help="cpu, cuda, xla-cpu or tpu. Repeatable.")]
Json = Annotated[bool, Option("--json", help="Print the finding alone, as JSON.")]
Csv = Annotated[Path | None, Option(metavar="FILE", help="Save the cells of an accuracy table as CSV.")]
PatchFile = Annotated[Path | None, Option(metavar="FILE", help="A diff to lay over the newest of the versions.")]
Worktree = Annotated[Path | None, Option(metavar="DIR", help="The same for a checkout's uncommitted changes.")]
NoSandbox = Annotated[bool, Option("--no-sandbox", help="Run the script with all of your own rights.")]
Runners = Annotated[int | None, Option(min=1, max=64, help="Probes and builds at once. Default: probes by core.")]


@dataclass(frozen=True)
class Shared:
    """The options of every command that runs a recipe."""

    package: Annotated[str | None, Option(help="The distribution under test.")] = None
    versions: Annotated[str | None, Option(help="A specifier, or versions with commas between.")] = None
    python: Annotated[str | None, Option(help="The Python for every build.")] = None
    requires: Annotated[list[str] | None, Option(help="Another package to install. Repeatable.")] = None
    devices: Devices = None
    reported: Annotated[str | None, Option(help="The day of the report, as 2021-11-09.")] = None
    repo: Annotated[str | None, Option(help="The repository's path or address.")] = None
    index: Annotated[str | None, Option(help="The index of releases.")] = None
    nightly_index: Annotated[str | None, Option(help="The index of nightlies.")] = None
    nightly_package: Annotated[str | None, Option(help="The name that nightlies are published under.")] = None
    as_json: Json = False
    no_sandbox: NoSandbox = False
    runners: Runners = None


def with_shared(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options, so this shows it the command's first parameter as the fields of `Shared`."""
    _, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(Shared).parameters

    @functools.wraps(command)
    def spread(**arguments: Any) -> None:
        command(Shared(**{name: arguments.pop(name) for name in shared}), **arguments)

    spread.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return spread
