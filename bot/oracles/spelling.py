"""Compares values, not their spelling: `np.float64(1.0)` is `1.`, and white space is nothing."""

import functools
import re
from collections.abc import Set

from bot.recipe.claims import Quote

WRAPPED = re.compile(
    r"\b(?:np|numpy)\.(?:u?int|float|complex|str|bool)\w*\(([^()]*)\)|\b(?:np|numpy)\.(True|False|nan|inf)_?\b"
)
ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}\b|/tmp/\S+|<env>/\S+")
TOKEN = re.compile(r"(\d+\.\d*(?:e[-+]?\d+)?(?![\w.])|\d+e[-+]?\d+\b)|\w+|\S")
DIGITS = 12  # beyond these, floats differ between machines
Tokens = tuple[str, ...]


@functools.lru_cache(maxsize=8192)
def tokens(text: str) -> Tokens:
    plain = WRAPPED.sub(lambda found: found[1] or found[2] or "", ADDRESS.sub("…", text)).replace('"', "'")
    return tuple(_float(found[1]) if found[1] else found[0] for found in TOKEN.finditer(plain))


def lines_of(text: str) -> list[Tokens]:
    return [found for line in text.split("\n") if (found := tokens(line))]


def holds(quote: Quote, text: str) -> bool:
    """Whether the quote gives this very value, and does not merely contain its characters."""
    value, said = tokens(text), tokens(quote.text)
    if not value or value == said:
        return bool(value)
    if not quote.exact:
        return any(
            _stands_alone(said, at, len(value)) for at in range(len(said)) if said[at : at + len(value)] == value
        )
    own, lines = lines_of(text), lines_of(quote.text)
    if any(lines[at : at + len(own)] == own for at in range(len(lines))):
        return True
    return said[-len(value) :] == value and said[-len(value) - 1] in ("=", ">", ":", "#")


def holds_a_line(quote: Quote, lines: Set[Tokens]) -> bool:
    return quote.exact and any(len(line) > 2 and line in lines for line in lines_of(quote.text))


def _stands_alone(said: Tokens, at: int, length: int) -> bool:
    before, after = "".join(said[max(0, at - 1) : at]), "".join(said[at + length : at + length + 1])
    return not (before and before in "([{*/+-^._") and not (after and after in "([{*/+-^_=")


def _float(text: str) -> str:
    return repr(float(f"{float(text):.{DIGITS}g}"))
