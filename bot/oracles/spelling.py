"""Compares values, not their spelling: `np.float64(1.0)` is `1.`, and white space is nothing."""

import ast
import functools
import math
import re
from collections.abc import Set

from bot.recipe import code
from bot.recipe.claims import Quote

WRAPPED = re.compile(
    r"\b(?:np|numpy)\.(?:u?int|float|complex|str|bool)\w*\(([^()]*)\)|\b(?:np|numpy)\.(True|False|nan|inf)_?\b"
)
ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}\b|/tmp/\S+|<env>/\S+")
TOKEN = re.compile(r"(\d+\.\d*(?:e[-+]?\d+)?(?![\w.])|\d+e[-+]?\d+\b)|\w+|\S")
FLOAT = re.compile(r"\d+\.\d+(e[-+]\d+)?|\de[-+]\d+")
# What a library adds to a value's text, and a reporter's settings or typing may change.
DETAIL = re.compile(r",\s*(?:dtype|weak_type|device|grad_fn|requires_grad)=[^,()]{1,60}")
KEYWORDS = re.compile(r"(?<=\()\w+=[^,()\[\]]+(?:,\s*\w+=[^,()\[\]]+)+(?=\))")
DIGITS = 12  # beyond these, floats differ between machines
Tokens = tuple[str, ...]


@functools.lru_cache(maxsize=8192)
def tokens(text: str) -> Tokens:
    plain = WRAPPED.sub(lambda found: found[1] or found[2] or "", ADDRESS.sub("…", text)).replace('"', "'")
    return tuple(_float(found[1]) if found[1] else found[0] for found in TOKEN.finditer(plain))


@functools.lru_cache(maxsize=8192)
def lines_of(text: str) -> list[Tokens]:
    return [found for line in text.split("\n") if (found := tokens(line))]


def holds(quote: Quote, text: str) -> bool:
    """Whether the quote gives this very value, and does not merely contain its characters."""
    if not _words(text) <= _words(quote.text):  # settles nearly every pair, of which there are many
        return False
    value, said = tokens(text), tokens(quote.text)
    if not value or _agree(said, value):
        return bool(value)
    if not quote.exact:
        spans = [at for at in range(len(said)) if _agree(said[at : at + len(value)], value)]
        return any(_stands_alone(said, at, len(value)) for at in spans)
    own, lines = lines_of(text), lines_of(quote.text)
    if any(all(map(_agree, lines[at:], own)) for at in range(len(lines) - len(own) + 1)):
        return True
    return _agree(said[-len(value) :], value) and said[-len(value) - 1] in ("=", ">", ":", "#")


@functools.lru_cache(maxsize=8192)
def without_details(text: str) -> str:
    """Free of its dtype and device, and with keyword arguments in one order."""
    return KEYWORDS.sub(lambda found: ", ".join(sorted(map(str.strip, found[0].split(",")))), DETAIL.sub("", text))


def as_numbers(value: Tokens) -> Tokens:
    """Where `2` is `2.0`."""
    return tuple(_float(token) if token.isascii() and token.isdigit() else token for token in value)


def same_literal(one: str, other: str) -> bool | None:
    """None unless both are Python literals."""
    if not all(map(_is_literal, (one, other))):
        return None
    return _agree(as_numbers(tokens(other)), as_numbers(tokens(one))) or one.strip("'\"") == other.strip("'\"")


def _is_literal(text: str) -> bool:
    parts = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.UnaryOp, ast.USub, ast.Load, ast.Expr)
    body = code.statements(text)
    return text == "nan" or (
        len(body) == 1 and "..." not in text and all(isinstance(n, parts) for n in ast.walk(body[0]))
    )


def coarse(value: Tokens) -> Tokens:
    """With three digits of each float, which a solver's last steps do not reach."""
    return tuple(f"{float(token):.3g}" if FLOAT.fullmatch(token) else token for token in value)


def holds_a_line(quote: Quote, lines: Set[Tokens]) -> bool:
    """A short line counts only where it is all that the quote says, and the words mark it."""
    said = lines_of(quote.text) if quote.exact and lines else []
    alone = len(said) == 1 and quote.role != "unknown"
    return any((alone or len(line) > 2) and line in lines for line in said)


@functools.lru_cache(maxsize=8192)
def _words(text: str) -> frozenset[str]:
    return frozenset(token for token in tokens(text) if not FLOAT.fullmatch(token))


def _agree(said: Tokens, value: Tokens) -> bool:
    return said == value or (len(said) == len(value) and all(map(_is_or_shortens, said, value)))


def _is_or_shortens(said: str, value: str) -> bool:
    """People paste a few digits of a float, and its last ones differ between machines."""
    if said == value or not FLOAT.fullmatch(said) or not FLOAT.fullmatch(value):
        return said == value
    digits = len(said.partition("e")[0].replace(".", "").lstrip("0"))
    return digits >= 4 and math.isclose(float(said), float(value), rel_tol=10 ** (1 - min(digits, 5)))


def _stands_alone(said: Tokens, at: int, length: int) -> bool:
    before, after = "".join(said[max(0, at - 1) : at]), "".join(said[at + length : at + length + 1])
    return not (before and before in "([{*/+-^._") and not (after and after in "([{*/+-^_=")


def _float(text: str) -> str:
    return repr(float(f"{float(text):.{DIGITS}g}"))
