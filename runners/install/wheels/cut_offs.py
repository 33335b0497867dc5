"""How much later than its build a dependency may be, where it had no usable wheel on the build's day."""

import math
from collections.abc import Callable, Set
from datetime import datetime, timedelta

WEEK = 7
STEPS = (WEEK, 400, 800, 1600, math.inf)  # days; a package moves by one at most, so that it stays close to the build


class CutOffs:
    def __init__(self, as_of: str, first_wheel: Callable[[str], datetime | None]) -> None:
        """`first_wheel` tells when a package first had one for this Python."""
        self.as_of = datetime.fromisoformat(as_of)
        self.first_wheel = first_wheel
        self.days: dict[str, float] = {}

    def by_package(self) -> dict[str, str]:
        """Those that are over a week late come from one day: an old pandas cannot load a NumPy of years later."""
        return {name: self._date(self._granted(name)) for name in self.days}

    def relax(self, blocked: Set[str], undated: Set[str]) -> bool:
        """False if they all have any date already. `undated` have files that the index gives no date for."""
        if not (blocked := {name for name in blocked if self._granted(name) < math.inf}):
            return False
        # Only those that have had least: uv also names a package that merely needs a blocked one.
        least = min(map(self._granted, blocked))
        chosen = sorted(name for name in blocked - undated if self._granted(name) == least)
        step = next(days for days in STEPS if days > least)
        if least < self._late_day() or not least:
            self.days |= dict.fromkeys(chosen, self._late_day() or step)
        else:
            waits = {name: days for name in chosen if (days := self._days_to_first_wheel(name)) > least}
            exact = {name: days if days == math.inf else min(days + WEEK, step) for name, days in waits.items()}
            self.days |= exact or dict.fromkeys(chosen, step)
        self.days |= dict.fromkeys(blocked & undated, math.inf)
        return True

    def _days_to_first_wheel(self, name: str) -> float:
        first = self.first_wheel(name)
        return (first.timestamp() - self.as_of.timestamp()) / 86400 if first else math.inf

    def _late_day(self) -> float:
        return max((days for days in self.days.values() if WEEK < days < math.inf), default=0)

    def _granted(self, name: str) -> float:
        days = self.days.get(name, 0)
        return self._late_day() if WEEK < days < math.inf else days

    def _date(self, days: float) -> str:
        return "false" if days == math.inf else (self.as_of + timedelta(days)).strftime("%Y-%m-%dT%H:%M:%SZ")
