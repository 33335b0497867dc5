"""Lays a finding out: the answer first, in words; the evidence next; the rest folded away."""

from collections.abc import Mapping, Sequence

from bot.builds.model import short
from bot.model.finding import MAX_COMPARISONS, Finding, Shown
from bot.present import metrics, tables, titles, wording
from bot.present.accuracy import accuracy_blocks
from bot.present.changes import changed_lines
from bot.present.charts import charts, listed
from bot.present.document import (
    Block,
    Bullets,
    Cell,
    Code,
    Fold,
    Paragraph,
    Pictures,
    Span,
    Strong,
    Table,
    Verbatim,
    as_last_seen,
)
from bot.present.minimal import minimal_blocks
from bot.present.progress import Now, last_output, stage_of, status
from bot.present.sentences import say
from bot.recipe.drafted import Drafted

TRACE_LINES = 40
OUTPUT_CHARS = 1500
LISTED = 40  # changed packages, or reasons for having no evidence
METRIC_COLUMNS = 3  # of one table
CHARTS = 2
SCRIPT_FOLD = "script"


def compose(finding: Finding, *, whole: bool = False, now: Now | None = None) -> list[Block]:
    """`whole` leaves nothing out, for the run's page."""
    if not finding.done:
        return [
            *progress(finding, now),
            *([*charts(finding, now.in_hand if now else ()), *_trace(finding, whole)] if whole else []),
        ]
    blocks: list[Block] = [Paragraph(wording.headline(finding))]
    if culprit := wording.culprit_line(finding):
        blocks += [Paragraph(culprit), *changed_lines(finding, whole)]
    blocks += _draft(finding.draft) if finding.draft else []
    if finding.departure:
        blocks.append(Paragraph(wording.divergence_line(finding.departure)))
    telling = [c for c in finding.comparisons if c.difference.beyond_rounding or c.difference.mismatched_share]
    blocks += [Paragraph(wording.comparison_line(comparison)) for comparison in telling[:1]]
    blocks += [*_tables(finding), *minimal_blocks(finding)]
    if finding.comparisons:
        blocks.append(tables.comparisons_table(finding.comparisons))
    if len(finding.comparisons) >= MAX_COMPARISONS:
        blocks.append(Paragraph([f"Only the first {MAX_COMPARISONS} are listed, with any beyond rounding at the top."]))
    if finding.minimal and finding.shown and finding.shown.statement:  # or it reads as the rest of the smallest script
        blocks.append(Paragraph(["In the original script:"]))
    blocks += _shown(finding.shown, whole) if finding.shown else []
    if finding.assertion:
        blocks += [
            Paragraph(["For a verdict, add a check such as this, and run it again:"]),
            Code(finding.assertion, "python"),
        ]
    if finding.outputs and not finding.shown:
        for label, output in zip((finding.verdict.before, finding.verdict.after), finding.outputs, strict=True):
            blocks += [Paragraph([f"Output on {short(label or '')}:"]), _code(output, whole)]
    return [*blocks, *_charts(finding, whole), *_folds(finding, whole), *_trace(finding, whole)]


def progress(finding: Finding, now: Now | None = None) -> list[Block]:
    return [*status(finding, now), *_tables(finding), *last_output(now)]


def compose_checks(findings: Sequence[Finding], now: Mapping[str, Now] | None = None) -> list[Block]:
    """A line for each recipe, then each one's evidence. `now` is by the run's id."""
    going = now or {}
    if len(findings) == 1:
        (only,) = findings
        named = [Paragraph([f"Recipe `{only.name}`"])] if only.name else []
        return [*named, *compose(only, now=going.get(only.run_id))]
    summary: list[list[Cell]] = [
        [[f"`{f.name}`"], [Strong(titles.title(f)) if f.done else f"⏳ {stage_of(f, going.get(f.run_id))}"]]
        for f in findings
    ]
    folds = [Fold(f"{f.name}: {titles.title(f).lower()}", compose(f), brief=True) for f in findings if f.done]
    folds += [Fold(f"{f.name}: so far", progress(f, going.get(f.run_id))) for f in findings if not f.done and f.trace]
    return [Table(["recipe", "this change"], summary), *folds]


def _draft(draft: Drafted) -> list[Block]:
    said: list[Span] = [
        "A language model, ",
        Verbatim(draft.model),
        ", wrote this script from the report. Check that it fits.",
    ]
    return [Paragraph(said), Code(draft.script, "python")]


def _code(text: str, whole: bool, language: str = "text") -> Code:
    text = as_last_seen(text)
    if whole or len(text) <= OUTPUT_CHARS:
        return Code(text, language)
    return Code(f"{text[:OUTPUT_CHARS]}\n[... {len(text) - OUTPUT_CHARS} characters left out ...]", language)


