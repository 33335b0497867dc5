"""Lays a finding out: the answer first, in words; the evidence next; the rest folded away."""

from collections.abc import Sequence

from bot.builds.model import short
from bot.model.finding import Finding, Shown
from bot.report import tables, wording
from bot.report.document import Block, Bullets, Cell, Code, Fold, Paragraph, Pictures, Strong, Table
from bot.report.sentences import say

TRACE_LINES = 40
OUTPUT_CHARS = 1500


def compose(finding: Finding, *, whole: bool = False) -> list[Block]:
    """`whole` leaves nothing out, for the run's page."""
    if not finding.done:
        return [*progress(finding), *_folds(finding, whole)[-1:]] if whole else progress(finding)
    blocks: list[Block] = [Paragraph(wording.headline(finding))]
    if culprit := wording.culprit_line(finding):
        blocks.append(Paragraph(culprit))
    if finding.departure:
        blocks.append(Paragraph(wording.divergence_line(finding.departure)))
    telling = [c for c in finding.comparisons if c.difference.beyond_rounding or c.difference.mismatched_share]
    blocks += [Paragraph(wording.comparison_line(comparison)) for comparison in telling[:1]]
    blocks += _tables(finding)
    if finding.comparisons:
        blocks.append(tables.comparisons_table(finding.comparisons))
    blocks += _shown(finding.shown) if finding.shown else []
    if finding.assertion:
        blocks += [
            Paragraph(["For a verdict, add a check such as this, and run it again:"]),
            Code(finding.assertion, "python"),
        ]
    if finding.outputs and not finding.shown:
        for label, output in zip((finding.verdict.last_good, finding.verdict.first_bad), finding.outputs, strict=True):
            blocks += [Paragraph([f"Output on {short(label or '')}:"]), Code(output[:OUTPUT_CHARS])]
    return [*blocks, *tables.charts(finding), *_folds(finding, whole)]


def progress(finding: Finding) -> list[Block]:
    """No verdict yet: one that a repeat may still overturn is not worth a reader's time."""
    done = sum(decision.outcome is not None for decision in finding.trace)
    state = f" {wording.count(done, 'probe')} done." if finding.trace else " Waiting for a runner."
    absent = [say(v.reason) for v in finding.verdicts if v.reason and v.reason.code == "no_runner"]
    opening = Strong("Running." if finding.trace else "Queued.")
    return [Paragraph([opening, state, *(f" {wording.sentence(r)}" for r in dict.fromkeys(absent))]), *_tables(finding)]


def compose_checks(findings: Sequence[Finding]) -> list[Block]:
    """A line for each recipe, then each one's evidence."""
    summary: list[list[Cell]] = [
        [[f"`{f.name}`"], [Strong(wording.title(f)) if f.done else "⏳ running"]] for f in findings
    ]
    folds = [Fold(f"{f.name}: {wording.title(f).lower()}", compose(f), brief=True) for f in findings if f.done]
    return [Table(["recipe", "this change"], summary), *folds] if len(findings) > 1 else _named(findings[0])


def _named(finding: Finding) -> list[Block]:
    return [Paragraph([f"Recipe `{finding.name}`"]), *compose(finding)] if finding.name else compose(finding)


def _shown(shown: Shown) -> list[Block]:
    blocks: list[Block] = [Code(shown.statement[:OUTPUT_CHARS], "python")] if shown.statement else []
    if table := tables.shown_table(shown):
        blocks.append(table)
    else:
        for name, text in tables.shown_values(shown):
            blocks += [Paragraph([f"{name[0].upper()}{name[1:]}:"]), Code(text[:OUTPUT_CHARS])]
    drawn = [(short(each.build), picture) for each in shown.observed for picture in each.pictures]
    return [*blocks, Pictures(drawn)] if drawn else blocks


def _tables(finding: Finding) -> list[Block]:
    """Commits that only served a bisect between versions are in the trace."""
    versions = [row for row in finding.rows if row.kind != "commit"]
    rows = versions if versions and finding.done else finding.rows
    reference = next((each.reference for row in rows for each in row.metrics.values() if each.change), None)
    legend = [Paragraph([f"Mean ± standard deviation, and the change against {reference}."])] if reference else []
    return [tables.results_table(finding, rows), *legend] if rows else []


def _folds(finding: Finding, whole: bool) -> list[Block]:
    folds: list[Block] = []
    if finding.failure or finding.symptom:
        symptom: list[Block] = (
            [Paragraph([f"`{say(finding.symptom).replace('`', chr(39))}`"])] if finding.symptom else []
        )
        folds.append(Fold("Failure", [*symptom, *([Code(finding.failure)] if finding.failure else [])], brief=True))
    builds_by_detail: dict[str, dict[str, None]] = {}
    for row in finding.rows:
        if row.outcome in ("unavailable", "other_failure") and row.detail:
            builds_by_detail.setdefault(say(row.detail), {})[wording.name_of(row.build, row.twist)] = None
    if builds_by_detail:
        lines = [f"{', '.join(list(builds)[:8])}: {detail}" for detail, builds in builds_by_detail.items()]
        folds.append(Fold("Builds without evidence", [Bullets(lines[:20])], brief=True))
    if changes := finding.environment_difference:
        rows = [[[change.package], [change.good or "absent"], [change.bad or "absent"]] for change in changes]
        folds.append(Fold("Environment difference", [Table(["package", "good", "bad"], rows if whole else rows[:40])]))
    if finding.notes:
        folds.append(Fold("What was taken and assumed", [Bullets([*map(say, finding.notes)])], brief=True))
    if finding.script:
        folds.append(Fold("The script that ran", [Code(finding.script, "python")]))
    if finding.trace:
        trace = tables.trace_table(finding, None if whole else TRACE_LINES)
        folds.append(Fold(f"How this was decided ({wording.count(len(finding.trace), 'probe')})", [trace]))
    return folds


def with_state(state: str, finding: Finding | None, blocks: Sequence[Block]) -> Sequence[Block]:
    """A cancelled run has no verdict, and a retracted one no longer stands."""
    if state == "retracted":
        return [
            Paragraph([Strong("Retracted."), " A maintainer has withdrawn this verdict."]),
            Fold("What it said", blocks),
        ]
    if state == "cancelled":
        reached = wording.range_reached(finding) if finding else ""
        return [
            Paragraph([Strong("Cancelled."), " No verdict was reached.", reached]),
            *(_tables(finding) if finding else []),
        ]
    return blocks
