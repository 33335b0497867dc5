from pathlib import Path
from typing import Annotated

from typer import Exit, Option


def doctor(
    devices: Annotated[list[str] | None, Option("--device", help="Also run torch on this device. Repeatable.")] = None,
    interpreter: Annotated[
        Path | None, Option(help="For --device: a Python that has torch, to save the download.")
    ] = None,
    repositories: Annotated[
        list[str] | None, Option("--repo", help="With a token: check its rights on this owner/name. Repeatable.")
    ] = None,
) -> None:
    """Check the store, the sandbox, Redis, credentials, disk and devices, and give the mend for each."""
    from bot.cli import checkups
    from bot.present.document import printable

    healthy = True
    for checkup in checkups.run_all(devices or [], interpreter, repositories or []):
        print(printable(f"{'FAIL' if checkup.mend else 'ok  '}  {checkup.name}: {checkup.found}"), flush=True)
        if checkup.mend:
            healthy = False
            print(f"      mend: {checkup.mend}")
    raise Exit(0 if healthy else 1)
