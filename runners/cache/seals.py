"""Notices a cached file that was deleted or cut short. Sizes are compared, since hashing torch takes seconds."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from runners.cache.trees import size_on_disk, walk, write_atomically


class Seals:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def put(self, tree: Path) -> int:
        """Returns its size on disk. Bytecode that is the tree's own is left out: a Python may yet rewrite it."""
        found = dict(walk(tree))
        files = {
            path: status for path, status in found.items() if status and (path[-4:] != ".pyc" or status.st_nlink > 1)
        }
        self._write(tree, {path: status.st_size for path, status in files.items()})
        return size_on_disk([None, *found.values()], linked=False)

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
        write_atomically(self.folder / tree.name, json.dumps(sizes).encode())
