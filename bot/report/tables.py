"""The tables and charts of a report."""

import itertools
import math
from collections.abc import Sequence

from bot.builds.model import short
from bot.model.finding import Comparison, Decision, Finding, Row, Shown, Summary
from bot.model.target import Override
from bot.report.document import Cell, Chart, Span, Strong, Table
from bot.report.sentences import say
from bot.report.wording import count, name_of, number, percent

OUTCOMES = {
    "traced": "🔬 traced",
    "pass": "✅ pass",
    "fail": "❌ fail",
    "differs": "🔀 something else",
    "other_failure": "❓ other failure",
    "unavailable": "➖ unavailable",
}
UNJUDGED = {"pass": "▫️ ran", "fail": "📋 as reported"}
MAX_METRIC_COLUMNS = 3
MAX_CELL_CHARS = 100
MAX_SERIES = 4
LARGEST_PLOTTED = 1e30  # also leaves out NaN and inf
MAX_LISTED = 4  # builds in a merged row


def results_table(finding: Finding, rows: Sequence[Row]) -> Table:
    """Builds by devices and variants. Neighbouring builds that read the same share a line."""
    columns = list(dict.fromkeys((row.device, row.variant) for row in rows))
    metrics = list(dict.fromkeys(name for row in rows for name in row.metrics))[:MAX_METRIC_COLUMNS]
    words = _outcome_words(finding)
    several_devices = len({device for device, _ in columns}) > 1
    header = [
        "commit"
        if rows[0].kind == "commit"
        else "environment"
        if rows[0].kind == "environment"
        else finding.package or "build"
    ]
    for device, variant in columns:
        name = " ".join(filter(None, [device if several_devices or not variant else None, variant]))
        header += [name, *(f"{metric} ({name})" if len(columns) > 1 else metric for metric in metrics)]
    by_build: dict[tuple[str, Override | None], dict[tuple[str, str | None], Row]] = {}
    for row in rows:
        by_build.setdefault((row.build, row.twist), {})[row.device, row.variant] = row

    def cells(build: tuple[str, Override | None]) -> list[str]:
        found = [by_build[build].get(column) for column in columns]
        return [text for row in found for text in (_outcome(row, words), *(_metric(row, name) for name in metrics))]

    lines: list[Sequence[Cell]] = []
    for texts, builds in itertools.groupby(by_build, key=cells):
        group = [next(iter(by_build[build].values())) for build in builds]
        lines.append([_labels(finding, group), *([text] for text in texts)])
    return Table(header, lines)


def shown_table(shown: Shown) -> Table | None:
    """Short values side by side. Long ones are shown as blocks instead."""
    columns = shown_values(shown)
    if not columns or any("\n" in text or len(text) > MAX_CELL_CHARS for _, text in columns):
        return None
    return Table([name for name, _ in columns], [[[f"`{text.replace('`', chr(39))}`"] for _, text in columns]])


def shown_values(shown: Shown) -> list[tuple[str, str]]:
    observed = [(f"on {short(each.build)}", say(each.value)) for each in shown.observed]
    return [
        (name, text) for name, text in (("reported", shown.reported), ("expected", shown.expected), *observed) if text
    ]


def charts(finding: Finding) -> list[Chart]:
    """The sides of the boundary first, since only a few curves fit."""
    verdict = finding.verdict
    sides = {verdict.last_good, verdict.first_bad, verdict.first_fixed}
    found = []
    for metric in dict.fromkeys(name for row in finding.rows for name in row.metrics):
        rows = [row for row in finding.rows if metric in row.metrics and row.metrics[metric].curve]
        rows = sorted(rows, key=lambda row: row.build not in sides)[:MAX_SERIES]
        several = len({row.device for row in rows}) > 1
        series = [
            (
                name_of(row.build, row.twist, row.variant, row.device if several else None),
                [point for point in row.metrics[metric].curve if abs(point[1]) < LARGEST_PLOTTED],
            )
            for row in rows
        ]
        if series := [(name, curve) for name, curve in series if len(curve) > 1]:
            found.append(Chart(metric, series))
    return found[:2]


