"""Which curves a report shows, and what each is called."""

from collections.abc import Sequence

from bot.model.finding import Finding, Row
from bot.present import metrics
from bot.present.document import Chart, Series
from bot.present.outcomes import Mark, Marks
from bot.present.wording import name_of

FEW_CURVES = 4  # of more, only those at the boundary are named
MAX_NAMED = 3  # builds in the name of a curve that they share


def charts(finding: Finding) -> list[Chart]:
    """One for each metric that has a curve, the most telling first."""
    found = (_chart(finding, metric) for metric in metrics.in_order(finding))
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


def _chart(finding: Finding, metric: str) -> Chart:
    """Equal curves would hide each other, so they become one that has all their names."""
    marks, digits = Marks(finding), metrics.digits_for(finding, metric)
    rows = [row for row in finding.rows if metric in row.metrics and row.metrics[metric].curve]
    sharing: dict[str, list[Row]] = {}
    for row in sorted(rows, key=lambda row: _rank(finding, row)):
        sharing.setdefault(str(row.metrics[metric].curve), []).append(row)  # as text, NaN equals NaN
    series: list[Series] = []
    for alike in sharing.values():
        curve = alike[0].metrics[metric].curve
        names: dict[Mark, list[str]] = {}
        for row in alike:
            names.setdefault(marks.of_row(row), []).append(row_name(finding, row))
        tones = {mark.tone for mark in names}
        groups = [(listed(builds, MAX_NAMED), mark.word) for mark, builds in names.items()]
        shared = " and ".join(f"{builds} ({word})" for builds, word in groups)
        name = f"the same on {shared}" if groups[1:] else ": ".join(groups[0])
        stopped = f"stopped early at {metrics.figure(curve[-1][1], digits)}" * (not alike[0].metrics[metric].runs)
        ending = metrics.first_lost(curve) or stopped or f"ends at {metrics.figure(curve[-1][1], digits)}"
        aside = len(sharing) > FEW_CURVES and _rank(finding, alike[0])[0] and len(series) > 1
        series.append(Series(name, tones.pop() if len(tones) == 1 else "plain", tuple(curve), ending, aside))
    bounds = tuple(metrics.bounds_on(finding, metric).items())
    return Chart(metric, tuple(series), bounds, metric in metrics.deciding(finding))


def _rank(finding: Finding, row: Row) -> tuple[bool, bool]:
    """The sides of the boundary first, in the verdict's own device and variant before the others."""
    verdict = finding.verdict
    sides = {verdict.last_good, verdict.first_bad, verdict.first_fixed} - {None} or {verdict.newest}
    return row.build not in sides, (row.device, row.variant) != (verdict.device, verdict.variant)
