"""Talks to the model hub, in a process that can be ended. It sends no token, and loads nothing that it fetches.

Usage: hub_client.py describe NAME REVISION, or hub_client.py fetch NAME COMMIT FOLDER MAX_BYTES FILE...
"""

import json
import sys
from typing import Any

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError

REFUSALS = (400, 401, 403, 404)
CLOSED = "it is gated, private or unknown"


def describe(name: str, revision: str) -> dict[str, Any]:
    info = hub.model_info(name, revision=revision, token=False, timeout=30)
    if info.gated or info.private:
        return {"problem": CLOSED}
    return {"commit": info.sha, "files": [file.rfilename for file in info.siblings or ()]}


def fetch(name: str, commit: str, folder: str, limit: str, *files: str) -> dict[str, Any]:
    addresses = [hub.hf_hub_url(name, file, revision=commit) for file in files]
    size = sum(hub.get_hf_file_metadata(address, token=False, timeout=30).size or 0 for address in addresses)
    if size <= int(limit):
        for file in files:
            hub.hf_hub_download(name, file, revision=commit, local_dir=folder, token=False, etag_timeout=30)
    return {"size": size}


if __name__ == "__main__":
    try:
        answer = describe(*sys.argv[2:]) if sys.argv[1] == "describe" else fetch(*sys.argv[2:])
    except HfHubHTTPError as error:
        if error.response.status_code not in REFUSALS:
            raise
        answer = {"problem": CLOSED}
    print(json.dumps(answer))
