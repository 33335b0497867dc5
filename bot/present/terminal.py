"""Renders a report with Rich. Text is never read as markup, and loses its escape codes."""

import bisect
from collections.abc import Iterator, Sequence

import rich.box
import rich.table
from rich.console import Group, RenderableType
from rich.text import Text

from bot.present.document import (
    THINNED,
    Block,
    Bullets,
    Cell,
    Chart,
    Code,
    Fold,
    Link,
    Paragraph,
    Pictures,
    Ref,
    Series,
    Strong,
    Table,
    Verbatim,
    bound_text,
    extent,
    pieces,
    printable,
)
from bot.present.grid import on_grid
from bot.present.metrics import digits_apart, figure

BARS = "▁▂▃▄▅▆▇█"
COLOURS = {"✅": "green", "❌": "red", "❓": "yellow", "➖": "dim"}
TONES = {"pass": "blue", "fail": "dark_orange", "plain": "", "running": "bold"}
CURVES_OF_A_TONE = 3
BAR_COUNT = 40
CODE_LINES = 8


def render(blocks: Sequence[Block], *, unfold: bool = False) -> Group:
    parts = [part for block in blocks for part in _block(block, unfold)]
    return Group(*(each for part in parts for each in (part, Text())))


def line(spans: Cell) -> Text:
    text = Text()
    for span in (each.unlinked if isinstance(each, Ref) else each for each in spans):
        if isinstance(span, Verbatim):
            text.append(span.visible, "cyan")
            continue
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
        case Code(text, whole=True):
            yield Text(printable(text).rstrip(), overflow="ignore", no_wrap=True)
        case Code(text):
            lines = printable(text).rstrip().split("\n")
            if not unfold and len(lines) > CODE_LINES + 1:
                lines[:-CODE_LINES] = [f"[... {len(lines) - CODE_LINES} lines left out ...]"]
            yield Text("\n".join(lines), "dim")
        case Chart():
            yield _chart(block)
        case Pictures():
            yield line([block.caption])
        case Fold(title, blocks, brief) if brief or unfold:
            inner = [part for child in blocks for part in _block(child, unfold)]
            yield Group(line([Strong(title)]), *inner)


def _chart(chart: Chart) -> RenderableType:
    """All on one scale, and a curve that ends early is shorter."""
    low, high = extent([value for _, value in chart.points])
    first, last = extent([step for step, _ in chart.points])
    count = min(BAR_COUNT, max(len(each.curve) for each in chart.series))
    steps = [first + (last - first) * at / max(1, count - 1) for at in range(count)]
    digits = digits_apart([low, high])
    scale = Text(f"from {figure(low, digits)} to {figure(high, digits)}", "dim")
    table = rich.table.Table.grid(padding=(0, 2))
    table.add_row(
        line([Strong(chart.metric)]), scale, Text(", ".join(bound_text(*each) for each in chart.bounds), "dim")
    )
    shown = chart.leading(CURVES_OF_A_TONE)
    for each in shown:
        reached = steps[: bisect.bisect_left(steps, each.curve[-1][0]) + 1]
        table.add_row(line([each.name]), _bars(each, reached, low, high), line([each.ending]))
    if others := len(chart.series) - len(shown):
        table.add_row(Text(f"and {others} more, on the run's page", "dim"))
    thinned = chart.thinned or any(len(each.curve) > count for each in shown)
    return Group(table, Text(THINNED, "dim")) if thinned else table


def _bars(series: Series, steps: Sequence[float], low: float, high: float) -> Text:
    points = series.points
    bars = ""
    for step, value in zip(steps, on_grid(points, steps) if points else [low] * len(steps), strict=True):
        nearest = min(series.curve, key=lambda point: abs(point[0] - step))
        share = min(1, max(0, (value - low) / (high - low)))
        bars += BARS[round(share * (len(BARS) - 1))] if nearest in points else "×"
    return Text(bars, TONES[series.tone], no_wrap=True)
