"""Notices a cached file that was deleted or cut short. Sizes are compared, since hashing torch takes seconds."""

import json
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from runners.cache.trees import walk


class Seals:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def put(self, tree: Path) -> None:
        """Without bytecode, which a Python that runs outside the sandbox rewrites."""
        self._write(tree, {path: status.st_size for path, status in walk(tree) if status and path[-4:] != ".pyc"})

    def add(self, tree: Path, files: Iterable[Path]) -> None:
        if sizes := self._read(tree):
            self._write(tree, sizes | {str(file).removeprefix(f"{tree}/"): file.lstat().st_size for file in files})

    def has(self, tree: Path) -> bool:
        return (self.folder / tree.name).exists()

    def is_broken(self, tree: Path) -> bool:
        """False for a tree that was never sealed."""
        try:
            return any(os.lstat(f"{tree}/{path}").st_size != size for path, size in self._read(tree).items())
        except (OSError, ValueError):
            return True

    def drop(self, tree: Path) -> None:
        (self.folder / tree.name).unlink(missing_ok=True)

    def _read(self, tree: Path) -> dict[str, int]:
        return json.loads((self.folder / tree.name).read_bytes()) if self.has(tree) else {}

    def _write(self, tree: Path, sizes: dict[str, int]) -> None:
        with tempfile.NamedTemporaryFile("w", dir=self.folder, delete=False) as partial:
            partial.write(json.dumps(sizes))
        Path(partial.name).replace(self.folder / tree.name)
