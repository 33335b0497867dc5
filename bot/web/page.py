"""A run's page, as the service serves it or as one file."""

import base64

from jinja2 import Environment, PackageLoader

from bot.report import document
from bot.report.compose import compose, with_state
from bot.report.logs import heading, probe_logs
from bot.report.wording import number, title
from bot.store.runs import Run, Runs
from runners.cache.blobs import Blobs

LOG_CHARS = 2_000_000  # of all the logs in a saved page
TEMPLATES = Environment(loader=PackageLoader("bot.web"), autoescape=True)
TEMPLATES.globals.update(pieces=document.pieces, printable=document.printable, number=number)
TEMPLATES.filters["kind"] = lambda block: type(block).__name__


def served(runs: Runs, run: Run) -> str:
    query = f"?token={run.token}" if run.token else ""
    return _render(runs, run, served=True, query=query, picture=lambda blob: f"{run.id}/pictures/{blob}{query}")


def standalone(runs: Runs, run_id: str, blobs: Blobs) -> str:
    """It needs no server, and holds no token."""
    run, records = runs.get(run_id), runs.records(run_id).values()
    assert run
    logs = [(name, log[-LOG_CHARS // len(records) :]) for name, log in probe_logs(records, blobs)]

    def picture(blob: str) -> str:
        return f"data:image/png;base64,{base64.b64encode(blobs.get(blob) or b'').decode()}"

    return _render(runs, run, logs=logs, picture=picture)


def _render(runs: Runs, run: Run, **parts: object) -> str:
    finding, recipe = runs.finding(run.id), runs.task(run.id).recipe
    blocks = compose(finding, whole=True) if finding else [document.Paragraph([document.Strong("Queued.")])]
    return TEMPLATES.get_template("run.html").render(
        run=run,
        title=title(finding) if finding and run.state == "done" else run.state,
        blocks=[
            *with_state(run.state, finding, blocks),
            document.Fold("Recipe", [document.Code(recipe.script or recipe.command or "")]),
        ],
        probes={probe_id: heading(record) for probe_id, record in runs.records(run.id).items() if record.result},
        **parts,
    )
