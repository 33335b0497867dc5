"""Draws charts with Matplotlib, as SVG that takes its colours and its font from the page.

Matplotlib takes half a second to load, so this module is imported only where a chart is drawn.
"""

import functools
import hashlib
import io
import itertools
import re
import statistics
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, MaxNLocator, NullFormatter

from bot.present.document import LARGEST_PLOTTED, Chart, Series, printable
from bot.present.metrics import first_lost
from bot.web.searches import Spread

NAMED_CURVES = 3  # of each tone; the rest are faint
# Each is replaced by the style sheet's variable of its name.
COLOURS = {name: f"#00000{at}" for at, name in enumerate(("pass", "fail", "plain", "running", "ink", "line"), 1)}
LINES: dict[str, dict[str, Any]] = {  # a failing curve lies on top and is dashed, so that it hides none
    "pass": {"linewidth": 2.2, "zorder": 3},
    "plain": {"linewidth": 1.8, "zorder": 4},
    "fail": {"linewidth": 2, "zorder": 5, "dashes": (2.5, 1.5)},
    "running": {"linewidth": 1.5, "zorder": 6},
}
MARKERS = ("", "o", "s")
DOTS = {"pass": "o", "fail": "X", "plain": "D"}
WIDTH = 400  # in points, which at a phone's width are about as large as pixels
AXIS_WIDTH, CHARACTER, LINE_HEIGHT = 320, 8, 17  # roughly
LABEL_CHARS = 24
ROUND = [1, 2, 2.5, 5, 10]
LOG_SCALE_FROM = 1000
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # `$` is only a character
    "font.size": 13,
    "figure.constrained_layout.use": True,
    "figure.frameon": False,
    "axes.facecolor": "none",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": COLOURS["line"],
    "axes.edgecolor": COLOURS["plain"],
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), COLOURS["ink"]),
}
_DRAWING = threading.Lock()  # Matplotlib's settings are global


@functools.lru_cache(maxsize=64)
def curves(chart: Chart, prefix: str = "") -> str:
    named = chart.leading(NAMED_CURVES)
    with _axes(chart, prefix, height=250) as axes:
        for each in chart.series:
            colour, (steps, values) = COLOURS[each.tone], _with_gaps(each)
            if each not in named:
                axes.plot(steps, values, color=colour, linewidth=1, alpha=0.45)
                continue
            marker = MARKERS[named[each]] if len(each.points) > 1 else "o"
            every = max(1, len(steps) // 7)
            spaced = (named[each] * every // len(MARKERS) % len(steps), every) if len(each.points) > 1 else None
            axes.plot(steps, values, color=colour, marker=marker, markevery=spaced, **LINES[each.tone])
            if each.tone == "pass" and _is_covered(each, named):
                axes.lines[-1].set(linewidth=6, alpha=0.5)
        _mark_losses(axes, [each for each in named if first_lost(each.curve)], chart)
        _scale(axes, [value for _, value in chart.points], chart.bounds)
        long_steps = max(abs(step) for step, _ in chart.points) >= 1e5
        axes.xaxis.set_major_locator(MaxNLocator(3 if long_steps else 6, steps=ROUND, integer=True))
        axes.xaxis.set_major_formatter(_InFull())
        axes.set_xlabel("step")
        return _svg(axes)


@functools.lru_cache(maxsize=64)
def runs(spread: Spread, prefix: str = "") -> str:
    labels = [_fitted(line.label) for line in spread.lines]
    widest_word = max(len(word) for label in labels for word in label.split(" "))
    upright = len(labels) * (widest_word + 0.5) * CHARACTER < AXIS_WIDTH
    labels = [label.replace(" ", "\n") for label in labels] if upright else labels
    with _axes(spread, prefix, height=235 + (LINE_HEIGHT if upright else max(map(len, labels)) * CHARACTER)) as axes:
        for at, line in enumerate(spread.lines):
            colour, count = COLOURS[line.mark.tone], len(line.values)
            # Runs are fanned out in their order, so that equal values do not hide each other.
            fan = [at + min(0.5, count / 12) * ((run + 0.5) / count - 0.5) for run in range(count)]
            dots: dict[str, Any] = {"marker": DOTS[line.mark.tone], "markersize": 7, "markeredgewidth": 0}
            axes.plot(fan, line.values, linestyle="", color=colour, alpha=0.7 if count > 1 else 1, **dots)
            if count > 1:
                axes.plot([at - 0.35, at + 0.35], [statistics.fmean(line.values)] * 2, color=colour, linewidth=2)
            if line.note:
                middle: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "ha": "center", "va": "center"}
                axes.text(at, 0.5, line.note, color=colour, rotation=90, **middle)
        for before, after in spread.changes:
            margin = 0.5 - len(labels) / 200
            axes.axvspan(before + margin, after - margin, color=COLOURS["plain"], alpha=0.3, linewidth=0)
        for corners in spread.levels:
            axes.plot(*zip(*corners, strict=True), color=COLOURS["ink"], linewidth=1.3, gid="step")
        _name_builds(axes, spread, labels, prefix, upright=upright)
        axes.set_xlim(-0.6, len(labels) - 0.4)
        axes.grid(False, axis="x")
        _scale(axes, [value for line in spread.lines for value in line.values], spread.bounds)
        return _svg(axes)


def _name_builds(axes: Axes, spread: Spread, labels: Sequence[str], prefix: str, *, upright: bool) -> None:
    """The sides of each change, and as many others as have room."""
    apart = len(labels) * LINE_HEIGHT / AXIS_WIDTH
    sides = {side: align for change in spread.changes for side, align in zip(change, ("right", "left"), strict=True)}
    named = [*sides]
    for at in (0, len(labels) - 1, *range(len(labels))):
        if all(abs(at - other) >= apart * (1.5 if other in sides and apart > 1 else 1) for other in named):
            named.append(at)
    axes.set_xticks(named, [labels[at] for at in named], rotation=0 if upright else 90)
    for at, label in zip(named, axes.get_xticklabels(), strict=True):
        label.set(url=f"#{prefix}{spread.lines[at].anchor}", fontweight="bold" if at in sides else "normal")
        label.set(ha=sides[at] if at in sides and apart > 1 else "center")


def _scale(axes: Axes, values: Sequence[float], bounds: Sequence[tuple[str, float]]) -> None:
    """The axis of values, which takes in the bounds."""
    drawn = [bound for _, bound in bounds if abs(bound) < LARGEST_PLOTTED]
    for bound in drawn:
        axes.axhline(bound, color=COLOURS["ink"], linewidth=1.3, linestyle=":", gid="bound")
    low, high = min([*values, *drawn]), max([*values, *drawn])
    if low > 0 and high > LOG_SCALE_FROM * low:
        axes.set_yscale("log")
        axes.set_ylabel("log scale")
    else:
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=ROUND))
    axes.yaxis.set_major_formatter(_InFull())
    axes.yaxis.set_minor_formatter(NullFormatter())


