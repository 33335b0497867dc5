"""What commits change, line by line."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from bot.builds.model import ChangedLine
from runners.contract import Coverage
from runners.fetch.git import Mirror

PATCH = ("--patch", "--unified=0", "--no-prefix", "--no-renames", "--no-ext-diff", "--no-textconv")
HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@ ?(.*)")
MAX_FILES = 1000
MAX_LINE_CHARS = 200

Ran = Mapping[str, Mapping[int, str]]  # by file and line, the function that it ran in


class Edit(NamedTuple):
    commit: str
    file: str
    added: bool
    number: int  # in the file that has it
    text: str
    heading: str  # of its hunk


def files_changed(repository: Mirror, command: Sequence[str], stdin: str = "") -> dict[str, list[str]]:
    """By commit. `command` is a `log` or a `diff-tree`."""
    listing = repository.git(*command, "--name-only", "--no-renames", "-z", "--format=%x01%H", stdin=stdin) or ""
    entries = (entry.replace("\0\n", "\0").split("\0") for entry in listing.split("\1")[1:])
    return {commit: list(filter(None, files)) for commit, *files in entries}


def edits(repository: Mirror, command: Sequence[str], files: Iterable[str], stdin: str = "") -> Iterator[Edit]:
    """`command` is a `diff`, or a `log` or `diff-tree` whose format is a NUL and the hash."""
    paths = [f":(literal){file}" for file in sorted(files)[:MAX_FILES]]
    patch = repository.git("-c", "core.quotePath=false", *command, *PATCH, "--", *paths, stdin=stdin) if paths else None
    commit = file = heading = ""
    numbers: list[int] = []  # the next on the old side and on the new; empty between files
    for line in (patch or "").split("\n"):
        if numbers and line[:1] in ("-", "+"):
            added = line[0] == "+"
            yield Edit(commit, file, added, numbers[added], line[1:], heading)
            numbers[added] += 1
        elif line.startswith("\0"):
            commit = line[1:]
        elif line.startswith("diff "):
            numbers = []
        elif line.startswith(("--- ", "+++ ")) and line[4:] != "/dev/null":
            file = line[4:].rstrip("\t")
        elif hunk := HUNK.match(line):
            numbers, heading = [int(hunk[1]), int(hunk[2])], hunk[3]


def in_tree(installed: Iterable[str], tracked: Iterable[str]) -> dict[str, str]:
    """For paths below site-packages, those in the repository, which may have `src/` or the like before them."""
    by_end: dict[str, str] = {}
    for path in sorted(tracked, key=len, reverse=True):
        by_end |= {path.partition("/")[2]: path, path: path}
    return {path: by_end[path] for path in installed if path in by_end}


def ran_in(coverage: Coverage, tracked: Iterable[str]) -> Ran:
    return {
        file: {line: function for function, lines in coverage.files[path].items() for line in lines}
        for path, file in in_tree(coverage.files, tracked).items()
    }


def changes_that_ran(repository: Mirror, old: str, new: str, coverage: Sequence[Coverage]) -> list[ChangedLine]:
    """The lines that `new` removes and the script ran on `old`, and those that it adds and the script runs."""
    listing = repository.git("diff", "--name-only", "--no-renames", "-z", old, new) or ""
    sides = [ran_in(each, listing.split("\0")) for each in coverage]
    return [
        ChangedLine(file=edit.file, number=edit.number, added=edit.added, text=edit.text[:MAX_LINE_CHARS])
        for edit in edits(repository, ["diff", old, new], {file for side in sides for file in side})
        if edit.number in sides[edit.added].get(edit.file, ())
    ]
