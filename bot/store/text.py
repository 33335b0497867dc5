"""Text that can be stored. JSON and file names can hold half of a surrogate pair, and UTF-8 cannot."""

import json
import re
from typing import TypeVar, cast

T = TypeVar("T")
LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(value: T) -> T:
    """Of a string, or anything that was read from JSON."""
    text, count = LONE_SURROGATE.subn("\N{REPLACEMENT CHARACTER}", json.dumps(value, ensure_ascii=False))
    return cast(T, json.loads(text)) if count else value
