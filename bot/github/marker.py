"""The hidden first line by which the bot knows its own posts."""

import re


def prefix(nonce: str) -> str:
    return f"<!-- reprobot {nonce} "


def is_ours(body: str | None) -> bool:
    """With a token the bot is a user like any other, so this is what tells its comments and issues."""
    return (body or "").startswith(prefix("").rstrip())


def marker(nonce: str, run_id: str | None = None, page: str | None = None) -> str:
    fields = "".join(f"{name}={value} " for name, value in (("run", run_id), ("page", page)) if value)
    return f"{prefix(nonce)}{fields}-->"


def read_marker(body: str) -> tuple[str | None, str | None]:
    """The run's id and the address of its page."""
    found = re.match(r"<!-- reprobot \w+ run=(\w+) (?:page=(https?://\S+) )?-->", body)
    return (found[1], found[2]) if found else (None, None)
