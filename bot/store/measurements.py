"""The cells of accuracy tables, which are kept for their history."""

from bot.builds.model import PATCHED
from bot.builds.releases.selection import version_of
from bot.model.finding import Cell, Finding
from bot.store.database import Database

HISTORY_BUILDS = 14


def keep(database: Database, finding: Finding) -> None:
    """Not a proposed change's, which may never land."""
    landed = [cell for cell in finding.accuracy if finding.mode != "check" and not cell.build.endswith(PATCHED)]
    for cell in landed:
        place = (finding.run_id, finding.name or "", cell.model, cell.mode, cell.device, cell.build)
        database.execute("REPLACE INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?)", *place, cell.model_dump_json())


def history_of(database: Database, finding: Finding, scope: str) -> list[Cell]:
    """Of the finding's cells, in the same repository and suite: the last measurement on each of the newest builds."""
    sql = (
        "SELECT cell FROM measurements JOIN runs ON id = run_id WHERE suite = ? AND model = ? AND mode = ? "
        "AND device = ? AND scope = ? AND state = 'done' ORDER BY measurements.rowid DESC LIMIT ?"
    )
    cells = []
    for place in dict.fromkeys((cell.model, cell.mode, cell.device) for cell in finding.accuracy):
        cells += database.models(Cell, sql, finding.name or "", *place, scope, 4 * HISTORY_BUILDS)[::-1]
    builds = list(dict.fromkeys(cell.build for cell in cells))
    if all(map(version_of, builds)):  # commits stay in the order in which they were measured
        builds.sort(key=version_of)  # type: ignore[arg-type]
    return [cell for build in builds[-HISTORY_BUILDS:] for cell in cells if cell.build == build]
