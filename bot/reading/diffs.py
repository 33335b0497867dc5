"""Reads a diff as git, `git format-patch`, GitHub or `diff -u` writes it, also once it has been pasted."""

import codecs
import re
from collections import deque
from contextlib import suppress
from email.utils import parsedate_to_datetime

from bot.recipe.errors import BadInput
from bot.recipe.patch import Patch
from runners.contract import LEAVES_THE_TREE, FileChange, Hunk

MAX_PATCH_CHARS = 2_000_000
HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
GIT_HEADER = re.compile(r"diff --git (\"(?:[^\"\\]|\\.)+\"|(?:\w/)?(.+)(?= (?:\w/)?\2$)|\S+) (.+)")
WITHOUT_EFFECT = re.compile(r"(^|/)tests/|\.(md|rst|pyi)$")  # need not apply
COLOUR = re.compile(r"\x1b\[[\d;]*m")
NOTHING = "/dev/null"


def read_patch(text: str, day: str | None = None) -> Patch:
    """`day` is that of the commit which it was made against, where the text itself does not tell."""
    if len(text) > MAX_PATCH_CHARS:
        raise BadInput(f"The patch is longer than the limit of {MAX_PATCH_CHARS:,} characters.")
    lines = deque(COLOUR.sub("", text).replace("\r\n", "\n").removesuffix("\n").split("\n"))
    changes, binary = [], []
    while lines:
        if not _starts_a_file(lines):
            lines.popleft()
            continue
        change, is_binary = _read_file(lines)
        changes.append(change)
        binary += change.paths if is_binary else []
    if not changes:
        raise BadInput("No diff was found in the patch. Make one with `git diff` or `git format-patch`.")
    kept = [each for each in changes if not all(map(WITHOUT_EFFECT.search, each.paths))]
    if not kept:
        raise BadInput("The patch changes only tests and documents.")
    return Patch(changes=tuple(kept), binary=tuple(binary), day=day or _day_in(text))


def _starts_a_file(lines: deque[str]) -> bool:
    is_plain = lines[0].startswith("--- ") and len(lines) > 1 and lines[1].startswith("+++ ")
    return is_plain or bool(GIT_HEADER.fullmatch(lines[0]))


def _read_file(lines: deque[str]) -> tuple[FileChange, bool]:
    """With whether it is binary."""
    headers = [lines.popleft()]
    while lines and not lines[0].startswith(("@@", "diff --git ", "From ")) and not headers[-1].startswith("+++ "):
        headers.append(lines.popleft())
    old, new = _names(headers)
    for path in filter(None, (old, new)):
        if LEAVES_THE_TREE.search(path):
            raise BadInput(f"The patch names `{path}`, which is not inside a repository.")
    if any(re.fullmatch(r"(new( file)? mode|index \S+) 120000", line) for line in headers):
        raise BadInput(f"The patch makes `{new}` a link, which could lead out of the package.")
    hunks = []
    while lines and (header := HUNK.match(lines[0])):
        lines.popleft()
        hunks.append(_read_hunk(header, lines, new or old))
    if lines and re.match(r"@@|\+|-(?!-)", lines[0]):
        raise BadInput(f"In the patch, a hunk of `{new or old}` does not fit its `@@` line. Make the diff again.")
    change = FileChange(old=old, new=new, hunks=tuple(hunks), keeps_old=any(x.startswith("copy ") for x in headers))
    return change, any(line.startswith(("Binary files ", "GIT binary patch")) for line in headers)


def _names(headers: list[str]) -> tuple[str | None, str | None]:
    def after(*starts: str) -> str | None:
        found = (line.removeprefix(start) for line in headers for start in starts if line.startswith(start))
        return next(map(_unquoted, found), None)

    if (old := after("rename from ", "copy from ")) and (new := after("rename to ", "copy to ")):
        return old, new
    named = GIT_HEADER.fullmatch(headers[0])
    old, new = (_unquoted(named[1]), _unquoted(named[3])) if named else (str(after("--- ")), str(after("+++ ")))
    is_new, is_deleted = after("--- ") == NOTHING or after("new file "), after("+++ ") == NOTHING or after("deleted ")
    if NOTHING in (old, new):
        path = re.sub(r"^[ab]/", "", old if is_deleted else new)
    else:  # the two differ in a prefix such as `a/`, or in an ending such as `.orig`
        has_prefixes = old != new and old.partition("/")[2] == new.partition("/")[2] != ""
        path = new.partition("/")[2] if has_prefixes else new
    return None if is_new else path, None if is_deleted else path


def _unquoted(name: str) -> str:
    """git quotes a name that is not plain ASCII, and `diff` puts a time after it."""
    name = name.partition("\t")[0].rstrip()
    with suppress(ValueError):
        return codecs.escape_decode(name[1:-1].encode())[0].decode() if name.startswith('"') else name
    return name


def _read_hunk(header: re.Match[str], lines: deque[str], path: str | None) -> Hunk:
    """An editor strips the space from an empty line of context, and such lines from the end."""
    old, new = int(header[2] or 1), int(header[3] or 1)
    body = []
    while lines and (old > 0 or new > 0 or lines[0].startswith("\\")) and lines[0][:1] in ("", *" +-\\"):
        line = lines.popleft() or " "
        old, new = old - (line[0] in " -"), new - (line[0] in " +")
        body += [] if line[0] == "\\" else [line]
    if old != new or old < 0 or (old and lines):
        raise BadInput(f"In the patch, the hunk `{header[0]}` of `{path}` is cut short, or has lost its indentation.")
    return Hunk(header=header[0], line=int(header[1]), lines=tuple(body))


def _day_in(text: str) -> str | None:
    with suppress(ValueError):
        dated = re.search(r"^Date: (.+)", text, re.MULTILINE)
        return dated and parsedate_to_datetime(dated[1]).date().isoformat()
    return None
