"""Which builds a runner has lost to eviction, so that the coordinator can order work by what is left."""

import threading
from collections import defaultdict

from runners.cache.entries import Cache


class Holdings:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._entries: dict[str, set[str]] = defaultdict(set)
        self._lock = threading.Lock()

    def add(self, build: str, entry: str) -> None:
        with self._lock:
            self._entries[build].add(entry)

    def take_evicted(self) -> tuple[str, ...]:
        with self._lock:
            gone = tuple(build for build, entries in self._entries.items() if not any(map(self.cache.has, entries)))
            for build in gone:
                del self._entries[build]
        return gone
