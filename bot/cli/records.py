"""The commands that look at stored runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bot.cli import options

if TYPE_CHECKING:
    from bot.store.runs import Run, Runs


def open_runs() -> "Runs":
    from bot.store.database import Database
    from bot.store.runs import Runs
    from runners.settings import home

    runs = Runs(Database(home()))
    runs.cancel_abandoned()
    return runs


def find_run(runs: "Runs", prefix: str) -> "Run":
    from bot.recipe.errors import BadInput

    found = runs.starting_with(prefix.strip().lower())
    if len(found) != 1:
        problem = "More than one run starts" if found else "No run in this store starts"
        raise BadInput(f"{problem} with `{prefix}`. `reprobot list` shows the runs.")
    return found[0]


def show(
    run: options.RunId,
    as_json: options.Json = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Save the run's page as one file.")] = None,
) -> None:
    """Show a run's whole finding."""
    from bot.bundle import Bundle
    from bot.cli import local
    from bot.present.compose import compose, with_state
    from bot.present.sentences import published

    runs = open_runs()
    stored = find_run(runs, run)
    if html:
        _save_page(runs, stored.id, html)
        if not as_json:
            print(html)
            return
    finding = Bundle.of(runs, stored.id).finding
    if as_json:
        print(published(finding))
    else:
        local.show(with_state(stored.state, finding, compose(finding, whole=True)), unfold=True)


def logs(run: options.RunId, build: Annotated[str | None, Option(help="Only this build's.")] = None) -> None:
    """Print the output of a run's probes."""
    from bot.present.document import printable
    from bot.present.logs import probe_logs
    from runners.cache.blobs import Blobs
    from runners.settings import home

    runs = open_runs()
    records = [r for r in runs.records(find_run(runs, run).id).values() if r.target.build.startswith(build or "")]
    for heading, text in probe_logs(records, Blobs(home() / "blobs")):
        print(printable(f"==> {heading}\n{text}"))


def cancel(run: options.RunId) -> None:
    """Stop a run, here or in the service."""
    runs = open_runs()
    stored = find_run(runs, run)
    print("Cancelled." if runs.close(stored.id, "cancelled") else f"The run is {stored.state} already.")


def export(
    run: options.RunId, output: Annotated[Path | None, Option("--output", "-o", help="Default: RUN.zip.")] = None
) -> None:
    """Write a run as a bundle that replays on another machine."""
    from bot.bundle import Bundle
    from runners.cache.blobs import Blobs
    from runners.settings import home

    runs = open_runs()
    run_id = find_run(runs, run).id
    output = output or Path(f"{run_id}.zip")
    _write(output, Bundle.of(runs, run_id).pack(Blobs(home() / "blobs")))
    print(output)


def _save_page(runs: "Runs", run_id: str, file: Path) -> None:
    from bot.web.page import standalone
    from runners.cache.blobs import Blobs
    from runners.settings import home

    _write(file, standalone(runs, run_id, Blobs(home() / "blobs")).encode())


def _write(file: Path, content: bytes) -> None:
    from bot.recipe.errors import BadInput

    try:
        file.write_bytes(content)
    except OSError as error:
        raise BadInput(f"`{file}` cannot be written: {error.strerror}.") from None
