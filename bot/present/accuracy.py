"""An accuracy table: its answer in words, the table itself, and the same cells as CSV."""

import csv
import io
import itertools
import math
import shlex
from collections.abc import Sequence

from bot.builds.model import PATCHED, short
from bot.model.finding import Cell, Finding
from bot.present.document import Block, Bullets, Fold, Paragraph, Span, Strong, Table
from bot.present.outcomes import MARKS
from bot.present.sentences import say

MAX_LINES = 24  # in a longer table, a model that passes throughout gets one
MAX_NAMED = 3
MAX_NOTES = 20
FORMULA_STARTS = tuple("=+-@\t\r")

Row = Sequence[Cell]  # one model, mode and device, by build


def rows_of(cells: Sequence[Cell]) -> list[Row]:
    return [list(row) for _, row in itertools.groupby(cells, key=lambda cell: cell.name)]


def failing_rows(finding: Finding) -> list[Row]:
    """Those that the verdict is about."""
    rows = [row for row in rows_of(finding.accuracy) if not row[0].known and _outcomes(row).count("fail")]
    return [row for row in rows if _kind(row) == finding.verdict.kind]


def count_of_cells(amount: int) -> str:
    return "One cell" if amount == 1 else f"{amount} cells"


def details(finding: Finding) -> list[str]:
    """What follows the title."""
    cells, rows = finding.accuracy, failing_rows(finding)
    sentences = [_failure(finding, row) for row in rows[:MAX_NAMED]]
    sentences += [f"The table has {len(rows) - MAX_NAMED} more."] * (len(rows) > MAX_NAMED)
    if finding.verdict.kind == "not_reproduced":
        sentences.append(f"{sum(cell.outcome == 'pass' for cell in cells)} of {len(cells)} cells pass.")
    if unjudged := sum(cell.outcome in ("unavailable", "other_failure") for cell in cells):
        sentences.append(f"{count_of_cells(unjudged)} could not be judged.")
    known = [row for row in rows_of(cells) if row[0].known and _outcomes(row)]
    if still := sum(_outcomes(row)[-1] == "fail" for row in known):
        sentences.append(f"{count_of_cells(still)} {'is' if still == 1 else 'are'} known to fail.")
    mended = [_name(finding, row[0]) for row in known if _outcomes(row)[-1] == "pass"]
    return sentences + [f"Known to fail, but passing now: {'; '.join(mended[:MAX_NOTES])}."] * bool(mended)


def accuracy_blocks(finding: Finding) -> list[Block]:
    blocks: list[Block] = [_table(finding), *_bisect_command(finding)]
    if notes := _notes(finding):
        blocks.append(Fold("Cells that did not pass", [Bullets(notes)], brief=True, key="cells-notes"))
    return [*blocks, Fold("Each cell", [_each_cell(finding.accuracy)], key="cells")] if finding.done else blocks


def history_fold(history: Sequence[Cell]) -> Fold:
    """`history` has the oldest build first."""
    builds = list(dict.fromkeys(cell.build for cell in history))
    by_name: dict[str, dict[str, Cell]] = {}
    for cell in history:
        by_name.setdefault(cell.name, {})[cell.build] = cell
    rows: list[list[list[Span]]] = [
        [[f"`{name}`"], *(_shown(own.get(each)) for each in builds)] for name, own in by_name.items()
    ]
    return Fold("Each cell's history", [Table(["Error against float64", *map(short, builds)], rows)], key="history")