def comparisons_table(comparisons: Sequence[Comparison]) -> Table:
    header = [
        "tensor",
        "compared",
        "reads as",
        "mismatched",
        "max abs",
        "max rel",
        "smallest that passes",
        "from float64",
    ]
    rows = []
    for comparison in comparisons:
        found = comparison.difference
        figures = [found.detail, "", "", "", ""]
        if not found.detail:
            figures = [
                f"{percent(found.mismatched_share)} at rtol {found.rtol:g}, atol {found.atol:g}",
                number(found.max_absolute),
                number(found.max_relative),
                f"rtol {_rounded_up(found.passing_rtol)} or atol {_rounded_up(found.passing_atol)}",
                " vs ".join(map(number, reversed(found.distances or ()))),
            ]
        texts = [f"`{found.name}`", f"{comparison.second} vs {comparison.first}", found.kind, *figures]
        rows.append([[text] for text in texts])
    return Table(header, rows)


def trace_table(finding: Finding, most: int | None) -> Table:
    """Runs of one build for one reason share a line."""
    several = len({(decision.device, decision.variant) for decision in finding.trace}) > 1
    words = _outcome_words(finding)
    grouped: dict[tuple[str, str], list[Decision]] = {}
    for decision in finding.trace:
        column = [decision.device, decision.variant] if several else []
        name = name_of(decision.build, decision.twist, *column)
        grouped.setdefault((name, say(decision.reason)), []).append(decision)
    rows: list[Sequence[Cell]] = []
    for (name, reason), decisions in grouped.items():
        outcomes = [words[decision.outcome] if decision.outcome else "⏳ running" for decision in decisions]
        counted = [f"{outcome} ×{outcomes.count(outcome)}".removesuffix(" ×1") for outcome in dict.fromkeys(outcomes)]
        rows.append([[name], [reason], [", ".join(counted)], [f"{sum(d.seconds for d in decisions):.1f} s"]])
    if most and len(rows) > most:
        rows[most // 2 : -(most // 2)] = [[["…"], [f"{len(rows) - most} more"], [""], [""]]]
    return Table(["build", "why", "result", "took"], rows)


def _rounded_up(value: float) -> str:
    """So that the figure as printed passes too."""
    if not 0 < value < math.inf:
        return f"{value:g}"
    unit = 10 ** (math.floor(math.log10(value)) - 1)
    return f"{math.ceil(value / unit) * unit:.2g}"


def _outcome_words(finding: Finding) -> dict[str, str]:
    """Where nothing says which behaviour is right, no build is called good or bad."""
    return OUTCOMES | UNJUDGED if finding.verdict.kind == "changed" or finding.assertion else OUTCOMES


def _outcome(row: Row | None, words: dict[str, str]) -> str:
    if not row:
        return ""
    flaky = f" in {row.failures} of {row.runs} runs" if 0 < row.failures < row.runs else ""
    return words[row.outcome] + flaky


def _metric(row: Row | None, name: str) -> str:
    summary = row.metrics.get(name) if row else None
    if not row or not summary:
        return ""
    if not summary.runs:
        return f"{number(summary.mean)}{', stopped early' if row.stopped_early else ''}"
    spread = f" ± {summary.spread:.2g}" if summary.spread else ""
    stopped = f", {row.stopped_early} more stopped early" if row.stopped_early else ""
    return f"{number(summary.mean)}{spread} ({count(summary.runs, 'run')}{stopped}){_change(summary)}"


def _change(summary: Summary) -> str:
    if not summary.change:
        return ""
    judged = {True: " (beyond noise)", False: " (within noise)", None: ""}[summary.beyond_noise]
    return f", {'+' if summary.change > 0 else '−'}{number(abs(summary.change))}{judged}"


def _labels(finding: Finding, rows: Sequence[Row]) -> list[Span]:
    verdict = finding.verdict
    marked = {verdict.first_bad, verdict.first_fixed, finding.culprit and finding.culprit.commit}
    spans: list[Span] = []
    for position, row in enumerate(rows):
        flags = ["(yanked)" * row.yanked, "(nightly)" * (row.kind == "nightly" and row.build != "nightly")]
        if finding.mode == "check":
            flags.append("(before)" if row.build == finding.rows[0].build else "(after)")
        label = name_of(row.build, row.twist, *flags)
        if len(rows) <= MAX_LISTED or position in (0, len(rows) - 1) or row.build in marked:
            spans += [", " if spans else "", Strong(label) if row.build in marked and not row.twist else label]
        elif position == 1:
            spans.append(f", {len(rows) - 2} more")
    return spans
