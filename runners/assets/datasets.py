"""Data sets and weights: fetched once, outside the sandbox, and mounted read-only."""

import hashlib
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from runners.activity import Activity
from runners.cache.entries import Cache
from runners.contract import Dataset
from runners.errors import Unavailable


def provide(name: str, dataset: Dataset, cache: Cache, activity: Activity, held: ExitStack) -> Path:
    """The folder to mount. A download is the only file in it, under the name that its address ends in."""
    if dataset.folder:
        if not Path(dataset.folder).is_dir():
            raise Unavailable(f"the data set `{name}` is not on this runner")
        return Path(dataset.folder)

    def download(folder: Path) -> None:
        import requests  # most probes never need it

        url = str(dataset.url)
        checksum = hashlib.sha256()
        target = folder / (Path(urlsplit(url).path).name or "data")
        try:
            with requests.get(url, stream=True, timeout=60) as response, target.open("wb") as file:
                response.raise_for_status()
                for chunk in response.iter_content(1 << 20):
                    activity.check()
                    checksum.update(chunk)
                    file.write(chunk)
                    activity.report(f"fetching {name}, {file.tell() // 1000**2} MB")
                    if file.tell() > cache.budget:
                        raise Unavailable(f"the data set `{name}` is larger than the cache's budget")
        except requests.RequestException as error:
            raise Unavailable(f"the data set `{name}` cannot be fetched", log=str(error), transient=True) from error
        if checksum.hexdigest() != dataset.sha256:
            raise Unavailable(f"the data set `{name}` has sha256 {checksum.hexdigest()}, not the declared one")

    return held.enter_context(cache.use(f"data-{dataset.sha256}", download, activity))