def as_csv(cells: Sequence[Cell]) -> str:
    """With the fields of `--json`. No text starts as a spreadsheet's formula does."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(Cell.model_fields))
    writer.writeheader()
    for cell in cells:
        fields = cell.model_dump(context=say).items()
        writer.writerow({name: f"'{each}" if str(each).startswith(FORMULA_STARTS) else each for name, each in fields})
    return text.getvalue()


def _outcomes(row: Row) -> list[str]:
    return [cell.outcome for cell in row if cell.outcome in ("pass", "fail")]


def _kind(row: Row) -> str:
    outcomes = _outcomes(row)
    return "fixed" if outcomes[-1] == "pass" else "regression" if "pass" in outcomes else "always_fails"


def _name(finding: Finding, cell: Cell) -> str:
    several_devices = len({each.device for each in finding.accuracy}) > 1
    return f"`{cell.model}`, {cell.mode}{f' on {cell.device}' * several_devices}"


def _failure(finding: Finding, row: Row) -> str:
    failing = [cell for cell in row if cell.outcome == "fail"]
    cell = next((each for each in failing if each.layer), failing[-1])
    return f"{_name(finding, cell)}: {say(cell.detail)}.{_layer(cell)}"


def _layer(cell: Cell) -> str:
    what = "" if cell.departs == "output" else f"the {cell.departs} of "
    return f" It first departs in {what}`{cell.layer}` ({cell.layer_type})." if cell.layer else ""


def _figure(error: float) -> str:
    return f"{error:.0e}".replace("e-0", "e-").replace("e+00", "") if math.isfinite(error) else "not finite"


def _shown(cell: Cell | None) -> list[Span]:
    if not cell or not cell.outcome:
        return ["⏳" if cell else ""]
    if cell.outcome not in ("pass", "fail"):
        return [f"{MARKS[cell.outcome].emoji} {'cannot run' if cell.outcome == 'other_failure' else 'not judged'}"]
    error = "raises" if cell.error is None else _figure(cell.error)
    top1 = "" if cell.top1 is None else f", top-1 {cell.top1:.0%}"
    if cell.outcome == "pass":
        return [f"✅ {error}{top1}"]
    agrees = f", top-1 agrees in {cell.agreement:.0%}" if cell.agreement is not None and cell.agreement < 1 else ""
    return ["❌ ", Strong(error), f"{top1 or agrees}{', known' * cell.known}"]


def _table(finding: Finding) -> Table:
    """A model's modes that read the same share a line."""
    cells = finding.accuracy
    columns = list(dict.fromkeys((cell.device, cell.build) for cell in cells))
    by_place = {(cell.model, cell.mode, cell.device, cell.build): cell for cell in cells}
    modes = list(dict.fromkeys(cell.mode for cell in cells))
    is_long = len({(cell.model, cell.mode) for cell in cells}) > MAX_LINES
    lines: list[list[Sequence[Span]]] = []
    for model, own in itertools.groupby(cells, key=lambda cell: cell.model):
        alike: dict[tuple[tuple[Span, ...], ...], list[str]] = {}
        is_brief = is_long and all(cell.outcome == "pass" for cell in own)
        for mode in modes:
            shown = [["✅"] if is_brief else _shown(by_place.get((model, mode, *column))) for column in columns]
            alike.setdefault(tuple(map(tuple, shown)), []).append(mode)
        for at, (texts, some) in enumerate(alike.items()):
            named = f"all {len(modes)} modes" if some == modes and len(modes) > 2 else ", ".join(some)
            lines.append([["" if at else f"`{model}`"], [named], *texts])
    several_devices = len({device for device, _ in columns}) > 1
    header = [f"{short(build)}{f' {device}' * (several_devices or device != 'cpu')}" for device, build in columns]
    return Table(["Error against float64", "Mode", *header], lines)


def _notes(finding: Finding) -> list[str]:
    """Cells of one model that fared alike share one."""
    alike: dict[tuple[str, str], list[Cell]] = {}
    for cell in finding.accuracy:
        if cell.outcome not in ("pass", None):
            alike.setdefault((cell.model, f"{say(cell.detail).rstrip('.')}.{_layer(cell)}"), []).append(cell)
    notes = []
    for (model, why), cells in alike.items():
        modes = dict.fromkeys(cell.mode for cell in cells)
        builds = dict.fromkeys(f"{short(cell.build)} {cell.device}" for cell in cells)
        notes.append(f"`{model}`, {', '.join(modes)}, on {', '.join(builds)}: {why}")
    return notes[:MAX_NOTES] + [f"And {len(notes) - MAX_NOTES} more, which `--json` has."] * (len(notes) > MAX_NOTES)


def _each_cell(cells: Sequence[Cell]) -> Table:
    def figures(cell: Cell) -> list[str]:
        styles = ((cell.error, ".2g"), (cell.agreement, ".0%"), (cell.top1, ".0%"), (cell.seconds, ".2f"))
        return ["" if value is None else format(value, style) for value, style in styles]

    header = ["model", "mode", "build", "device", "error", "top-1 agrees", "top-1", "seconds"]
    rows = [[f"`{cell.model}`", cell.mode, short(cell.build), cell.device, *figures(cell)] for cell in cells]
    filled = [at for at in range(len(header)) if any(row[at] for row in rows)]
    return Table([header[at] for at in filled], [[[row[at]] for at in filled] for row in rows])


def _bisect_command(finding: Finding) -> list[Block]:
    verdict, rows = finding.verdict, failing_rows(finding)
    if finding.mode != "run" or finding.culprit or not (finding.done and rows and verdict.last_good):
        return []
    if str(verdict.first_bad).endswith(PATCHED):
        return []
    cell = rows[0][0]
    fields = f"models={shlex.quote(cell.model)} modes={cell.mode}{f' devices={cell.device}' * (cell.device != 'cpu')}"
    return [
        Paragraph([f"To find the commit: `/repro bisect {fields} good={verdict.last_good} bad={verdict.first_bad}`"])
    ]
