"""What a report is made of. Every string in it is plain text, in which `backticks` mark code."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["pass", "fail", "plain", "running"]
Points = tuple[tuple[float, float], ...]  # (step, value)

LARGEST_PLOTTED = 1e30  # also leaves out NaN and inf
THINNED = "thinned: each stretch keeps its highest and lowest point"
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


@dataclass(frozen=True)
class Ref:
    """A build's name, which on the run's page leads to its logs."""

    text: str
    anchor: str
    strong: bool = False

    @property
    def unlinked(self) -> str | Strong:
        return Strong(self.text) if self.strong else self.text


@dataclass(frozen=True)
class Verbatim:
    """A value, in which each space and backtick counts."""

    text: str

    @property
    def visible(self) -> str:
        """What cannot be seen, or would pass for a space, is written as Python escapes it."""
        return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in self.text)


Span = str | Strong | Link | Ref | Verbatim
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
    whole: bool = False  # it is there to be copied, so a terminal neither cuts nor wraps it


@dataclass(frozen=True)
class Series:
    name: str  # its builds, with their outcomes
    tone: Tone
    curve: Points
    ending: str
    aside: bool = False  # one of many, and not at the boundary
    thinned: bool = False

    @property
    def points(self) -> Points:
        """Those that can be drawn."""
        return tuple(point for point in self.curve if all(abs(each) < LARGEST_PLOTTED for each in point))


@dataclass(frozen=True)
class Chart:
    metric: str
    series: tuple[Series, ...]  # the most telling first
    bounds: tuple[tuple[str, float], ...] = ()  # `min` or `max`, with its value
    decides: bool = False

    @property
    def points(self) -> Points:
        return tuple(point for each in self.series for point in each.points)

    @property
    def thinned(self) -> bool:
        return any(each.thinned for each in self.series)

    def leading(self, most: int) -> dict[Series, int]:
        """Up to `most` curves of each tone, with each one's place among those of its tone."""
        seen: Counter[Tone] = Counter()
        places = {}
        for each in (each for each in self.series if not each.aside):
            if seen[each.tone] < most:
                places[each] = seen[each.tone]
            seen[each.tone] += 1
        return places


def bound_text(side: str, value: float) -> str:
    return f"fails if it ends {'below' if side == 'min' else 'above'} {value:,.12g}"


def extent(values: Sequence[float]) -> tuple[float, float]:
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
    key: str = ""  # by which a page that updates itself knows it again


Block = Paragraph | Bullets | Table | Code | Chart | Pictures | Fold


def printable(text: str) -> str:
    return UNPRINTABLE.sub("", text)


def as_last_seen(text: str) -> str:
    """A progress bar redraws its line after a carriage return."""
    lines = (next(filter(None, map(printable, reversed(line.split("\r")))), "") for line in text.split("\n"))
    return "\n".join(lines).rstrip("\n")


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """One line's text, each piece with whether it is code. Addresses count as code, so that none becomes a link."""
    line = re.sub(r"\s", " ", printable(text))
    for number, piece in enumerate(re.split(r"(`[^`]+`|\b(?:\w+://|www\.)[^\s`]*[\w/])", line)):
        if piece:
            yield (piece.strip("`"), True) if number % 2 else (piece, False)
