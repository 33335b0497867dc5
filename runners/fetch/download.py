"""Fetches one file, outside the sandbox."""

import hashlib
from pathlib import Path

from runners.activity import Activity
from runners.errors import Unavailable


def download(url: str, sha256: str | None, target: Path, what: str, limit: int, activity: Activity) -> None:
    from runners.fetch import web  # requests is slow to import, and most probes download nothing

    checksum = hashlib.sha256()
    with target.open("wb") as file:

        def write(chunk: bytes) -> None:
            checksum.update(chunk)
            file.write(chunk)
            activity.report(f"fetching {what}, {file.tell() // 1000**2} MB")

        try:
            response, _ = web.fetch(url, limit, write=write, activity=activity)
            response.raise_for_status()
        except web.TooLarge:
            raise Unavailable(f"{what} is larger than the cache's budget") from None
        except web.Failed as error:
            raise Unavailable(f"{what} cannot be fetched", log=str(error), transient=True) from error
    if sha256 and checksum.hexdigest() != sha256:
        raise Unavailable(f"{what} has sha256 {checksum.hexdigest()}, not the declared one")
