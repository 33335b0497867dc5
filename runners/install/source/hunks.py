"""Applies a patch to texts. It knows nothing of files, so no path in a patch can lead anywhere."""

from collections.abc import Callable, Iterable

from runners.contract import FileChange, Hunk
from runners.errors import Misfit

Read = Callable[[str], str | None]  # a path's text, if there is such a file


def patched(changes: Iterable[FileChange], read: Read) -> dict[str, str | None]:
    """The new text of each path that changes; None for one that goes."""
    texts: dict[str, str | None] = {}
    for change in changes:
        old, new = (texts.get(path, read(path)) if path else None for path in (change.old, change.new))
        if change.old and old is None:
            raise Misfit(f"the patch does not apply: there is no `{change.old}`")
        if not change.old and new is not None:
            raise Misfit(f"the patch does not apply: `{change.new}` exists already")
        if change.old and not change.keeps_old:
            texts[change.old] = None
        if change.new:
            texts[change.new] = _with_hunks(old or "", change)
    return texts


def _with_hunks(text: str, change: FileChange) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    done: list[str] = []
    taken = offset = 0
    for hunk in change.hunks:
        at = _place_of(_side(hunk, "-"), lines, taken, hunk.line - 1 + offset)
        if at is None:
            is_in = _place_of(_side(hunk, "+"), lines, taken, 0) is not None
            why = "is in this build already" if is_in and _side(hunk, "+") else "does not fit this build's lines"
            raise Misfit(f"the patch does not apply: the hunk `{hunk.header}` of `{change.old}` {why}")
        done += lines[taken:at]
        taken, offset = at, at - hunk.line + 1
        for line in hunk.lines:
            done += {"+": [line[1:]], " ": lines[taken : taken + 1], "-": []}[line[0]]
            taken += line[0] != "+"
    return "".join(f"{line}\n" for line in (*done, *lines[taken:]))


def _side(hunk: Hunk, sign: str) -> list[str]:
    return [line[1:].rstrip() for line in hunk.lines if line[0] in (" ", sign)]


def _place_of(wanted: list[str], lines: list[str], first: int, likely: int) -> int | None:
    """As for git, all of a hunk's lines must be there, and the place nearest to its number counts."""
    if not wanted:
        return max(first, min(likely + 1, len(lines)))
    plain = [line.rstrip() for line in lines]
    starts = (at for at in range(first, len(lines)) if plain[at] == wanted[0])
    places = [at for at in starts if plain[at : at + len(wanted)] == wanted]
    return min(places, key=lambda at: abs(at - likely), default=None)
