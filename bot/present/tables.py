"""The tables of a report."""

import hashlib
import itertools
import json
import math
from collections.abc import Sequence, Set

from bot.builds.model import short
from bot.model.finding import Comparison, Decision, Finding, Row, Shown, Summary
from bot.model.target import Override
from bot.present import metrics
from bot.present.charts import side_in_check
from bot.present.document import Cell, Ref, Span, Strong, Table, Verbatim
from bot.present.outcomes import MARKS, Marks
from bot.present.sentences import say
from bot.present.wording import count, name_of, number, percent

OUTCOMES = {outcome: str(mark) for outcome, mark in MARKS.items()}
MAX_CELL_CHARS = 100
MAX_LISTED = 4  # builds in a merged row
MAX_LINES = 8
Build = tuple[str, Override | None]


def anchor_of(build: str, twist: Override | None) -> str:
    """Of a build's logs on the run's page. Targets that are called the same share it."""
    key = json.dumps([build, say(twist)])
    return f"logs-{hashlib.sha256(key.encode()).hexdigest()[:10]}"


def results_table(finding: Finding, rows: Sequence[Row], names: Sequence[str], *, brief: bool) -> Table:
    """Builds by devices and variants, with these metrics. Neighbouring builds that read the same share a line.

    Where that leaves many lines, `brief` also joins those that lie between changes of outcome.
    """
    columns = list(dict.fromkeys((row.device, row.variant) for row in rows))
    columns.sort(key=lambda column: column != (finding.verdict.device, finding.verdict.variant))
    marks, digits = Marks(finding), {name: metrics.digits_for(finding, name) for name in names}
    several_devices = len({device for device, _ in columns}) > 1
    header = [rows[0].kind if rows[0].kind in ("commit", "environment") else finding.package or "build"]
    for device, variant in columns:
        name = " ".join(filter(None, [device if several_devices or not variant else None, variant]))
        header += [name, *(f"{metric} ({name})" if len(columns) > 1 else metric for metric in names)]
    by_build: dict[Build, dict[tuple[str, str | None], Row]] = {}
    for row in rows:
        by_build.setdefault((row.build, row.twist), {})[row.device, row.variant] = row

    def cells(builds: Sequence[Build]) -> list[str]:
        texts = []
        for column in columns:
            found = [by_build[build][column] for build in builds if column in by_build[build]]
            texts.append(str(marks.of_row(found[0])) if found else "")
            texts += [_metric_cell(found, name, digits[name]) for name in names]
        return texts

    def reading(build: Build) -> tuple[str | None, list[str]]:
        return _on_another_day(*build), cells([build])

    groups = [list(builds) for _, builds in itertools.groupby(by_build, key=reading)]
    if brief and len(groups) > MAX_LINES:
        outcomes = {build: cells([build])[:: 1 + len(names)] for build in by_build}
        spells = [list(builds) for _, builds in itertools.groupby(by_build, key=outcomes.__getitem__)]
        groups = [part for spell in spells for part in _ends_apart(spell, _marked(finding))]
    lines: list[list[Cell]] = [
        [
            _labels(finding, [next(iter(by_build[build].values())) for build in group]),
            *([text] for text in cells(group)),
        ]
        for group in groups
    ]
    return Table(header, lines)


def handover_grid(finding: Finding, rows: Sequence[Row]) -> Table:
    """Builds that load, by builds that saved."""
    named = next((str(each.facts["build"]) for each in finding.verdict.limits if each.code == "saved_by"), "")
    plain = [row for row in rows if not row.twist or row.twist.saved_by]
    cells = {(row.build, (row.twist and row.twist.saved_by) or named): row for row in plain}
    readers, writers = (list(dict.fromkeys(side)) for side in zip(*cells, strict=True))
    marks = {key: str(Marks(finding).of_row(row)) for key, row in cells.items()}
    lines: list[list[Cell]] = [
        [[Ref(short(reader), anchor_of(reader, None))], *([marks.get((reader, writer), "")] for writer in writers)]
        for reader in readers
    ]
    return Table(["loaded by", *(f"saved by {short(writer)}" for writer in writers)], lines)


def shown_table(shown: Shown) -> Table | None:
    """Short values side by side. Long ones are shown as blocks instead."""
    columns = shown_values(shown)
    if not columns or any("\n" in text or len(text) > MAX_CELL_CHARS for _, text in columns):
        return None
    return Table([name for name, _ in columns], [[[Verbatim(text)] for _, text in columns]])


def shown_values(shown: Shown) -> list[tuple[str, str]]:
    observed = [(f"on {short(each.build)}", say(each.value)) for each in shown.observed]
    return [
        (name, text) for name, text in (("reported", shown.reported), ("expected", shown.expected), *observed) if text
    ]


def comparisons_table(comparisons: Sequence[Comparison]) -> Table:
    """A column that no tensor fills is left out."""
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
    rows: list[list[Span]] = []
    for comparison in comparisons:
        found = comparison.difference
        figures = [found.detail, "", "", "", ""]
        if not found.detail:
            figures = [
                f"{percent(found.mismatched_share)} at rtol {found.rtol:g}, atol {found.atol:g}",
                number(found.max_absolute),
                number(found.max_relative),
                f"rtol {_rounded_up(found.passing_rtol)} or atol {_rounded_up(found.passing_atol)}"
                * bool(found.mismatched_share),
                " vs ".join(map(number, reversed(found.distances or ()))),
            ]
        kind = Strong(found.kind) if found.beyond_rounding else found.kind
        rows.append([f"`{found.name}`", f"{comparison.second} vs {comparison.first}", kind, *figures])
    filled = [at for at in range(len(header)) if any(row[at] for row in rows)]
    return Table([header[at] for at in filled], [[[row[at]] for at in filled] for row in rows])


