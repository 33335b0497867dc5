"""Logs, tensors and private source, named by their hash."""

import hashlib
import re
from pathlib import Path

from runners.cache.trees import write_atomically

MAX_BLOB_BYTES = 256 * 1000**2


class Blobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def path(self, name: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{64}", name):
            raise ValueError(f"not a blob's name: {name!r}")
        return self.folder / name

    def put(self, content: bytes) -> str:
        name = hashlib.sha256(content).hexdigest()
        write_atomically(self.path(name), content)
        return name

    def get(self, name: str | None) -> bytes | None:
        """None once retention has removed it."""
        try:
            return self.path(name).read_bytes() if name else None
        except FileNotFoundError:
            return None
