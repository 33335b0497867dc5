"""What in a script's printed output counts as a change."""

import re
from collections.abc import Iterable, Sequence

from runners.contract import Result

NEVER_A_CHANGE = re.compile(
    r"\b0x[0-9a-fA-F]{4,}\b"  # addresses
    r"|\d[\d.,e+-]*\s?(?:ns|[µμu]s|ms|s|secs?|seconds?|min|it/s|s/it)\b"  # timings
    r"|\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[.,]\d+"  # a log line's time
    r"|<env>/\S+|/tmp/\S+"
)
WARNING = re.compile(r"\w*Warning\b:|^\W*(?:WARNING|WARN|W\d{4})\b|^\s+warnings?\.warn\(")
NUMBER = re.compile(r"\s*[-+]?\d[\d.]*(?:e[-+]?\d+)?\s*")


def visible_lines(result: Result) -> list[str]:
    """Without warnings, addresses, timings, and the versions that a script prints of its packages."""
    versions = sorted(filter(None, {result.python, *(package.version for package in result.packages)}), key=len)
    text = result.stdout
    for version in reversed(versions):
        # A version of two parts also reads as a number, so it counts only where it stands alone or is announced.
        lead = r"(?<![\d.])" if version.count(".") > 1 else r"(?:^|(?<=[a-z] )|(?<=ersion: ))"
        text = re.sub(rf"{lead}{re.escape(version)}(?:\+[\w.]+)?(?![\d.])", "<version>", text, flags=re.MULTILINE)
    return [NEVER_A_CHANGE.sub("…", line).rstrip() for line in text.splitlines() if not WARNING.search(line)]


class StableOutput:
    """Lines that differ between two runs of one build say nothing about builds."""

    def __init__(self, repeats_by_build: Iterable[Sequence[Result]]) -> None:
        self.varying_shapes: set[str] = set()
        self.varying_lines: set[int] = set()
        for repeats in repeats_by_build:
            for number, lines in enumerate(zip(*map(visible_lines, repeats), strict=False)):
                shapes = {NUMBER.sub("#", line) for line in lines}
                if len(shapes) > 1:
                    self.varying_lines.add(number)
                elif len(set(lines)) > 1:
                    self.varying_shapes |= shapes

    def of(self, result: Result) -> str:
        return "\n".join(
            shape if (shape := NUMBER.sub("#", line)) in self.varying_shapes else line
            for number, line in enumerate(visible_lines(result))
            if number not in self.varying_lines
        ).strip()
