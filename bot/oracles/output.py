"""A script that only prints: its output changes."""

import re
from collections.abc import Iterable, Mapping, Sequence

from bot.model.target import Candidate
from bot.oracles.metric import MetricOracle
from bot.oracles.oracle import Oracle
from runners.contract import Result

NEVER_A_CHANGE = re.compile(
    r"\b0x[0-9a-fA-F]{4,}\b"  # addresses
    r"|\d[\d.,e+-]*\s?(?:ns|[µμu]s|ms|s|secs?|seconds?|min|it/s|s/it)\b"  # timings
    r"|\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[.,]\d+"  # a log line's time
    r"|<env>/\S+|/tmp/\S+"
)
WARNING = re.compile(r"\w*Warning\b:|^\W*(?:WARNING|WARN|W\d{4})\b|^\s+warnings?\.warn\(")
NUMBER = re.compile(r"\s*[-+]?\d[\d.]*(?:e[-+]?\d+)?\s*")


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
        results = {position: self.usable(candidate.target) for position, candidate in sorted(tried.items())}
        stable = StableOutput(results.values())
        texts = {position: [stable.of(result) for result in repeats] for position, repeats in results.items()}
        if any(len(set(repeats)) > 1 for repeats in texts.values()):  # even its length varies
            return {position: [0.0] * len(repeats) for position, repeats in texts.items()}
        numbers: dict[str, float] = {}
        return {
            position: [numbers.setdefault(text, float(len(numbers))) for text in repeats]
            for position, repeats in texts.items()
        }

    def shown(self, result: Result) -> str:
        return result.stdout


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
