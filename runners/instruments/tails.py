"""The end of a script's output, in whole lines."""

LINE_CHARS = 1000
EARLIER = "[... earlier lines left out ...]"


def tail(text: str, *, lines: int, chars: int) -> str:
    """Of a line that a progress bar has redrawn, only the last state counts."""
    every = text.rstrip().lstrip("\n").rsplit("\n", lines)
    kept: list[str] = []
    for line in reversed(every[-lines:]):
        seen = line.rstrip("\r").rpartition("\r")[2]
        seen = seen if len(seen) <= LINE_CHARS else f"{seen[:LINE_CHARS]} [...]"
        chars -= len(seen) + 1
        if chars < 0:
            break
        kept.insert(0, seen)
    return "\n".join(kept if len(kept) == len(every) else [EARLIER, *kept])
