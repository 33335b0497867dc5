"""A sweep's findings, a line for each, in the groups that a maintainer acts on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bot.model.finding import Finding
from bot.present import titles, wording
from bot.present.document import Block, Cell, Paragraph, Table
from bot.reasons import Reason
from bot.verdict.builder import no_verdict

GROUPS = {
    "fixed": "Already fixed",
    "regression": "Regression",
    "changed": "Changed",
    "always_fails": "Always fails",
    "not_reproduced": "Not reproduced",
    "script": "Needs a better script",
    "inconclusive": "No verdict",
}
OF_THE_SCRIPT = ("unread", "checks_nothing", "conflicting_failures", "neither", "unseeded_tensors", "one_draw")
TITLE_CHARS, DETAIL_CHARS = 60, 400


@dataclass(frozen=True)
class Entry:
    """Little enough to keep thousands of."""

    source: str | int
    title: str
    url: str | None
    group: str
    answer: str
    detail: str
    run_id: str
    unread: Reason | None = None  # why there is no run
    unchanged: bool = False

    @property
    def name(self) -> str:
        return f"#{self.source}" if isinstance(self.source, int) else self.source

    @property
    def line(self) -> str:
        return f"{self.name}: {self.answer}{' (unchanged)' * self.unchanged}"


def unread(why: Reason | None) -> Finding:
    return Finding(run_id="", verdict=no_verdict(why))


def entry_of(source: str | int, title: str, url: str | None, finding: Finding, *, unchanged: bool = False) -> Entry:
    group, why = _group(finding), finding.verdict.reason
    detail = "".join(span for span in wording.headline(finding) if isinstance(span, str)).strip()
    detail = _cut(detail, DETAIL_CHARS)
    answer = titles.title(finding) if finding.verdict.kind != "inconclusive" else detail.split(". ")[0].rstrip(".")
    return Entry(source, title, url, group, answer, detail, finding.run_id, None if finding.run_id else why, unchanged)


def in_order(entries: Sequence[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: list(GROUPS).index(entry.group))


def counts(entries: Sequence[Entry]) -> dict[str, int]:
    found = Counter(entry.group for entry in entries)
    return {group: found[group] for group in GROUPS if found[group]}


def compose_backlog(entries: Sequence[Entry]) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            [f"{e.name} {_cut(e.title, TITLE_CHARS)}"],
            [GROUPS[e.group]],
            [_cut(e.answer, 2 * TITLE_CHARS)],
            [e.run_id[:8]],
        ]
        for e in in_order(entries)
    ]
    totals = ", ".join(f"{GROUPS[group].lower()} {count}" for group, count in counts(entries).items())
    summary = Paragraph([f"{wording.count(len(entries), 'report')}{': ' * bool(totals)}{totals}."])
    return [Table(["report", "group", "finding", "run"], rows), summary] if rows else [summary]


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _group(finding: Finding) -> str:
    verdict = finding.verdict
    code, outcomes = verdict.reason and verdict.reason.code, {row.outcome for row in finding.rows}
    of_the_script = code in OF_THE_SCRIPT or "other_failure" in outcomes
    return "script" if verdict.kind == "inconclusive" and of_the_script else verdict.kind
