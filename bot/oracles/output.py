"""A script that only prints: its output changes."""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bot.model.lookups import Lookup, Printed
from bot.model.target import Candidate
from bot.oracles.metric import MetricOracle
from bot.oracles.oracle import Oracle, numbered
from bot.oracles.printed import printed_checks
from bot.shrink.checks import Check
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


class OutputOracle(Oracle):
    scale = "identity"
    first_runs = 2  # to learn what varies by itself

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        results = base.results(ran)
        measures = MetricOracle.seen(base, ran) or any(result.tensors for result in results)
        prints = not base.recipe.checks_itself and any(result.stdout for result in results)
        return [cls(base.evidence, base)] if prints and not measures else []

    def values(self, tried: Mapping[int, Candidate]) -> dict[int, list[float]]:
        """A number for each distinct output."""
        outputs = {
            position: [lines for result in self.usable(candidate.target) if (lines := self._lines(result)) is not None]
            for position, candidate in sorted(tried.items())
        }
        stable = StableOutput(outputs.values())
        texts = {position: [stable.of(lines) for lines in repeats] for position, repeats in outputs.items()}
        if any(len(set(repeats)) > 1 for repeats in texts.values()):  # even its length varies
            return {position: [0.0] * len(repeats) for position, repeats in texts.items()}
        return numbered(texts)

    def shown(self, result: Result) -> str:
        return result.stdout

    def checks(self, script: str, good: Candidate | None, bad: Candidate) -> list[Check]:
        return list(printed_checks(script, self.usable(good.target)[0] if good else None, self.usable(bad.target)[0]))

    def lookups(self, candidate: Candidate) -> list[Lookup[Any]]:
        return [_whole(result) for result in self.usable(candidate.target) if self._lines(result) is None]

    def _lines(self, result: Result) -> Sequence[str] | None:
        if not result.whole_stdout:
            return condensed(result.stdout, _versions(result))
        answer = self.evidence.answer(_whole(result))
        return answer.lines if answer else None


def _whole(result: Result) -> Printed:
    return Printed(blob=str(result.whole_stdout), versions=_versions(result))


def _versions(result: Result) -> tuple[str, ...]:
    return tuple(sorted(filter(None, {result.python, *(package.version for package in result.packages)})))


def condensed(text: str, versions: Sequence[str]) -> tuple[str, ...]:
    """For each line, a checksum of its words and one of all of it. Lines past the limit count as one."""
    lines = _visible_lines(text, versions)
    lines[MAX_LINES:] = ["\n".join(lines[MAX_LINES:])] if lines[MAX_LINES:] else []
    return tuple(f"{zlib.crc32(NUMBER.sub('#', line).encode()):x} {zlib.crc32(line.encode()):x}" for line in lines)


def _visible_lines(text: str, versions: Sequence[str]) -> list[str]:
    """Without warnings, addresses, timings, and the versions that a script prints of its packages."""
    for version in sorted(versions, key=len, reverse=True):
        # A version of two parts also reads as a number, so it counts only where it stands alone or is announced.
        lead = r"(?<![\d.])" if version.count(".") > 1 else r"(?:^|(?<=[a-z] )|(?<=ersion: ))"
        text = re.sub(rf"{lead}{re.escape(version)}(?:\+[\w.]+)?(?![\d.])", "<version>", text, flags=re.MULTILINE)
    return [NEVER_A_CHANGE.sub("…", line).rstrip() for line in text.strip().splitlines() if not WARNING.search(line)]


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
