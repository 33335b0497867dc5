"""Which builds a runner has, and which it has lost to eviction, so that searches and sweeps can use what is there."""

import threading
from collections import defaultdict
from contextlib import suppress

from runners.cache.entries import Cache, digest

TOLD = 64  # builds, the most recently used


class Holdings:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._entries: dict[str, set[str]] = defaultdict(set)
        self._lock = threading.Lock()
        self._folder = cache.root / "holdings"
        self._folder.mkdir(exist_ok=True)
        with suppress(OSError):  # another runner is tidying up too
            for note in sorted(self._folder.iterdir(), key=lambda note: note.stat().st_mtime)[::-1]:
                entry, _, build = note.read_text().partition(" ")
                if build and cache.has(entry) and len(self._entries) < TOLD:
                    self._entries[build].add(entry)
                else:
                    note.unlink()
        self.at_start = tuple(self._entries)[::-1]

    def add(self, build: str, entry: str) -> None:
        with self._lock:
            self._entries[build].add(entry)
        (self._folder / digest(build)).write_text(f"{entry} {build}")

    def take_evicted(self) -> tuple[str, ...]:
        with self._lock:
            gone = tuple(build for build, entries in self._entries.items() if not any(map(self.cache.has, entries)))
            for build in gone:
                del self._entries[build]
        return gone
