"""A run's probes as its page lists them: by build, each with what it showed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.model.finding import Finding
from bot.model.target import Record
from bot.present import metrics
from bot.present.logs import Log, log_of, run_heading
from bot.present.outcomes import RUNNING, Mark, Marks
from bot.present.sentences import say
from bot.present.tables import anchor_of
from bot.present.wording import name_of
from runners.cache.blobs import Blobs

UNJUDGED, UNFINISHED = Mark("▫️", "not judged"), Mark("➖", "did not finish")
SAVED_CHARS, SAVED_CHARS_OF_ONE = 2_000_000, 100_000  # of the logs in a saved page


@dataclass(frozen=True)
class Probe:
    id: str
    record: Record
    mark: Mark
    summary: str


@dataclass(frozen=True)
class Build:
    name: str
    anchor: str
    commit: str | None
    marks: list[tuple[str, Mark]]  # of its rows, each with its device and variant where there are several
    probes: list[Probe] = field(default_factory=list)


def by_build(finding: Finding, records: Mapping[str, Record], *, going: bool) -> list[Build]:
    """In the table's order. A build that could not be tried has a place too, since its row leads here."""
    marks, builds = Marks(finding), {}
    targets = [*(row.target for row in finding.rows), *(record.target for record in records.values())]
    several = len({(target.device, target.variant) for target in targets}) > 1
    commits = {record.target.build: record.environment.source for record in records.values()}
    for target in targets:
        source, anchor = commits.get(target.build), anchor_of(target.build, target.override)
        builds[anchor] = Build(name_of(target.build, target.override), anchor, source.commit if source else None, [])
    for row in finding.rows:
        column = " ".join(filter(None, [row.device, row.variant])) * several
        why = f"{column} {say(row.detail)}".strip() if not row.runs else column
        builds[anchor_of(row.build, row.twist)].marks.append((why, marks.of_row(row)))
    digits = {name: metrics.digits_for(finding, name) for name in metrics.in_order(finding)[:1]}
    for at, (probe_id, record) in enumerate(records.items()):
        target, result = record.target, record.result
        decision = finding.trace[at] if at < len(finding.trace) else None
        waiting = UNJUDGED if result else RUNNING if going else UNFINISHED
        parts = [run_heading(record)]
        if result:
            values = {name: result.metrics[name][-1][1] for name in digits if name in result.metrics}
            parts += [f"{name} {metrics.figure(value, digits[name])}" for name, value in values.items()]
            parts.append(f"{result.run_seconds:.1f} s")
        mark = marks.of_run(decision) if decision and decision.outcome else waiting
        where = [target.device, target.variant] if several else []
        probe = Probe(probe_id, record, mark, " ".join(filter(None, [*where, ", ".join(parts)])))
        builds[anchor_of(target.build, target.override)].probes.append(probe)
    return list(builds.values())


def saved_logs(builds: Sequence[Build], blobs: Blobs, share: float) -> dict[str, Log]:
    """As many as fit. Each build's first failure and first pass come before anyone's repeats."""
    turns = []
    for build in builds:
        seen: list[object] = []
        for probe in build.probes:
            seen.append((probe.record.target, probe.mark))
            turns.append((seen.count(seen[-1]), probe.mark.tone != "fail", probe))
    logs, room = {}, int(SAVED_CHARS * share)
    of_one = min(SAVED_CHARS_OF_ONE, room)
    for *_, probe in sorted(turns, key=lambda turn: turn[:2]):
        if probe.record.result and room > 0:
            log = log_of(probe.record.result, blobs)
            logs[probe.id] = Log({title: _ends(text, of_one // 4) for title, text in log.streams.items()}, log.note)
            room -= len(logs[probe.id].text)
    return logs


def _ends(text: str, each: int) -> str:
    if len(text) <= 2 * each:
        return text
    return (
        f"{text[:each]}\n[... {len(text) - 2 * each} characters left out; `reprobot logs` has them ...]\n{text[-each:]}"
    )
