"""What a report is made of. Every string in it is plain text, in which `backticks` mark code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runners.contract import Curve

# Escape sequences, other control characters, and the marks that reorder text.
UNPRINTABLE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


@dataclass(frozen=True)
class Strong:
    text: str


@dataclass(frozen=True)
class Link:
    """The address must come from the operator or from GitHub, never from a script or a comment."""

    text: str
    url: str


Span = str | Strong | Link
Cell = Sequence[Span]


@dataclass(frozen=True)
class Paragraph:
    spans: Cell


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Code:
    text: str
    language: str = "text"


@dataclass(frozen=True)
class Chart:
    metric: str
    series: Sequence[tuple[str, Curve]]

    @property
    def steps(self) -> tuple[float, float]:
        return _extent([step for _, curve in self.series for step, _ in curve])

    @property
    def bounds(self) -> tuple[float, float]:
        return _extent([value for _, curve in self.series for _, value in curve])


def _extent(values: Sequence[float]) -> tuple[float, float]:
    low, high = min(values), max(values)
    return low, high if high > low else low + max(1, abs(low))


@dataclass(frozen=True)
class Pictures:
    """Only the run's page can show them."""

    blobs: Sequence[tuple[str, str]]  # each with its build

    @property
    def caption(self) -> str:
        return f"The run's page and bundle have the pictures from {' and '.join(dict(self.blobs))}."


@dataclass(frozen=True)
class Fold:
    title: str
    blocks: Sequence["Block"]
    brief: bool = False  # short and telling enough for a terminal to show unasked


Block = Paragraph | Bullets | Table | Code | Chart | Pictures | Fold


def printable(text: str) -> str:
    return UNPRINTABLE.sub("", text)


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """One line's text, each piece with whether it is code. Addresses count as code, so that none becomes a link."""
    line = re.sub(r"\s", " ", printable(text))
    for number, piece in enumerate(re.split(r"(`[^`]+`|\b(?:\w+://|www\.)[^\s`]*[\w/])", line)):
        if piece:
            yield (piece.strip("`"), True) if number % 2 else (piece, False)
