"""The commands that look at stored runs."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Option

from bot import api
from bot.bundle import Bundle
from bot.cli import local, options
from bot.present.accuracy import as_csv
from bot.present.compose import compose, with_state
from bot.present.document import Table, printable
from bot.present.logs import probe_logs
from bot.present.sentences import published
from bot.present.titles import title
from bot.recipe.errors import BadInput
from runners.cache.blobs import Blobs
from runners.settings import home


def list_runs(
    count: Annotated[int, Option(min=1, help="How many, the newest first.")] = 20,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list.")] = False,
) -> None:
    runs = api.stored().runs
    entries, rows = [], []
    for run in runs.recent(count):
        finding, issue = runs.finding(run.id), runs.issue(run.id)
        summary = title(finding) if finding and run.state == "done" else None
        started, name = datetime.fromtimestamp(run.created).astimezone(), finding and finding.name
        entries.append(
            {
                "run_id": run.id,
                "started": started.isoformat(timespec="seconds"),
                "state": run.state,
                "name": name,
                "repository": issue.repository if issue else run.scope or None,
                "issue": issue and issue.number,
                "verdict": run.kind if summary else None,
                "summary": summary,
            }
        )
        source = f"{issue.repository}#{issue.number}" if issue else run.scope or name or ""
        rows.append([[run.id], [f"{started:%Y-%m-%d %H:%M}"], [source], [summary or run.state]])
    if as_json:
        print(json.dumps(entries, indent=2))
    else:
        local.show([Table(["run", "started", "from", "finding"], rows)])


def show(
    run: options.RunId,
    as_json: options.Json = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Save the run's page as one file.")] = None,
    csv: options.Csv = None,
) -> None:
    session = api.stored()
    stored = session.find(run)
    if html:
        from bot.web.page import standalone  # Jinja is slow to import, and only this option needs it

        write_file(html, standalone(session.runs, stored.id, Blobs(home() / "blobs")).encode())
    finding = session.status(stored.id).finding if html else Bundle.of(session.runs, stored.id).finding
    if csv and not finding.accuracy:
        raise BadInput("That run has no accuracy table.")
    if csv:
        write_file(csv, as_csv(finding.accuracy).encode())
    if as_json:
        print(published(finding))
    elif html or csv:
        print(*filter(None, [html, csv]), sep="\n")
    else:
        local.show(with_state(stored.state, finding, compose(finding, whole=True)), unfold=True)


def logs(run: options.RunId, build: Annotated[str | None, Option(help="Only this build's.")] = None) -> None:
    session = api.stored()
    records = session.runs.records(session.find(run).id).values()
    chosen = [record for record in records if record.target.build.startswith(build or "")]
    for heading, text in probe_logs(chosen, Blobs(home() / "blobs")):
        print(printable(f"==> {heading}\n{text}"))


def cancel(run: options.RunId) -> None:
    session = api.stored()
    stored = session.find(run)
    print("Cancelled." if session.cancel(stored.id) else f"The run is {stored.state} already.")


def export(
    run: options.RunId, output: Annotated[Path | None, Option("--output", "-o", help="Default: RUN.zip.")] = None
) -> None:
    session = api.stored()
    run_id = session.find(run).id
    output = output or Path(f"{run_id}.zip")
    write_file(output, Bundle.of(session.runs, run_id).pack(Blobs(home() / "blobs")))
    print(output)


def write_file(file: Path, content: bytes) -> None:
    try:
        file.write_bytes(content)
    except OSError as error:
        raise BadInput(f"`{file}` cannot be written: {error.strerror}.") from None
