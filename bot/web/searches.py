"""The search at a glance: each line of builds with its outcomes, and each run's value with the step that was found."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from bot.builds.model import short
from bot.model.finding import Finding, Row, Search
from bot.present import metrics
from bot.present.charts import row_name
from bot.present.document import LARGEST_PLOTTED, Points, Tone
from bot.present.outcomes import RUNNING, Mark, Marks
from bot.present.progress import Now, plural
from bot.present.tables import anchor_of

MAX_LINES = 60  # of one chart
UNDECIDED_METRICS = 2  # whose runs are drawn where none decides
FAILURE_SHARE = "share of runs that fail"


@dataclass(frozen=True)
class Stop:
    """One build of a strip."""

    label: str
    mark: Mark
    anchor: str
    skipped: int  # builds before it that were not run
    changes: bool  # a change lies between the last stop and this one


@dataclass(frozen=True)
class Strip:
    title: str
    stops: Sequence[Stop]
    skipped: int  # after the last


@dataclass(frozen=True)
class Runs:
    """One line of a chart: a build's values."""

    label: str
    mark: Mark
    values: tuple[float, ...]
    anchor: str
    note: str = ""


@dataclass(frozen=True)
class Spread:
    metric: str
    among: str
    lines: tuple[Runs, ...]
    levels: tuple[Points, ...]  # for each search, the corners of its steps as (line, value)
    changes: tuple[tuple[int, int], ...]  # the lines that each lies between
    bounds: tuple[tuple[str, float], ...]
    left_out: int

    @property
    def key(self) -> dict[Tone, str]:
        return {line.mark.tone: line.mark.word for line in self.lines if line.values}

    @property
    def has_repeats(self) -> bool:
        return any(len(line.values) > 1 for line in self.lines)


def strips(finding: Finding, now: Now | None) -> list[Strip]:
    """Where the table says it all, there are none."""
    searches = _searches(finding)
    if all(search.size <= 2 for search in searches):
        return []
    return [_strip(finding, search, now) for search in searches if search.tried]


def spreads(finding: Finding) -> list[Spread]:
    """The devices and variants share a chart. Nightlies and commits get their own."""
    searches = _searches(finding)
    coarsest = list({(each.device, each.variant): each for each in reversed(searches)}.values())[::-1]
    groups = [coarsest, *([each] for each in searches if each not in coarsest)]
    noisy = {name for row in finding.rows for name, summary in row.metrics.items() if summary.spread}
    names = metrics.deciding(finding)
    if not names and any(0 < row.failures < row.runs for row in finding.rows):
        names = [FAILURE_SHARE]
    names = names or [name for name in metrics.in_order(finding) if name in noisy][:UNDECIDED_METRICS]
    found = (_spread(finding, group, name) for name in names for group in groups if group)
    return [each for each in found if _tells_more_than_the_table(each)]


def _searches(finding: Finding) -> Sequence[Search]:
    """The verdict's own first. A finding that was stored without them gets one for each column of its table."""
    lead = finding.verdict.device, finding.verdict.variant
    columns = dict.fromkeys((row.device, row.variant) for row in finding.rows if not row.twist)
    found = finding.searches or [_from_rows(finding, column) for column in columns]
    return sorted(found, key=lambda search: (search.device, search.variant) != lead)


def _from_rows(finding: Finding, column: tuple[str, str | None]) -> Search:
    rows = [row for row in finding.rows if (row.device, row.variant) == column and not row.twist]
    return Search(
        device=rows[0].device,
        variant=rows[0].variant,
        kind="build",
        size=len(rows),
        ends=(rows[0].build, rows[-1].build),
        tried={row.build: at for at, row in enumerate(rows)},
    )


def _rows(finding: Finding, search: Search) -> dict[str, Row]:
    column = search.device, search.variant, None
    return {row.build: row for row in finding.rows if (row.device, row.variant, row.twist) == column}


def _strip(finding: Finding, search: Search, now: Now | None) -> Strip:
    marks, rows, stops, last = Marks(finding), _rows(finding, search), [], -1
    gaps = [(search.tried[each.before], search.tried[each.after]) for each in search.boundaries]
    for build, at in search.tried.items():
        if build in rows or now:
            mark = marks.of_row(rows[build]) if build in rows else RUNNING
            changes = any(before < at <= after for before, after in gaps)
            stops.append(Stop(short(build), mark, anchor_of(build, None), at - last - 1, changes))
            last = at
    column = [search.device, search.variant] if len(finding.verdicts) > 1 else []
    title = ", ".join(filter(None, [f"{search.size} {plural(search.kind)}", *column]))
    return Strip(title, stops, search.size - last - 1)


def _spread(finding: Finding, searches: Sequence[Search], metric: str) -> Spread:
    lines: list[Runs] = []
    levels, changes, left_out = [], [], 0
    for search in searches:
        rows = _rows(finding, search)
        measured = [rows[build] for build in search.tried if build in rows and _is_measured(rows[build], metric)]
        kept = _nearest_the_change(measured, search, max(2, MAX_LINES // len(searches)))
        left_out += len(measured) - len(kept)
        first, at = len(lines), {row.build: len(lines) + number for number, row in enumerate(kept)}
        lines += [_runs(finding, row, metric) for row in kept]
        steps = [each for each in search.boundaries if each.before in at and each.after in at]
        changes += [(at[each.before], at[each.after]) for each in steps]
        corners = [
            corner
            for each in steps
            if each.levels and (each.metric or FAILURE_SHARE) == metric
            for corner in zip((at[each.before] + 0.5, at[each.after] - 0.5), each.levels, strict=True)
        ]
        if corners:
            levels.append(((first - 0.4, corners[0][1]), *corners, (len(lines) - 0.6, corners[-1][1])))
    bounds = tuple(metrics.bounds_on(finding, metric).items())
    among = "build" if finding.mode == "check" else searches[0].kind
    return Spread(metric, among, tuple(lines), tuple(levels), tuple(changes), bounds, left_out)


def _is_measured(row: Row, metric: str) -> bool:
    return row.outcome in ("pass", "fail") if metric == FAILURE_SHARE else metric in row.metrics


def _nearest_the_change(rows: Sequence[Row], search: Search, most: int) -> list[Row]:
    sides = [search.tried[side] for each in search.boundaries for side in (each.before, each.after)] or [search.size]
    nearest = sorted(rows, key=lambda row: min(abs(search.tried[row.build] - side) for side in sides))[:most]
    return sorted(nearest, key=lambda row: search.tried[row.build])


def _runs(finding: Finding, row: Row, metric: str) -> Runs:
    label, anchor = row_name(finding, row), anchor_of(row.build, row.twist)
    mark = Marks(finding).of_row(row.model_copy(update={"failures": 0}))
    if metric == FAILURE_SHARE:
        return Runs(f"{label} {row.failures}/{row.runs}", mark, (row.failures / row.runs,), anchor)
    summary = row.metrics[metric]
    values = summary.values or (summary.mean,) * bool(summary.runs)
    ending = "stopped early" if math.isfinite(summary.mean) else metrics.figure(summary.mean)
    drawn = tuple(value for value in values if abs(value) < LARGEST_PLOTTED)
    return Runs(label, mark, drawn, anchor, "" if drawn else metrics.figure(summary.mean) if values else ending)


def _tells_more_than_the_table(spread: Spread) -> bool:
    drawn = [line.values for line in spread.lines if line.values]
    varies = any(len(set(values)) > 1 for values in drawn)
    return varies or (len(drawn) > 2 and len(set(itertools.chain(*drawn))) > 1)
