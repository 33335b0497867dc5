"""Which curves a report shows, and what each is called."""

import math
from collections.abc import Sequence

from bot.model.finding import Finding, Row, Summary
from bot.present import metrics
from bot.present.document import LARGEST_PLOTTED, Chart, Series, Tone
from bot.present.outcomes import Mark, Marks
from bot.present.progress import InHand
from bot.present.wording import name_of

FEW_CURVES = 4  # of more, only those at the boundary are named
MAX_NAMED = 3  # builds in the name of a curve that they share


def charts(finding: Finding, in_hand: Sequence[InHand] = ()) -> list[Chart]:
    """One for each metric that has a curve, the most telling first."""
    running: dict[str, list[Series]] = {}
    for probe in in_hand:
        for metric, series in _so_far(probe).items():
            running.setdefault(metric, []).append(series)
    names = dict.fromkeys([*metrics.in_order(finding), *running])
    found = (_chart(finding, metric, running.get(metric, ())) for metric in names)
    return [chart for chart in found if len(chart.points) > 1]


def listed(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most} more" if len(names) > most + 1 else ""
    return ", ".join(names[:most] if more else names) + more


def row_name(finding: Finding, row: Row) -> str:
    several = len({each.device for each in finding.verdicts}) > 1
    return name_of(row.build, row.twist, side_in_check(finding, row), row.device if several else None, row.variant)


def side_in_check(finding: Finding, row: Row) -> str:
    if finding.mode != "check":
        return ""
    return "(before)" if row.build == finding.rows[0].build else "(after)"


def _so_far(probe: InHand) -> dict[str, Series]:
    if not probe.progress:
        return {}
    found = {}
    for metric, curve in probe.progress.curves.items():
        if len(curve) > 1:
            step, value = curve[-1]
            ending = metrics.first_lost(curve) or f"{metrics.figure(value)} at step {step:,.12g}"
            thinned = metric in probe.progress.thinned
            found[metric] = Series(f"{probe.name}: running", "running", tuple(curve), ending, thinned=thinned)
    return found


def _chart(finding: Finding, metric: str, running: Sequence[Series]) -> Chart:
    """Equal curves would hide each other, so they become one that has all their names."""
    rows = [row for row in finding.rows if metric in row.metrics and row.metrics[metric].curve]
    sharing: dict[str, list[Row]] = {}
    for row in sorted(rows, key=lambda row: _rank(finding, row)):
        summary = row.metrics[metric]
        sharing.setdefault(summary.thinned_from or str(summary.curve), []).append(row)  # as text, NaN equals NaN
    summaries = [alike[0].metrics[metric] for alike in sharing.values()]
    endings = _endings(summaries, metrics.digits_for(finding, metric))
    series: list[Series] = []
    for alike, summary, ending in zip(sharing.values(), summaries, endings, strict=True):
        name, tone = _name_and_tone(finding, alike)
        aside = len(sharing) > FEW_CURVES and _rank(finding, alike[0])[0] and len(series) > 1
        series.append(Series(name, tone, tuple(summary.curve), ending, aside, bool(summary.thinned_from)))
    bounds = tuple(metrics.bounds_on(finding, metric).items())
    return Chart(metric, (*running, *series), bounds, metric in metrics.deciding(finding))


def _name_and_tone(finding: Finding, alike: Sequence[Row]) -> tuple[str, Tone]:
    marks = Marks(finding)
    names: dict[Mark, list[str]] = {}
    for row in alike:
        names.setdefault(marks.of_row(row), []).append(row_name(finding, row))
    tones = {mark.tone for mark in names}
    groups = [(listed(builds, MAX_NAMED), mark.word) for mark, builds in names.items()]
    shared = " and ".join(f"{builds} ({word})" for builds, word in groups)
    name = f"the same on {shared}" if groups[1:] else ": ".join(groups[0])
    return name, tones.pop() if len(tones) == 1 else "plain"


def _endings(summaries: Sequence[Summary], fewest_digits: int) -> list[str]:
    """Values that differ never read the same. Curves that end alike, or that are too large to draw, add their range."""
    last_values = [summary.curve[-1][1] for summary in summaries]
    digits = metrics.digits_apart(last_values, fewest_digits)
    endings = []
    for summary, last in zip(summaries, last_values, strict=True):
        verb = "ends" if summary.runs else "stopped early"
        endings.append(metrics.first_lost(summary.curve) or f"{verb} at {metrics.figure(last, digits)}")
    finite = [[value for _, value in summary.curve if math.isfinite(value)] for summary in summaries]
    ranges = [(min(values), max(values)) if values else () for values in finite]
    digits = metrics.digits_apart([end for ends in ranges for end in ends], fewest_digits)
    told = []
    for ending, ends in zip(endings, ranges, strict=True):
        too_large = any(abs(end) >= LARGEST_PLOTTED for end in ends)
        if ends and (too_large or endings.count(ending) > 1):
            low, high = (metrics.figure(end, digits) for end in ends)
            ending += ", constant" if low == high else f", ranges from {low} to {high}"
            ending += " (too large to draw)" if too_large else ""
        told.append(ending)
    return told


def _rank(finding: Finding, row: Row) -> tuple[bool, bool]:
    """The sides of the boundary first, in the verdict's own device and variant before the others."""
    verdict = finding.verdict
    sides = {verdict.before, verdict.after, verdict.first_fixed} - {None} or {verdict.newest}
    return row.build not in sides, (row.device, row.variant) != (verdict.device, verdict.variant)