class _InFull(Formatter):
    """With no offset or factor set apart, and as many decimals as the ticks have."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:,.12g}" if 1e-4 <= abs(x) < 1e10 else re.sub(r"\.?0*e", "e", f"{x:.11e}") if x else "0"

    def format_ticks(self, values: list[float]) -> list[str]:
        least = min((abs(a - b) for a in values for b in values if a != b), default=1)
        exact = (n for n in range(7) if all(abs(round(value, n) - value) < least / 1000 for value in values))
        decimals = next(exact, None)
        linear = all(abs(after - before) < 1.5 * least for before, after in itertools.pairwise(values))
        if decimals is None or not linear or max(map(abs, values), default=0) >= 1e10:
            return [self(value if abs(value) > least / 1000 else 0) for value in values]
        return [f"{value:z,.{decimals}f}" for value in values]


@contextmanager
def _axes(subject: Chart | Spread, prefix: str, height: float) -> Iterator[Axes]:
    salt = hashlib.sha256(ascii((prefix, subject)).encode()).hexdigest()  # charts on one page must not share ids
    with _DRAWING, matplotlib.style.context(["default", STYLE | {"svg.hashsalt": salt}]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of glyphs that its own font lacks, for one: the browser's font draws them
        yield Figure(figsize=(WIDTH / 72, height / 72)).add_subplot()


def _is_covered(series: Series, others: Iterable[Series]) -> bool:
    points = set(series.points)
    return any(len(points.intersection(other.points)) > 2 for other in others if other.tone != series.tone)


def _with_gaps(series: Series) -> tuple[list[float], list[float]]:
    drawn = set(series.points)
    points = [point if point in drawn else (float("nan"),) * 2 for point in series.curve]
    return [point[0] for point in points], [point[1] for point in points]


def _mark_losses(axes: Axes, lost: Sequence[Series], chart: Chart) -> None:
    """A cross where each curve leaves the numbers. The legend has the words for all, the chart for the first."""
    steps = [step for each in chart.series for step, _ in each.curve if abs(step) < LARGEST_PLOTTED]
    axes.update_datalim([(step, chart.points[0][1]) for step in (min(steps), max(steps))])
    for each in lost:
        at = next(at for at, (_, value) in enumerate(each.curve) if not abs(value) < float("inf"))
        step, colour = each.curve[at][0], COLOURS[each.tone]
        axes.axvline(step, color=colour, linewidth=1)
        if at and each.curve[at - 1] in each.points:
            axes.plot(step, each.curve[at - 1][1], marker="X", markersize=11, color=colour, zorder=6, gid="lost")
        if each is lost[0]:
            share = (step - min(steps)) / ((max(steps) - min(steps)) or 1)
            side = "left" if share < 0.25 else "right" if share > 0.75 else "center"
            words = first_lost(each.curve)
            axes.text(step, 1.02, words, transform=axes.get_xaxis_transform(), ha=side, color=colour, weight="bold")


def _fitted(label: str) -> str:
    label = " ".join(re.sub("[\ufffe\uffff]", "", printable(label)).split())
    return label if len(label) <= LABEL_CHARS else f"{label[: LABEL_CHARS // 2]}…{label[-LABEL_CHARS // 2 + 1 :]}"


def _svg(axes: Axes) -> str:
    """For HTML, which has no namespaces. Matplotlib's own ids and style sheet would reach the whole page."""
    written = io.StringIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(written, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    root = ElementTree.fromstring(written.getvalue())
    variables = {colour: f"var(--{name})" for name, colour in COLOURS.items()}
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.items() if name != "target"}
        element[:] = [child for child in element if not child.tag.endswith(("}style", "}metadata"))]
        if element.tag == "g" and (name := element.attrib.pop("id", None)) in ("step", "lost", "bound"):
            element.set("class", name)
        if style := element.get("style"):
            element.set("style", re.sub(r"#\w{6}", lambda found: variables.get(found[0], found[0]), style))
        element.tail = None
    root.attrib = {"viewBox": root.attrib["viewBox"]}
    return ElementTree.tostring(root, encoding="unicode")