def _charts(finding: Finding, whole: bool) -> list[Block]:
    found = charts(finding)
    if whole or len(found) <= CHARTS:
        return [*found]
    others = ", ".join(f"`{chart.metric}`" for chart in found[CHARTS:])
    return [*found[:CHARTS], Paragraph([f"The run's page also has the curves of {others}."])]


def _shown(shown: Shown, whole: bool) -> list[Block]:
    blocks: list[Block] = [_code(shown.statement, whole, "python")] if shown.statement else []
    if table := tables.shown_table(shown):
        blocks.append(table)
    else:
        for name, text in tables.shown_values(shown):
            blocks += [Paragraph([f"{name[0].upper()}{name[1:]}:"]), _code(text, whole)]
    drawn = [(short(each.build), picture) for each in shown.observed for picture in each.pictures]
    return [*blocks, Pictures(drawn)] if drawn else blocks


def _tables(finding: Finding) -> list[Block]:
    """Commits that only served a bisect between versions are in the trace."""
    if finding.accuracy:
        return accuracy_blocks(finding)
    versions = [row for row in finding.rows if row.kind != "commit"]
    rows = versions if versions and finding.done else finding.rows
    if any(row.twist and row.twist.saved_by for row in rows):
        return [tables.handover_grid(finding, rows)]
    if not rows:
        return []
    reference = next((each.reference for row in rows for each in row.metrics.values() if each.change), None)
    legend = [Paragraph([f"Mean ± standard deviation, and the change against {reference}."])] if reference else []
    names = metrics.in_order(finding)
    first, *rest = (names[at : at + METRIC_COLUMNS] for at in range(0, len(names) or 1, METRIC_COLUMNS))
    table, in_full = (tables.results_table(finding, rows, first, brief=brief) for brief in (True, False))
    blocks: list[Block] = [table, *legend]
    if table != in_full:
        blocks.append(Fold("Each build's values", [in_full], key="values"))
    if rest:
        others = [tables.results_table(finding, rows, some, brief=False) for some in rest]
        blocks.append(Fold(f"Other metrics: {', '.join(names[METRIC_COLUMNS:])}", others, brief=True, key="metrics"))
    return blocks


def _folds(finding: Finding, whole: bool) -> list[Block]:
    most = None if whole else LISTED
    folds = [*_failure(finding), *_without_evidence(finding, most), *_environment_difference(finding, most)]
    if finding.notes:
        folds.append(Fold("What was taken and assumed", [Bullets([*map(say, finding.notes)])], brief=True))
    if finding.script and not finding.draft:
        folds.append(Fold("The script that ran", [Code(finding.script, "python")], key=SCRIPT_FOLD))
    return folds


def _failure(finding: Finding) -> list[Block]:
    if not finding.failure and (finding.accuracy or not finding.symptom):
        return []
    symptom = " ".join(as_last_seen(say(finding.symptom)).split("\n"))
    output = as_last_seen(finding.failure or "")
    failure: list[Block] = [Paragraph([Verbatim(symptom)])] if symptom and symptom != output.strip() else []
    failure += [Code(output)] if finding.failure else []
    return [Fold("Failure", failure, brief=True)]


def _without_evidence(finding: Finding, most: int | None) -> list[Block]:
    builds_by_detail: dict[str, dict[str, None]] = {}
    for row in () if finding.accuracy else finding.rows:
        if row.outcome in titles.WITHOUT_EVIDENCE and row.detail:
            builds_by_detail.setdefault(say(row.detail), {})[wording.name_of(row.build, row.twist)] = None
    lines = [
        f"{listed([*builds], 8 if most else len(builds))}: {detail}" for detail, builds in builds_by_detail.items()
    ]
    shown = [Bullets(lines[:most]), *_left_out(lines[most:] if most else ())]
    return [Fold("Builds without evidence", shown, brief=True)] if lines else []


def _environment_difference(finding: Finding, most: int | None) -> list[Block]:
    changes = [each for each in finding.environment_difference if not each.unused]
    if all(each.package == finding.package for each in changes):
        return []
    rows = [[[change.package], [change.good or "absent"], [change.bad or "absent"]] for change in changes]
    table = Table(["package", "good", "bad"], rows[:most])
    return [Fold("Environment difference", [table, *_left_out(rows[most:] if most else ())])]


def _left_out(items: Sequence[object]) -> list[Block]:
    return [Paragraph([f"And {len(items)} more, which the run's page and `reprobot show` have."])] if items else []


def _trace(finding: Finding, whole: bool) -> list[Block]:
    if not finding.trace:
        return []
    title = f"How this was decided ({wording.count(len(finding.trace), 'run')})"
    return [Fold(title, [tables.trace_table(finding, None if whole else TRACE_LINES)], key="trace")]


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
            *([*_tables(finding), *minimal_blocks(finding)] if finding else []),
        ]
    return blocks
