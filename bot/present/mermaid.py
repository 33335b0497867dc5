"""A chart in the language that GitHub draws. It has no legend and no marks, so a line of text goes with it."""

import json
import re
from decimal import Decimal

from bot.present.document import LARGEST_PLOTTED, THINNED, Chart, Series, bound_text, extent
from bot.present.grid import on_grid
from bot.present.metrics import digits_apart

# The colours are those of emoji, which can then stand in the legend.
PALETTE = {
    "pass": (("🟦", "#2f81f7"), ("🟪", "#aa8ed6")),
    "fail": (("🟧", "#f4900c"), ("🟥", "#dd2e44")),
    "plain": (("🟫", "#c1694f"), ("🟨", "#e0b040")),
}
BOUND = "⬜", "#999999"
FEWEST_DIGITS = 8
SHORTEST_SHARE = 0.25  # of the longest curve: to draw a shorter one would cut too much off the others


def draw(chart: Chart) -> tuple[str, str]:
    """Its source and its legend. xychart spreads each line over the whole axis, so all are cut to the same steps."""
    named = chart.leading(2)
    longest = max((_length(each) for each in named), default=0)
    drawn = [each for each in named if _length(each) >= SHORTEST_SHARE * longest > 0]
    first = max((each.points[0][0] for each in drawn), default=0)
    last = min((each.points[-1][0] for each in drawn), default=0)
    count = max((sum(first <= step <= last for step, _ in each.points) for each in drawn), default=0)
    steps = [first + (last - first) * at / (count - 1) for at in range(count)] if count > 1 and first < last else []
    lines: dict[tuple[float, ...], tuple[str, str]] = {}
    legend, thinned = [], False
    for each, place in named.items():
        if steps and each in drawn:
            values = tuple(on_grid(each.points, steps))
            thinned |= each.thinned or any(value not in values for step, value in each.points if first <= step <= last)
            same = ", on the same line so far" * (values in lines)
            square, _ = lines.setdefault(values, PALETTE[each.tone][place])
            legend.append(f"{square} {each.name}{same}, {each.ending}")
        else:
            legend.append(f"{each.name}, {each.ending} (not drawn)")
    for side, bound in chart.bounds:
        if steps and abs(bound) < LARGEST_PLOTTED:
            square, _ = lines.setdefault((bound,) * len(steps), BOUND)
            legend.append(f"{square} {bound_text(side, bound)}")
    if steps and any(each.points[-1][0] > last for each in drawn):
        legend.append(f"drawn up to step {last:,.12g}")
    if thinned:
        legend.append(THINNED)
    if others := len(chart.series) - len(named):
        legend.append(f"the run's page has {others} more")
    return _source(chart.metric, steps, lines) if steps else "", f"`{chart.metric}`: {' · '.join(legend)}"


def _length(series: Series) -> float:
    return series.points[-1][0] - series.points[0][0] if series.points else 0


def _source(metric: str, steps: list[float], lines: dict[tuple[float, ...], tuple[str, str]]) -> str:
    low, high = extent([value for values in lines for value in values])
    digits = max(FEWEST_DIGITS, digits_apart([low, high]) + 3)  # a thousandth of the chart's height
    palette = ", ".join(colour for _, colour in lines.values())
    settings = {"xyChart": {"height": 300}, "themeVariables": {"xyChart": {"plotColorPalette": palette}}}
    return "\n".join(
        [
            f"%%{{init: {json.dumps(settings)}}}%%",
            "xychart-beta",
            f'  x-axis "step" {_plain(steps[0])} --> {_plain(steps[-1])}',
            f'  y-axis "{re.sub(r"[^A-Za-z0-9 _.-]", " ", metric)}" {_plain(low, digits)} --> {_plain(high, digits)}',
            *(f"  line [{', '.join(_plain(value, digits) for value in values)}]" for values in lines),
        ]
    )


def _plain(value: float, digits: int = 12) -> str:
    """xychart reads no exponents."""
    return format(Decimal(f"{value:.{digits}g}"), "f")
