"""Fetches one file, outside the sandbox."""

import hashlib
from pathlib import Path

from runners.activity import Activity
from runners.errors import Unavailable


def download(url: str, sha256: str | None, target: Path, what: str, limit: int, activity: Activity) -> None:
    import requests  # most probes never need it

    checksum = hashlib.sha256()
    try:
        with requests.get(url, stream=True, timeout=60) as response, target.open("wb") as file:
            response.raise_for_status()
            for chunk in response.iter_content(1 << 16):
                activity.check()
                checksum.update(chunk)
                file.write(chunk)
                activity.report(f"fetching {what}, {file.tell() // 1000**2} MB")
                if file.tell() > limit:
                    raise Unavailable(f"{what} is larger than the cache's budget")
    except requests.RequestException as error:
        raise Unavailable(f"{what} cannot be fetched", log=str(error), transient=True) from error
    if sha256 and checksum.hexdigest() != sha256:
        raise Unavailable(f"{what} has sha256 {checksum.hexdigest()}, not the declared one")
