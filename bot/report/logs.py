"""Each probe's output, under a heading that says what it was."""

from collections.abc import Iterable, Iterator

from bot.model.target import Record
from bot.report.wording import name_of
from runners.cache.blobs import Blobs


def heading(record: Record) -> str:
    target, result = record.target, record.result
    name = name_of(target.build, target.override, target.device, target.variant)
    if not result:
        return f"{name}, run {record.repeat + 1}: no result"
    ending = result.reason or result.signal or f"exit status {result.exit_code}"
    return f"{name}, run {record.repeat + 1}, seed {result.seed}: {ending}"


def probe_logs(records: Iterable[Record], blobs: Blobs) -> Iterator[tuple[str, str]]:
    """Once retention has removed a log, the excerpt in its result stands in."""
    for record in records:
        if result := record.result:
            whole = blobs.get(result.log)
            yield heading(record), whole.decode(errors="replace") if whole else result.stdout + result.stderr
