"""A run's page, as the service serves it or as one file, and the pages around it."""

import base64
import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.model.finding import Finding
from bot.model.target import Record
from bot.present import document
from bot.present.accuracy import history_fold
from bot.present.compose import SCRIPT_FOLD, compose, with_state
from bot.present.document import Block, Bullets, Chart, Code, Fold, Paragraph
from bot.present.logs import log_of
from bot.present.progress import Now
from bot.present.sentences import say
from bot.present.titles import title
from bot.present.wording import number
from bot.store import measurements
from bot.store.runs import Run, Runs
from bot.web import about, probes, searches
from bot.web.curves import in_detail
from bot.web.searches import Spread
from runners.cache.blobs import Blobs

OPEN_CHARTS = 4  # the rest are folded away, and not drawn while a run is going
SAVED_PICTURE_BYTES = 5_000_000
STATES = {"open": "Running", "cancelled": "Cancelled", "retracted": "Retracted"}


@dataclass(frozen=True)
class Figures:
    charts: Sequence[Chart | Spread]
    folded_as: str | None = None


@dataclass(frozen=True)
class Saving:
    """How a run goes into a file, which other runs may share."""

    share: float = 1  # of a saved page's room for logs and pictures
    prefix: str = ""  # of its ids


def source_of(name: str) -> str:
    return (files("bot.web") / "templates" / name).read_text(encoding="utf-8")


def _draw(chart: Chart | Spread, prefix: str) -> str:
    from bot.web import plots  # slow to import, and many runs have no chart

    return plots.curves(chart, prefix) if isinstance(chart, Chart) else plots.runs(chart, prefix)


