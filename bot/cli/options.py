"""The options and exit statuses that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ANSWERED, DISAGREES, BAD_INPUT, INCONCLUSIVE = 0, 1, 2, 3

File = Annotated[Path, Argument(help="A recipe (.yaml), a script (.py) or a report (.md).")]
RunId = Annotated[str, Argument(metavar="RUN", help="A run's id, or the start of it.")]
Package = Annotated[str | None, Option(help="The distribution under test.")]
Versions = Annotated[str | None, Option(help="A specifier, or versions with commas between.")]
Python = Annotated[str | None, Option(help="The Python for every build.")]
Requires = Annotated[list[str] | None, Option(help="Another package to install. Repeatable.")]
Devices = Annotated[list[str] | None, Option("--device", help="cpu, cuda, xla-cpu or tpu. Repeatable.")]
Reported = Annotated[str | None, Option(help="The day of the report, as 2021-11-09.")]
Repo = Annotated[str | None, Option(help="The repository's path or address.")]
Index = Annotated[str | None, Option(help="The index of releases.")]
NightlyIndex = Annotated[str | None, Option(help="The index of nightlies.")]
NightlyPackage = Annotated[str | None, Option(help="The name that nightlies are published under.")]
Json = Annotated[bool, Option("--json", help="Print the finding alone, as JSON.")]
NoSandbox = Annotated[bool, Option("--no-sandbox", help="Run the script with all of your own rights.")]
Runners = Annotated[int | None, Option(min=1, max=64, help="Probes and builds at once. Default: probes by core.")]
