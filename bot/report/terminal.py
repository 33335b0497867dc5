"""Renders a report with Rich. Text is never read as markup, and loses its escape codes."""

from collections.abc import Iterator, Sequence

import rich.box
import rich.table
from rich.console import Group, RenderableType
from rich.text import Text

from bot.report.document import (
    Block,
    Bullets,
    Cell,
    Chart,
    Code,
    Fold,
    Link,
    Paragraph,
    Pictures,
    Strong,
    Table,
    pieces,
    printable,
)

BARS = "▁▂▃▄▅▆▇█"
COLOURS = {"✅": "green", "❌": "red", "❓": "yellow", "➖": "dim"}
SERIES_COLOURS = ("blue", "red", "green", "yellow")
CODE_LINES = 8


def render(blocks: Sequence[Block], *, unfold: bool = False) -> Group:
    parts = [part for block in blocks for part in _block(block, unfold)]
    return Group(*(each for part in parts for each in (part, Text())))


def line(spans: Cell) -> Text:
    text = Text()
    for span in spans:
        plain = span if isinstance(span, str) else span.text
        style = "bold" if isinstance(span, Strong) else COLOURS.get(plain[:1], "")
        for piece, is_code in pieces(plain):
            text.append(piece if text else piece.lstrip(), f"{style} cyan" if is_code else style)
        if isinstance(span, Link):
            text.append(f" <{printable(span.url)}>", "dim")
    return text


def _block(block: Block, unfold: bool) -> Iterator[RenderableType]:
    match block:
        case Paragraph(spans):
            yield line(spans)
        case Bullets(items):
            yield Text("\n").join(line([f"• {item}"]) for item in items)
        case Table(header, rows):
            table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for name in header:
                table.add_column(line([name]), overflow="fold")
            for row in rows:
                table.add_row(*map(line, row))
            yield table
        case Code(text):
            lines = printable(text).rstrip().split("\n")
            yield Text("\n".join(lines if unfold else lines[-CODE_LINES:]), "dim")
        case Chart():
            yield _chart(block)
        case Pictures():
            yield line([block.caption])
        case Fold(title, blocks, brief) if brief or unfold:
            inner = [part for child in blocks for part in _block(child, unfold)]
            yield Group(line([Strong(title)]), *inner)


def _chart(chart: Chart) -> rich.table.Table:
    """All on one scale."""
    low, high = chart.bounds
    table = rich.table.Table.grid(padding=(0, 2))
    table.add_row(line([Strong(chart.metric)]), Text(f"from {low:.3g} to {high:.3g}", "dim"))
    for (name, curve), colour in zip(chart.series, SERIES_COLOURS, strict=False):
        bars = "".join(BARS[round((value - low) / (high - low) * (len(BARS) - 1))] for _, value in curve)
        table.add_row(line([name]), Text(bars, colour, no_wrap=True), f"{curve[-1][1]:.3g}")
    return table
