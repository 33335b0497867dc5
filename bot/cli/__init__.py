"""The `reprobot` command. Each command imports what it needs when it runs, which keeps `--help` quick."""

import atexit
import gc
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from bot.cli import (
    bisect,
    cache,
    check,
    doctor,
    init,
    listing,
    minimize,
    records,
    replay,
    run,
    schema,
    serve,
    sweep,
    worker,
)
from bot.cli.options import BAD_INPUT

GC_THRESHOLD = 100_000  # at Python's own, and in a last pass at exit, collecting takes a fifth of a short run

app = typer.Typer(
    help="Finds the release, nightly, commit or dependency at which a script's behaviour changed.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.run,
    "bisect": bisect.bisect,
    "minimize": minimize.minimize,
    "sweep": sweep.sweep,
    "check": check.check,
    "replay": replay.replay,
    "list": listing.list_runs,
    "show": records.show,
    "logs": records.logs,
    "cancel": records.cancel,
    "export": records.export,
    "cache": cache.cache,
    "serve": serve.serve,
    "worker": worker.worker,
    "init": init.init,
    "doctor": doctor.doctor,
    "schema": schema.schema,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"reprobot {version('reprobot')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
    try:
        app()
    except Exception as error:
        from bot.present.document import printable

        if not (message := _explain(error)):
            raise
        print(f"error: {printable(message)}", file=sys.stderr)
        if example := getattr(error, "example", None):
            print("\nFor example:\n", *printable(example).split("\n"), sep="\n    ", file=sys.stderr)
        sys.exit(BAD_INPUT)


def _explain(error: Exception) -> str | None:
    """None for a bug of ours, whose traceback is wanted."""
    import errno
    import sqlite3

    from bot.recipe.errors import BadInput
    from bot.store.database import explain
    from runners.settings import SettingError

    if isinstance(error, sqlite3.DatabaseError):
        return explain(error)
    of_the_disk = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.ENOTDIR, errno.EEXIST)
    if isinstance(error, OSError) and error.errno in of_the_disk:
        place = f" (`{error.filename}`)" if error.filename else ""
        return f"{error.strerror}{place}. REPROBOT_HOME must be a writable folder, on a disk that has room."
    return str(error) if isinstance(error, BadInput | SettingError) else None
