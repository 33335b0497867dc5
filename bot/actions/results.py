"""Takes a finding from the run's artifact, which a script that escaped its sandbox could have written."""

import logging
import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path

from bot.bundle import Bundle
from bot.model.finding import Finding
from bot.model.task import Task
from bot.present import markdown
from bot.present.compose import compose
from bot.present.document import Link
from bot.present.titles import title

log = logging.getLogger(__name__)

MAX_FINDING_CHARS = 5 * 1000**2
_NAME = r"\w[\w.+!-]{0,99}"
PAGES = re.compile(rf"/(commit/[0-9a-f]{{7,64}}|pull/\d{{1,9}}|compare/{_NAME})", re.ASCII)
PLAIN_TITLE = re.compile(r"(?:[\w .,+!>-]|: )*", re.ASCII)


def finding_in(folder: Path, run_id: str, task: Task) -> Finding | None:
    """None where there is none, or where it would say more than a verdict."""
    path = folder / f"{run_id}.zip"
    if path.is_symlink() or not path.is_file():
        log.error("the run left no result", extra={"run_id": run_id})
        return None
    known = {"run_id": run_id, "mode": task.mode, "name": task.name, "package": task.recipe.package}
    try:
        finding = Bundle.read(path).finding.model_copy(update={**known, "web_url": task.web_url})
        _check(finding, task)
    except Exception as error:  # whatever a made-up file can make a reader or the wording raise
        log.error("its result is refused: %s", repr(error)[:300], extra={"run_id": run_id})
        return None
    return finding


def _check(finding: Finding, task: Task) -> None:
    if not finding.done or len(finding.model_dump_json()) > MAX_FINDING_CHARS:
        raise ValueError("it is unfinished, or too large")
    blocks, sites = compose(finding), [site for site in (task.web_url, task.profile.source) if site]
    for link in _links(blocks):
        if not any(link.url.startswith(site) and PAGES.fullmatch(link.url, len(site)) for site in sites):
            raise ValueError("it links to something other than the repository's commits and pull requests")
    # A watch may open an issue under this title, which no renderer escapes, and starts its next run from this build.
    if task.watching and not (
        PLAIN_TITLE.fullmatch(title(finding)) and re.fullmatch(_NAME, finding.verdict.newest or "0", re.ASCII)
    ):
        raise ValueError("it names something that is no build")
    markdown.render(blocks)


def _links(part: object) -> Iterator[Link]:
    if isinstance(part, Link):
        yield part
    elif is_dataclass(part):
        yield from _links([getattr(part, field.name) for field in fields(part)])
    elif isinstance(part, list | tuple):
        for each in part:
            yield from _links(each)
