"""Data sets and weights: fetched once, outside the sandbox, and mounted read-only."""

from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from runners.activity import Activity
from runners.cache.entries import Cache
from runners.contract import Dataset
from runners.errors import Unavailable
from runners.fetch.download import download


def provide(name: str, dataset: Dataset, cache: Cache, activity: Activity, held: ExitStack) -> Path:
    """The folder to mount. A download is the only file in it, under the name that its address ends in."""
    if dataset.folder:
        if not Path(dataset.folder).is_dir():
            raise Unavailable(f"the data set `{name}` is not on this runner")
        return Path(dataset.folder)

    def fetch(folder: Path) -> None:
        target = folder / (Path(urlsplit(dataset.url or "").path).name or "data")
        download(str(dataset.url), str(dataset.sha256), target, f"the data set `{name}`", cache.budget, activity)

    return held.enter_context(cache.use(f"data-{dataset.sha256}", fetch, activity))
