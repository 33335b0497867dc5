"""Builds that nobody asked for by name, and that came to nothing, so that each report does not pay for them again."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from runners.cache.entries import Cache, digest
from runners.contract import Source
from runners.errors import Unavailable

REMEMBERED_SECONDS = 24 * 3600


class OverBudget(Unavailable):
    pass


@contextmanager
def unless_given_up(cache: Cache, source: Source, python: str | None) -> Iterator[None]:
    """A failure holds for its commit. An overrun holds for the repository, whose next commit is no quicker."""
    folder, how = cache.root / "given-up", (source.repo, source.build, source.budget, python)
    overran, failed = folder / digest(*how), folder / digest(*how, source.commit)
    for note in (overran, failed) if source.budget else ():
        if note.exists() and time.time() - note.stat().st_mtime < REMEMBERED_SECONDS:
            raise Unavailable(note.read_text())
    try:
        yield
    except Unavailable as error:
        if source.budget and not error.transient:
            folder.mkdir(exist_ok=True)
            (overran if isinstance(error, OverBudget) else failed).write_text(str(error))
        raise
