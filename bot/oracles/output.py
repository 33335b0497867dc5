"""Compares outputs line by line, leaving out what differs between any two runs."""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence

from bot.model.lookups import Printed
from runners.contract import Result

MAX_LINES = 20_000
NEVER_A_CHANGE = re.compile(
    r"\b0x[0-9a-fA-F]{4,}\b"  # addresses
    r"|\d[\d.,e+-]{0,30}\s?(?:ns|[µμu]s|ms|s|secs?|seconds?|min|it/s|s/it)\b"  # timings
    r"|\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[.,]\d+"  # a log line's time
    r"|<env>/\S+|/tmp/\S+"
)
WARNING = re.compile(r"Warning\b:|^\W*(?:WARNING|WARN|W\d{4})\b|^\s+warnings?\.warn\(")
NUMBER = re.compile(r"\s{0,40}[-+]?\d[\d.]*(?:e[-+]?\d+)?\s*")


def numbered(outputs: Mapping[int, Sequence[Sequence[str]]]) -> dict[int, list[float]]:
    """For each build and run, a number that stands for its condensed output. All are 0 where even the length varies."""
    stable = StableOutput(outputs.values())
    texts = {at: [stable.of(lines) for lines in repeats] for at, repeats in outputs.items()}
    steady = all(len(set(repeats)) <= 1 for repeats in texts.values())
    numbers: dict[str, float] = {}
    return {at: [numbers.setdefault(text, len(numbers)) if steady else 0 for text in texts[at]] for at in texts}


def whole(result: Result) -> Printed:
    return Printed(blob=str(result.whole_stdout), versions=versions_in(result))


def versions_in(result: Result) -> tuple[str, ...]:
    return tuple(sorted(filter(None, {result.python, *(package.version for package in result.packages)})))


def condensed(text: str, versions: Sequence[str]) -> tuple[str, ...]:
    """Lines past the limit count as one."""
    lines = _visible_lines(text, versions)
    lines[MAX_LINES:] = ["\n".join(lines[MAX_LINES:])] if lines[MAX_LINES:] else []
    return tuple(map(checksums, lines))


def checksums(line: str) -> str:
    """One of its words without its numbers, and one of all of it."""
    return f"{zlib.crc32(NUMBER.sub('#', line).encode()):x} {zlib.crc32(line.encode()):x}"


def without_versions(text: str, versions: Iterable[str]) -> str:
    for version in sorted(versions, key=len, reverse=True):
        # A version of two parts also reads as a number, so it counts only where it stands alone or is announced.
        lead = r"(?<![\d.])" if version.count(".") > 1 else r"(?:^|(?<=[a-z] )|(?<=ersion: ))"
        text = re.sub(rf"{lead}{re.escape(version)}(?:\+[\w.]+)?(?![\d.])", "<version>", text, flags=re.MULTILINE)
    return text


def _visible_lines(text: str, versions: Sequence[str]) -> list[str]:
    """Without warnings, addresses, timings, and the versions that a script prints of its packages."""
    lines = without_versions(text, versions).strip().splitlines()
    return [NEVER_A_CHANGE.sub("…", line).rstrip() for line in lines if not WARNING.search(line)]


class StableOutput:
    """Lines that differ between two runs of one build say nothing about builds."""

    def __init__(self, repeats_by_build: Iterable[Sequence[Sequence[str]]]) -> None:
        self.varying_shapes: set[str] = set()
        self.varying_lines: set[int] = set()
        for repeats in repeats_by_build:
            for number, lines in enumerate(zip(*repeats, strict=False)):
                shapes = {line.split()[0] for line in lines}
                if len(shapes) > 1:
                    self.varying_lines.add(number)
                elif len(set(lines)) > 1:
                    self.varying_shapes |= shapes

    def of(self, lines: Sequence[str]) -> str:
        return "\n".join(
            shape if (shape := line.split()[0]) in self.varying_shapes else line
            for number, line in enumerate(lines)
            if number not in self.varying_lines
        ).strip()
