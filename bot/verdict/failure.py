"""The part of a failing probe's output that shows the failure."""

import re

from runners.contract import Result
from runners.instruments.tails import tail

MAX_CHARS = 3000
CRASH_LINES = 60
LAST_LINES = 12  # where nothing marks the start of the failure
LEAD_UP_LINES = 5  # so little output is likely to be about the failure
# Not a traceback that goes on from another exception's.
CRASH = re.compile(r"(?<!occurred:\n\n)(?<!exception:\n\n)Traceback \(most recent call last\):|Fatal Python error: ")


def failure_in(result: Result) -> str | None:
    starts = [found.start() for found in CRASH.finditer(result.stderr)]
    if starts:
        # A script ends at its last error. A report's statements go on after their first, which may cause the others.
        start = starts[0] if result.statements else starts[-1]
        lead_up = [each for each in (result.stdout, result.stderr[:start]) if _is_brief(each)]
        crash = tail(result.stderr[start:], lines=CRASH_LINES, chars=MAX_CHARS)
        parts = [*(tail(each, lines=LEAD_UP_LINES, chars=MAX_CHARS) for each in lead_up), crash]
    else:
        lines = LEAD_UP_LINES if result.stderr.strip() else LAST_LINES
        parts = [
            tail(result.stdout, lines=lines, chars=MAX_CHARS // 2),
            tail(result.stderr, lines=LAST_LINES, chars=MAX_CHARS // 2),
        ]
    return "\n".join(filter(None, parts)) or None


def _is_brief(text: str) -> bool:
    return len(text.splitlines()) <= LEAD_UP_LINES and len(text) <= MAX_CHARS // 3
