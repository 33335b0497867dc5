"""How a wheel relates to the tree that it was made from."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from runners.contract import Model
from runners.fetch.git import TrackedFile

SOURCE_FOLDERS = ("", "src/", "lib/", "python/")
COMPILED = re.compile(r"\.(c|cc|cpp|cu|pyx|rs|go|f|f90)$")
NOT_BUILT = re.compile(r"(^|/)(tests?|docs?|examples?|benchmarks?)/")
CODE = re.compile(r"\.(py|pyc|so|pth)$")
VERSION_FILE = re.compile(r"version[^/]*$")
UNSAFE = re.compile(r"(^|/)(\.{0,2}|__pycache__)(/|$)")


class Layout(Model):
    """Paths are as they are below site-packages."""

    tops: tuple[str, ...]  # the packages and modules
    copied: dict[str, str]  # the files that the wheel has as the tree does, with their blobs
    generated: tuple[str, ...]
    left_out: frozenset[str]
    compiled: bool = False  # links and submodules then belong to the binaries

    def files_in(self, tree: Mapping[str, TrackedFile]) -> dict[str, TrackedFile] | None:
        """What a wheel of another commit would copy. None where that cannot be told."""
        files = _below(tree, self.tops)
        if files and self.compiled:
            files = {path: file for path, file in files.items() if file.is_plain}
        if files is None or not all(file.is_plain and not UNSAFE.search(path) for path, file in files.items()):
            return None
        return {path: file for path, file in files.items() if path not in self.left_out and path not in self.generated}


def may_be_pure(tree: Mapping[str, TrackedFile]) -> bool:
    return not any(COMPILED.search(path) and not NOT_BUILT.search(path) for path in tree)


def layout_of(site: Path, shipped: list[str], tree: Mapping[str, TrackedFile]) -> Layout | None:
    """None unless the wheel's code is the tree's, byte for byte, but for the file that holds its version."""
    shipped = shipped_files(site, shipped)
    tops = tuple(sorted({path.partition("/")[0] for path in shipped}))
    if not tops or (files := _below(tree, tops)) is None:
        return None
    copied = {path: files[path].blob for path in shipped if path in files and _holds(site / path, files[path].blob)}
    generated = tuple(path for path in shipped if path not in copied)
    if any((path in files or CODE.search(path)) and not VERSION_FILE.search(path) for path in generated):
        return None
    return Layout(tops=tops, copied=copied, generated=generated, left_out=frozenset(files.keys() - shipped))


def compiled_layout_of(site: Path, shipped: list[str], tree: Mapping[str, TrackedFile]) -> Layout | None:
    """All that the tree lacks was made by the build, and stays. So does the file that holds the version."""
    shipped = shipped_files(site, shipped)
    tops = tuple(top for top in sorted({path.partition("/")[0] for path in shipped}) if _below(tree, (top,)))
    if not (files := _below(tree, tops)):
        return None
    shipped = [path for path in shipped if path.partition("/")[0] in tops]
    tracked = {path: files[path] for path in shipped if path in files and files[path].is_plain}
    copied = {path: file.blob for path, file in tracked.items() if _holds(site / path, file.blob)}
    rewritten = {path for path in tracked.keys() - copied.keys() if VERSION_FILE.search(path)}
    generated = tuple(path for path in shipped if path not in tracked or path in rewritten)
    return Layout(
        tops=tops, copied=copied, generated=generated, left_out=frozenset(files.keys() - shipped), compiled=True
    )


def shipped_files(site: Path, recorded: list[str]) -> list[str]:
    """Those of a distribution's files that belong to its packages."""
    paths = (path for path in recorded if not UNSAFE.search(path) and ".dist-info/" not in path)
    return [path for path in paths if os.path.isfile(f"{site}/{path}")]


def _below(tree: Mapping[str, TrackedFile], tops: tuple[str, ...]) -> dict[str, TrackedFile] | None:
    files: dict[str, TrackedFile] = {}
    for top in tops:
        folders = (each for each in SOURCE_FOLDERS if {f"{each}{top}", f"{each}{top}/__init__.py"} & tree.keys())
        if (folder := next(folders, None)) is None:
            return None
        own = f"{folder}{top}/"
        files |= {path.removeprefix(folder): file for path, file in tree.items() if f"{path}/".startswith(own)}
    return files


def _holds(file: Path, blob: str) -> bool:
    content = file.read_bytes()
    return (
        hashlib.new("sha1" if len(blob) == 40 else "sha256", b"blob %d\0%b" % (len(content), content)).hexdigest()
        == blob
    )