SCRIPT = source_of("page.js")
TEMPLATES = Environment(
    loader=PackageLoader("bot.web"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.globals.update(pieces=document.pieces, printable=document.printable, number=number, say=say)
TEMPLATES.globals.update(draw=_draw, bound_text=document.bound_text, script=SCRIPT, THINNED=document.THINNED)
TEMPLATES.filters["kind"] = lambda block: type(block).__name__
TEMPLATES.tests["address"] = lambda url: bool(re.match(r"https?://", url or ""))  # a bundle can name any


def policy(*, served: bool, script: str = SCRIPT) -> str:
    """Nothing comes from another host, and the only script that runs is ours."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    sources = "img-src 'self' data:; connect-src 'self'" if served else "img-src data:"
    return f"default-src 'none'; {sources}; style-src 'unsafe-inline'; script-src 'sha256-{digest}'; base-uri 'none'"


def query_of(run: Run) -> str:
    return f"?token={run.token}" if run.token else ""


def served(runs: Runs, run: Run, blobs: Blobs) -> str:
    return _run_page(runs, run, blobs, None)


def standalone(runs: Runs, run_id: str, blobs: Blobs) -> str:
    """It needs no server, and holds no token."""
    run = runs.get(run_id)
    assert run
    return _run_page(runs, run, blobs, Saving())


def log(runs: Runs, run: Run, records: Mapping[str, Record], probe_id: str, blobs: Blobs) -> str:
    builds = probes.by_build(_finding(runs, run), records, going=run.state == "open")
    build, probe = next((build, each) for build in builds for each in build.probes if each.id == probe_id)
    assert probe.record.result
    parts = {"run": run, "build": build, "probe": probe, "log": log_of(probe.record.result, blobs)}
    return TEMPLATES.get_template("log.html").render(query=query_of(run), saved=False, **parts)


def notice(status: int, path: str) -> str:
    """The front page, and each error."""
    asked = re.fullmatch(r"/runs/([^/]+)/?(?:(logs|pictures|bundle)\b.*)?", path)
    run_id, part = asked.groups() if asked else (None, None)
    is_short = bool(run_id and re.fullmatch(r"[0-9a-f]{4,23}", run_id))
    parts = {"status": status, "run_id": run_id, "part": part, "is_short": is_short}
    return TEMPLATES.get_template("notice.html").render(saved=False, **parts)


def _finding(runs: Runs, run: Run) -> Finding:
    from bot.verdict.builder import no_verdict  # it loads the oracles, which the webhook has no use for

    return runs.finding(run.id) or Finding(run_id=run.id, verdict=no_verdict(), done=False)


def _run_page(runs: Runs, run: Run, blobs: Blobs, saving: Saving | None) -> str:
    finding, task = _finding(runs, run), runs.task(run.id)
    return TEMPLATES.get_template("run.html").render(
        run=run,
        saved=bool(saving),
        policy=policy(served=False),
        query="" if saving else query_of(run),
        title=STATES.get(run.state) or title(finding),
        name=task.name,
        origin=about.origin(runs, run, task),
        when=about.when(run),
        evidence=evidence(runs, run, blobs, saving),
        has_cells=bool(finding.accuracy),
        has_bundle=bool(finding.trace or finding.done),
    )


def evidence(runs: Runs, run: Run, blobs: Blobs, saving: Saving | None) -> str:
    """The markup of all that lies between a page's header and its footer."""
    records = runs.records(run.id)
    finding = in_detail(_finding(runs, run), records.values())
    now = Now.of(run.created, records, runs.progress(run.id)) if run.state == "open" else None
    composed = [each for each in compose(finding, whole=True, now=now) if not _is_script(each)]
    blocks = with_state(run.state, finding, composed)
    recipe = about.recipe_fold(runs.task(run.id), finding.script)
    builds = probes.by_build(finding, records, going=bool(now))
    history = [] if now else measurements.history_of(runs.database, finding, run.scope)
    blocks = [*blocks, history_fold(history)] if history else blocks
    return TEMPLATES.get_template("evidence.html").render(
        run=run,
        saved=bool(saving),
        prefix=saving.prefix if saving else "",
        query="" if saving else query_of(run),
        site=finding.web_url,
        blocks=[*(blocks if run.state == "retracted" else _laid_out(finding, blocks, now)), recipe],
        pictures=_pictures(finding, run, blobs, saving),
        builds=builds,
        logs=probes.saved_logs(builds, blobs, saving.share) if saving else {},
    )


def _is_script(block: Block) -> bool:
    """A page has it with the recipe."""
    return isinstance(block, Fold) and block.key == SCRIPT_FOLD


def _laid_out(finding: Finding, blocks: Sequence[Block], now: Now | None) -> list[object]:
    """The answer, the search, the evidence with its charts, and the folds."""
    answer = list(itertools.takewhile(lambda block: isinstance(block, Paragraph | Bullets | Code), blocks))
    rest = blocks[len(answer) :]
    evidence = [block for block in rest if not isinstance(block, Chart | Fold)]
    curves = [block for block in rest if isinstance(block, Chart)]
    deciding = [chart for chart in curves if chart.decides]
    charts: list[Chart | Spread] = [*deciding, *searches.spreads(finding), *curves[len(deciding) :]]
    shown, more = charts[:OPEN_CHARTS], charts[OPEN_CHARTS:]
    figures: list[object] = [Figures(shown)] if charts else []
    if others := ", ".join(dict.fromkeys(f"`{chart.metric}`" for chart in more)):
        later = Paragraph([f"More charts, of {others}, are drawn when the run ends."])
        figures.append(later if now else Figures(more, f"More charts: {others}"))
    folds = [block for block in rest if isinstance(block, Fold)]
    return [*answer, *searches.strips(finding, now), *evidence, *figures, *folds]


def _pictures(finding: Finding, run: Run, blobs: Blobs, saving: Saving | None) -> dict[str, str | None]:
    """The address of each that is still kept; None where a saved page has no room for it."""
    found: dict[str, str | None] = {}
    room = SAVED_PICTURE_BYTES * saving.share if saving else 0
    sides = finding.shown.observed if finding.shown else ()
    for blob, times in Counter(blob for side in sides for blob in side.pictures).items():
        if not saving and blobs.path(blob).exists():
            found[blob] = f"{run.id}/pictures/{blob}{query_of(run)}"
        elif saving and (content := blobs.get(blob)):
            room -= len(content) * times
            found[blob] = f"data:image/png;base64,{base64.b64encode(content).decode()}" if room >= 0 else None
    return found
