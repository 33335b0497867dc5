"""What a sweep works through, and a folder's reports as that."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bot.model.task import Task
from bot.reading.notebook import MAX_NOTEBOOK_CHARS
from bot.recipe.errors import BadInput
from bot.store.text import well_formed

SUFFIXES = (".md", ".markdown", ".txt", ".py", ".ipynb", ".yaml", ".yml")


@dataclass(frozen=True)
class Item:
    source: str | int  # the file's name, or the number
    stamp: str  # changes whenever the report may have
    read: Callable[[], Task]
    title: str = ""
    url: str | None = None


def files_in(folder: Path, read: Callable[[Path], Task], limit: int | None) -> list[Item]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise BadInput(f"`{folder}` cannot be read: {error.strerror}.") from None
    paths = [path for path in paths if path.suffix.lower() in SUFFIXES and not path.is_dir()]
    paths = [path for path in paths if not path.name.lower().startswith((".", "readme."))]
    if not paths:
        raise BadInput(f"`{folder}` holds no report, script, notebook or recipe.")
    return [Item(well_formed(path.name), _content_hash(path), partial(read, path)) for path in paths[:limit]]


def _content_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.sha256(file.read(4 * MAX_NOTEBOOK_CHARS + 1)).hexdigest()
    except OSError as error:  # reading it as a report will say why
        return str(error.errno)
