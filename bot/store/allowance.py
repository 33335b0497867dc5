"""So many of something in so many seconds. The times are stored, so that a restart does not start the count again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from bot.store.database import Database


@dataclass(frozen=True)
class Allowance:
    database: Database
    name: str
    most_by_seconds: Mapping[int, int]

    def take(self, now: float) -> bool:
        """Whether there was room for one more."""
        with self.database.transaction():
            times = [each for each in self._times() if each > now - max(self.most_by_seconds)]
            for seconds, most in self.most_by_seconds.items():
                if sum(each > now - seconds for each in times) >= most:
                    return False
            self._keep([*times, now])
        return True

    def give_back(self, taken: float) -> None:
        with self.database.transaction():
            self._keep([each for each in self._times() if each != taken])

    def _times(self) -> list[float]:
        return list(json.loads(self.database.mark(self.name) or "[]"))

    def _keep(self, times: list[float]) -> None:
        self.database.set_mark(self.name, json.dumps(times).encode())
