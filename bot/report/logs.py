"""Each probe's output, under a heading that says what it was."""

from collections.abc import Iterable, Iterator

from bot.search.task import Record
from bot.search.verdicts import short
from runners.cache.blobs import Blobs


def heading(record: Record) -> str:
    trial, result = record.trial, record.result
    name = " ".join(filter(None, [short(trial.build), trial.twist, trial.device, trial.variant]))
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
