"""The lines that a library has logged, without their times and process numbers."""

import re

from runners.instruments.bench import Bench, Ending, Fields
from runners.instruments.outcome import without_paths

MAX_LINES = 200
MAX_CHARS = 300


def set_up(bench: Bench) -> None:
    """The variable that turns a log on comes with the report's command."""


def read(bench: Bench, ending: Ending) -> Fields:
    pattern = bench.probe.log_line
    return {"logged": lines_in(without_paths(ending.execution.log, bench.installed), pattern)} if pattern else {}


def lines_in(text: str, pattern: str) -> list[tuple[str, str]]:
    matches = (re.search(pattern, line[: 2 * MAX_CHARS]) for line in text.splitlines())
    lines = ((each["source"], each["text"].strip()[:MAX_CHARS]) for each in matches if each and each["text"].strip())
    return list(dict.fromkeys(lines))[:MAX_LINES]
