"""Everything that a runner keeps between probes, under one disk budget."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path

from runners.activity import Activity
from runners.cache.locks import lock, try_lock
from runners.cache.seals import Seals
from runners.cache.trees import remove_tree, size_on_disk, tree_size

DISK_RESERVE = 2 * 1000**3  # evict, whatever the budget, rather than leave the disk with less

_installing = ContextVar("installing", default=False)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


class Cache:
    """Entries are folders. Each has a stamp, which holds its size and whose time is its last use.

    Environments hard-link their files from uv's cache, so a wheel's bytes are counted there, once, and go
    when the last environment that links them does.
    """

    def __init__(self, home: Path, budget: int) -> None:
        self.root = home / "cache"
        self.budget = budget
        self.uv = self.root / "uv"
        self._entries = self.root / "entries"
        self._stamps = self.root / "stamps"
        self.seals = Seals(self.root / "seals")
        self._wheel_sizes = self.root / "wheel-sizes"
        for folder in (self.uv, self._entries, self._stamps, self._wheel_sizes):
            folder.mkdir(parents=True, exist_ok=True)

    def has(self, name: str) -> bool:
        return (self._stamps / name).exists() and (self._entries / name).exists()

    @contextmanager
    def use(
        self, name: str, create: Callable[[Path], None], activity: Activity, *, changes: bool = False
    ) -> Iterator[Path]:
        """The entry's folder, created if need be and safe from eviction until the block ends.

        Unless it `changes` with use, it is checked for damage first, and made again if it has any.
        """
        # Another may be building it for hours. Within an install, stepping aside would hold uv's lock against others.
        waiting = None if _installing.get() else lambda: activity.step_aside(nullcontext())
        while True:
            folder = self._entries / name
            with lock(self._lock(name), activity, shared=True):
                fresh = False
                if not self.has(name):
                    with lock(self._lock(f"{name}.create"), activity, meanwhile=waiting):
                        if fresh := not self.has(name):
                            self._create(folder, create, sealed=not changes)
                if fresh or not self.seals.is_broken(folder):
                    (self._stamps / name).touch()
                    yield folder
                    return
            self._evict(name)
            if self.has(name):  # in use, and its files must not go from under a running probe
                name += "+"

    def wheels_of(self, distributions: Iterable[tuple[str, str]]) -> list[Path]:
        """uv's unpacked wheels of these names and versions."""
        stems = {_stem(f"{name}-{version}") for name, version in distributions}
        return [each.parent for each in self.uv.glob("archive-v*/*/*.dist-info") if _stem(each.stem) in stems]

    def extend_wheel(self, wheel: Path, files: Iterable[Path]) -> None:
        self.seals.add(wheel, files)
        (self._wheel_sizes / wheel.name).unlink(missing_ok=True)

    @contextmanager
    def linking(self, distributions: Iterable[tuple[str, str]]) -> Iterator[bool]:
        """Around an install of these names and versions. Tells whether uv may well have them all.

        A file that is cut short is so in uv's cache too.
        """
        distributions = list(distributions)
        had = self.wheels_of(distributions)
        # With none damaged this still finishes an eviction that was interrupted.
        self._drop_wheels([wheel for wheel in had if self.seals.is_broken(wheel)])
        yield len(had) >= len(distributions)
        for wheel in self.wheels_of(distributions):
            if not self.seals.has(wheel):
                self.seals.put(wheel)

    @contextmanager
    def installing(self, activity: Activity) -> Iterator[None]:
        """Keeps wheels that are downloaded, and not yet linked, from being taken for unused."""
        with lock(self._lock("uv"), activity, shared=True):
            outer = _installing.set(True)
            try:
                yield
            finally:
                _installing.reset(outer)

    def measure(self, folder: Path, *, linked: bool = False) -> None:
        """Records the size of an entry that has grown. `linked` is for one whose files other entries link to."""
        (self._stamps / folder.name).write_text(str(tree_size(folder, linked=linked)))

    def extend(self, folder: Path, files: Sequence[Path], *, linked: bool = False) -> None:
        """Seals and counts files that an entry has gained, without a walk through all the others."""
        if files:
            self.seals.add(folder, files)
            stamp = self._stamps / folder.name
            stamp.write_text(str(int(stamp.read_text() or 0) + size_on_disk(map(os.lstat, files), linked=linked)))

    def size(self) -> int:
        total = 0
        for stamp in self._stamps.iterdir():
            with suppress(FileNotFoundError, ValueError):
                total += int(stamp.read_text())
        return total + sum(map(self._wheel_size, self.uv.glob("archive-v*/*")))

    def _wheel_size(self, wheel: Path) -> int:
        """Kept on disk, or each new process would walk every wheel in the cache."""
        noted = self._wheel_sizes / wheel.name
        with suppress(FileNotFoundError, ValueError):
            return int(noted.read_text())
        size = tree_size(wheel)
        with suppress(OSError):  # a full disk is when the size is needed most
            noted.write_text(str(size))
        return size

    def names(self) -> list[str]:
        """Least recently used first."""
        used = {}
        for stamp in self._stamps.iterdir():
            with suppress(FileNotFoundError):
                used[stamp.name] = stamp.stat().st_mtime
        return sorted(used, key=used.__getitem__)

    def trim(self, *, room: int = 0, budget: int | None = None) -> None:
        """Evicts until `room` more bytes fit, or until all that is left is in use."""
        limit = self.budget if budget is None else budget

        def fits() -> bool:
            return self.size() + room <= limit and shutil.disk_usage(self.root).free >= room + DISK_RESERVE

        if _installing.get() or fits():  # an install within another would wait for itself
            return
        # Wheels can only go while nothing installs; evicting environments without them would free nothing.
        with lock(self._lock("uv")):
            unfinished = [entry.name for entry in self._entries.iterdir() if not self.has(entry.name)]
            for name in ["", *unfinished, *self.names()]:
                if name:
                    self._evict(name)
                self._drop_unlinked_wheels()
                if fits():
                    return
            if not self.names():
                for leftover in self.uv.iterdir():
                    if leftover.is_dir():
                        remove_tree(leftover)

    def _lock(self, name: str) -> Path:
        return self.root / "locks" / name

    def _create(self, folder: Path, create: Callable[[Path], None], *, sealed: bool) -> None:
        remove_tree(folder)
        folder.mkdir()
        try:
            create(folder)
            if sealed:  # the walk that seals it measures it too
                (self._stamps / folder.name).write_text(str(self.seals.put(folder)))
            else:
                self.measure(folder)
        except BaseException:
            remove_tree(folder)
            raise

    def _evict(self, name: str) -> None:
        with try_lock(self._lock(name)) as unused:
            if unused:
                (self._stamps / name).unlink(missing_ok=True)
                self.seals.drop(self._entries / name)
                remove_tree(self._entries / name)

    def _drop_unlinked_wheels(self) -> None:
        self._drop_wheels(
            wheel
            for wheel in self.uv.glob("archive-v*/*")
            if all(metadata.stat().st_nlink == 1 for metadata in wheel.glob("*.dist-info/METADATA"))
        )
        for interrupted in self.uv.glob(".tmp*"):
            remove_tree(interrupted)

    def _drop_wheels(self, wheels: Iterable[Path]) -> None:
        for wheel in wheels:
            with suppress(FileNotFoundError):  # renamed, so that no half of a wheel is ever left to install
                remove_tree(wheel.rename(self.uv / f".tmp{wheel.name}"))
            self.seals.drop(wheel)
            (self._wheel_sizes / wheel.name).unlink(missing_ok=True)
        # uv trusts its pointers, and fails on one whose wheel has gone.
        for pointer in self.uv.glob("wheels-v*/url/*/*/*"):
            if pointer.is_symlink() and not pointer.exists():
                remove_tree(pointer.parent.parent)


def _stem(text: str) -> str:
    return re.sub(r"[-_.]+", "_", text).lower()
