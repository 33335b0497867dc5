"""Renders a report for GitHub. Text stays text: it cannot mention, link, close a fence or forge our marker."""

import html
import re
from collections.abc import Sequence
from urllib.parse import quote

from bot.present import mermaid
from bot.present.document import (
    Block,
    Bullets,
    Cell,
    Chart,
    Code,
    Fold,
    Link,
    Paragraph,
    Pictures,
    Ref,
    Span,
    Strong,
    Table,
    Verbatim,
    pieces,
    printable,
)

MAX_BYTES = 60_000  # GitHub's limits are 65,535 and 65,536 characters; the rest is for the marker and footer
ZERO_WIDTH = "\u200b"
# An underscore inside a word is no emphasis, and a `>` matters only where it starts a line.
SPECIAL = re.compile(r"[\\`*\[\]<|~$&!]|(?<![^\W_])_|_(?![^\W_])")


def render(blocks: Sequence[Block]) -> str:
    """When it is too long, the largest parts go; the first, which is the answer, stays."""
    parts = [_block(block) for block in blocks]
    if _size(parts) <= MAX_BYTES:
        return "\n\n".join(parts)
    while _size(parts) > MAX_BYTES and len(parts) > 1:
        parts.remove(max(parts[1:], key=len))
    answer = parts[0] if _size(parts) <= MAX_BYTES else parts[0][: MAX_BYTES // 4].replace("`", "'").replace("<", "‹")
    return "\n\n".join([answer, *parts[1:], "_Shortened to fit. `reprobot show` has all of it._"])


def inline(spans: Cell, *, in_table: bool = False) -> str:
    line = "".join(_span(span, in_table) for span in spans).strip()
    return re.sub(r"^(\d*)([#>+=-]|(?<=\d)[.)](?= ))", r"\1\\\2", line)


def _size(parts: Sequence[str]) -> int:
    return sum(len(part.encode()) + 2 for part in parts)


def _defuse(text: str) -> str:
    return re.sub(r"@(?=\w)|<(?=!--)", rf"\g<0>{ZERO_WIDTH}", text)


def _span(span: Span, in_table: bool) -> str:
    if isinstance(span, Ref):
        return _span(span.unlinked, in_table)
    if isinstance(span, Strong):
        return f"**{_span(span.text.strip(), in_table)}**"
    if isinstance(span, Link):
        return f"[{_span(span.text, in_table)}]({quote(span.url, safe=':/?=&%#')})"
    if isinstance(span, Verbatim):
        return _code_span(span.visible, in_table)
    rendered: list[str] = []
    for piece, is_code in pieces(span):
        if is_code:
            # Two spans side by side would read as one with a longer fence.
            rendered.append(ZERO_WIDTH * bool(rendered and rendered[-1].endswith("`")) + _code_span(piece, in_table))
        else:
            rendered.append(re.sub(r"(#|GH-)(?=\d)", rf"\1{ZERO_WIDTH}", SPECIAL.sub(r"\\\g<0>", _defuse(piece))))
    return "".join(rendered)


def _code_span(text: str, in_table: bool) -> str:
    code = _defuse(text).replace("\\|", f"\\{ZERO_WIDTH}|").replace("|", "\\|") if in_table else _defuse(text)
    fence = _fence(code, 1)
    # Markdown takes one space off each side, unless there are only spaces.
    padding = " " if code.strip() and code != code.strip(" `") else ""
    return f"{fence}{padding}{code}{padding}{fence}"


def _fence(code: str, shortest: int) -> str:
    return "`" * max(shortest, 1 + max(map(len, re.findall(r"`+", code)), default=0))


def _block(block: Block) -> str:
    match block:
        case Paragraph(spans):
            return inline(spans)
        case Bullets(items):
            return "\n".join(f"- {inline([item])}" for item in items)
        case Table(header, rows):
            lines = [[inline(cell, in_table=True) for cell in row] for row in ([[name] for name in header], *rows)]
            lines.insert(1, ["---"] * len(header))
            return "\n".join(f"| {' | '.join(line)} |" for line in lines)
        case Code(text, language):
            body = _defuse(printable(text)).rstrip("\n")
            fence = _fence(body, 3)
            return f"{fence}{language}\n{body}\n{fence}"
        case Chart():
            source, legend = mermaid.draw(block)
            return f"```mermaid\n{source}\n```\n\n" * bool(source) + inline([legend])
        case Pictures():
            return inline([block.caption])
        case Fold(title, blocks):
            summary = html.escape(_defuse(" ".join(printable(title).split()))).replace("#", f"#{ZERO_WIDTH}")
            return "\n\n".join([f"<details><summary>{summary}</summary>", *map(_block, blocks), "</details>"])
