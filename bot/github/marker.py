"""The hidden first line by which the bot knows its own posts."""

import re
from contextlib import suppress

from bot.github.said import Said

OPENING = "<!-- reprobot"
SAID = re.compile(r"<!-- reprobot (\w+) [^>\n]*--><!-- said (\{[^>\n]{0,500}\}) -->")


def is_ours(body: str | None, nonce: str | None = None) -> bool:
    """With a token the bot is a user like any other, so this is what tells its posts, or the one with this nonce."""
    return (body or "").startswith(f"{OPENING} {nonce} " if nonce else OPENING)


def marker(nonce: str, run_id: str | None = None, page: str | None = None, said: Said | None = None) -> str:
    fields = "".join(f"{name}={value} " for name, value in (("run", run_id), ("page", page)) if value)
    verdict = f"<!-- said {said.model_dump_json(exclude_defaults=True)} -->" if said else ""
    return f"{OPENING} {nonce} {fields}-->{verdict}"


def said_in(body: str | None) -> tuple[str, Said] | None:
    """With the post's nonce."""
    with suppress(ValueError):
        if found := SAID.match(body or ""):
            return found[1], Said.model_validate_json(found[2])
    return None


def read_marker(body: str) -> tuple[str | None, str | None]:
    """The run's id and the address of its page."""
    found = re.match(r"<!-- reprobot \w+ run=(\w+) (?:page=(https?://\S+) )?-->", body)
    return (found[1], found[2]) if found else (None, None)
