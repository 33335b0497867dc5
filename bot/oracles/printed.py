"""Checks for a symptom that shows in what a script prints."""

from collections.abc import Iterator

from bot.shrink import checks
from runners.contract import Result

MAX_LINES = 3


def printed_checks(script: str, good: Result | None, bad: Result) -> Iterator[checks.Check]:
    """That it prints the good build's line, where the two differ. With no good build, no line is known to be wrong."""
    pairs = zip(good.stdout.splitlines() if good else (), bad.stdout.splitlines(), strict=False)
    for line in [right for right, wrong in pairs if right != wrong][::-1][:MAX_LINES]:
        yield from checks.printing(script, line)