def trace_table(finding: Finding, most: int | None) -> Table:
    """Runs of one build for one reason share a line."""
    several = len({(decision.device, decision.variant) for decision in finding.trace}) > 1
    marks, judged = Marks(finding), metrics.deciding(finding)[:1]
    digits = {name: metrics.digits_for(finding, name) for name in judged}
    grouped: dict[tuple[str, str], list[Decision]] = {}
    for decision in finding.trace:
        column = [decision.device, decision.variant] if several else []
        name = name_of(decision.build, decision.twist, *column)
        why = say(decision.reason)
        why += " (laid over another build)" * decision.overlaid
        grouped.setdefault((name, why), []).append(decision)
    rows: list[Sequence[Cell]] = []
    for (name, reason), decisions in grouped.items():
        outcomes = [str(marks.of_run(decision)) for decision in decisions]
        counted = [f"{outcome} ×{outcomes.count(outcome)}".removesuffix(" ×1") for outcome in dict.fromkeys(outcomes)]
        for metric in judged:
            if values := [decision.metrics[metric] for decision in decisions if metric in decision.metrics]:
                counted.append(f"{metric} {metrics.figure(sum(values) / len(values), digits[metric])}")
        label = Ref(name, anchor_of(decisions[0].build, decisions[0].twist))
        rows.append([[label], [reason], [", ".join(counted)], [f"{sum(d.seconds for d in decisions):.1f} s"]])
    if most and len(rows) > most:
        rows[most // 2 : -(most // 2)] = [[["…"], [f"{len(rows) - most} more"], [""], [""]]]
    return Table(["build", "why", "result", "took"], rows)


def _rounded_up(value: float) -> str:
    """So that the figure as printed passes too."""
    if not 0 < value < math.inf:
        return f"{value:g}"
    unit = 10 ** (math.floor(math.log10(value)) - 1)
    return f"{math.ceil(value / unit) * unit:.2g}"


def _ends_apart(builds: Sequence[Build], marked: Set[str | None]) -> list[list[Build]]:
    """The first, the last and each that the verdict names stand alone."""
    alone = {build: at for at, build in enumerate(builds) if at in (0, len(builds) - 1) or build[0] in marked}
    return [list(part) for _, part in itertools.groupby(builds, key=alone.get)]


def _metric_cell(rows: Sequence[Row], name: str, digits: int) -> str:
    """For several builds that differ, the least and the greatest of their means."""
    texts = {_metric(row, name, digits) for row in rows if name in row.metrics}
    if len(texts) < 2:
        return "".join(texts)
    means = [row.metrics[name].mean for row in rows if name in row.metrics]
    finite = sorted(filter(math.isfinite, means))
    span = " to ".join(dict.fromkeys(number(mean, digits) for mean in finite[:1] + finite[-1:]))
    others = dict.fromkeys(metrics.figure(mean) for mean in means if not math.isfinite(mean))
    return ", ".join(filter(None, [span, *others]))


def _metric(row: Row, name: str, digits: int) -> str:
    summary = row.metrics[name]
    if not summary.runs:
        value = metrics.first_lost(summary.curve) or metrics.figure(summary.mean, digits)
        return f"{value}{', stopped early' if row.stopped_early else ''}"
    spread = f" ± {number(summary.spread, 2)}" if summary.spread else ""
    stopped = f", {row.stopped_early} more stopped early" if row.stopped_early else ""
    return f"{number(summary.mean, digits)}{spread} ({count(summary.runs, 'run')}{stopped}){_change(row, summary)}"


def _change(row: Row, summary: Summary) -> str:
    if not summary.change:
        return ""
    judged = {True: " (beyond noise)", False: " (within noise)", None: ""}[summary.beyond_noise]
    if summary.beyond_noise is False and row.outcome == "fail" and not summary.spread:
        judged = ""  # small, but with repeats that agree it is no noise, and it may be what crosses a bound
    return f", {'+' if summary.change > 0 else '−'}{number(abs(summary.change))}{judged}"


def _marked(finding: Finding) -> set[str | None]:
    verdict = finding.verdict
    return {verdict.after, verdict.first_fixed, *(each.commit for each in (finding.culprit, finding.fix) if each)}


def _on_another_day(build: str, twist: Override | None) -> str | None:
    """The build, if only the day of its dependencies is unusual."""
    return build if twist and twist == Override(day=twist.day) and twist.day else None


def _labels(finding: Finding, rows: Sequence[Row]) -> list[Span]:
    first = rows[0]
    if len(rows) > 1 and all(_on_another_day(row.build, row.twist) == first.build for row in rows):
        label = f"{short(first.build)} with the dependencies of {len(rows)} other days"
        return [Ref(label, anchor_of(first.build, first.twist))]
    marked = _marked(finding)
    shared = say(first.twist) if len(rows) > 1 and all(row.twist == first.twist for row in rows) else ""
    spans: list[Span] = []
    unnamed = 0
    for position, row in enumerate(rows):
        flags = ["(yanked)" * row.yanked, "(nightly)" * (row.kind == "nightly" and row.build != "nightly")]
        label = name_of(row.build, None if shared else row.twist, *flags, side_in_check(finding, row))
        if len(rows) <= MAX_LISTED or position in (0, len(rows) - 1) or row.build in marked:
            spans += [f", {unnamed} more"] * bool(unnamed)
            strong, unnamed = row.build in marked and (not row.twist or bool(row.twist.binaries)), 0
            spans += [", " if spans else "", Ref(label, anchor_of(row.build, row.twist), strong)]
        else:
            unnamed += 1
    return [*spans, f", each {shared}"] if shared else spans
