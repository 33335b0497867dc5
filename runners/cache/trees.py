"""Measures and removes folders, however a script has shaped them, and writes files that others may be reading."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

MAX_DEPTH = 100


class TooDeep(OSError):
    def __init__(self) -> None:
        super().__init__(0, f"nested folders more than {MAX_DEPTH} deep")


def walk(root: Path | str, parent: int | None = None, prefix: str = "") -> Iterator[tuple[str, os.stat_result | None]]:
    """Each path below `root`, with None for a folder. By descriptors, since a path may be too long to open."""
    if prefix.count("/") > MAX_DEPTH:
        raise TooDeep
    try:
        folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    except OSError:  # it has just gone
        return
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    yield prefix + entry.name, None
                    yield from walk(entry.name, folder, f"{prefix}{entry.name}/")
                else:
                    with suppress(OSError):
                        yield prefix + entry.name, entry.stat(follow_symlinks=False)
    finally:
        os.close(folder)


def tree_size(root: Path, *, linked: bool = True) -> int:
    return 4096 + size_on_disk((status for _, status in walk(root)), linked=linked)


def size_on_disk(statuses: Iterable[os.stat_result | None], *, linked: bool) -> int:
    """Without `linked`, files that also have a name elsewhere are left out."""
    counted = (status for status in statuses if not status or linked or status.st_nlink == 1)
    return sum(max(status.st_blocks * 512, 512) if status else 4096 for status in counted)


def remove_tree(root: Path) -> None:
    with suppress(RecursionError):
        shutil.rmtree(root, ignore_errors=True)
    if root.exists() and not root.is_symlink():  # too deep for Python, or a script has taken away our permissions
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, root.absolute()], capture_output=True, check=False)


def write_atomically(file: Path, content: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as partial:
        partial.write(content)
    Path(partial.name).replace(file)
