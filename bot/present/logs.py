"""Each probe's output, under a heading that says what it was."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bot.model.target import Record
from bot.present.document import as_last_seen
from bot.present.wording import count, name_of
from runners.cache.blobs import Blobs
from runners.contract import Result

EXPIRED = "The whole log is no longer kept. This is the excerpt that stays with the result."
STDOUT, STDERR, BOTH = "Standard output", "Standard error", "Output"


@dataclass(frozen=True)
class Log:
    streams: dict[str, str]  # by title
    note: str = ""

    @property
    def text(self) -> str:
        titled = len(self.streams) > 1
        parts = [f"--- {title} ---\n" * titled + text for title, text in self.streams.items()]
        return "\n".join([f"[{self.note}]"] * bool(self.note) + parts)


def heading(record: Record) -> str:
    target = record.target
    return f"{name_of(target.build, target.override, target.device, target.variant)}, {run_heading(record)}"


def run_heading(record: Record) -> str:
    if not (result := record.result):
        return f"run {record.repeat + 1}: no result"
    if result.screened and (override := record.target.override):
        failed = sum(each.exit_code != 0 for each in result.screened)
        return f"batch {override.batch}: {failed} of {count(len(result.screened), 'script')} failed"
    ending = result.reason or result.signal or f"exit status {result.exit_code}"
    return f"run {record.repeat + 1}, seed {result.seed}: {ending}"


def log_of(result: Result, blobs: Blobs) -> Log:
    """Once retention has removed a log, the excerpt in its result stands in."""
    whole = blobs.get(result.log)
    streams = {STDOUT: result.stdout, STDERR: result.stderr}
    if whole:
        text, stdout = whole.decode(errors="replace"), blobs.get(result.whole_stdout)
        first = stdout.decode(errors="replace") if stdout else result.stdout
        # Where one stream follows the other, each gets a title, so that their order is not taken for that of time.
        streams = {STDOUT: first, STDERR: text.removeprefix(first)} if text.startswith(first) else {BOTH: text}
    shown = {title: as_last_seen(text) for title, text in streams.items() if text}
    return Log(shown, EXPIRED if result.log and not whole else "")


def probe_logs(records: Iterable[Record], blobs: Blobs) -> Iterator[tuple[str, str]]:
    return ((heading(record), log_of(record.result, blobs).text) for record in records if record.result)
