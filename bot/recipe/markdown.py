"""Finds the parts of a comment or issue that its author wrote and that a reader sees."""

import html
import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from bot.recipe.errors import BadInput
from runners.readings import COLOURS

MAX_REPORT_CHARS = 300_000
FENCE = re.compile(r"\s*(`{3,}|~{3,})")


@dataclass(frozen=True)
class Block:
    text: str
    line: int
    language: str | None  # "" for code with no label, None for prose


def blocks(text: str) -> list[Block]:
    """Code and prose in order, without quotations and hidden comments."""
    if len(text) > MAX_REPORT_CHARS:
        raise BadInput(f"The text has {len(text):,} characters; the limit is {MAX_REPORT_CHARS:,}.")
    source = _prepare(text)
    lines = source.split("\n")
    parser = MarkdownIt("commonmark", {"html": False}).disable("inline")
    found = []
    prose = [True] * len(lines)
    quoted = 0
    for token in parser.parse(source):
        quoted += {"blockquote_open": 1, "blockquote_close": -1}.get(token.type, 0)
        if token.map and token.type in ("blockquote_open", "fence", "code_block"):
            start, end = token.map
            prose[start:end] = [False] * (end - start)
            if token.type != "blockquote_open" and not quoted:
                language = re.split(r"[\s,:}]", token.info.strip().lstrip("{.").lower())[0]
                found.append(Block(token.content, start, language))
    start = 0
    for number, is_prose in enumerate([*prose, False]):
        if not is_prose:
            if "".join(lines[start:number]).strip():
                found.append(Block("\n".join(lines[start:number]), start, None))
            start = number + 1
    return sorted(found, key=lambda block: block.line)


def without_code_spans(prose: str) -> str:
    """Keeps the line breaks, and a mark where each span stood."""
    span = r"(?<!`)(`{1,3})(?!`)((?:[^\n]|\n(?!\s*\n)){1,2000}?)(?<!`)\1(?!`)"
    return re.sub(span, lambda found: "\n".join("·" for _ in found[0].split("\n")), prose)


def _prepare(text: str) -> str:
    """Drops hidden comments, and fences what people paste bare: `<pre>` blocks and `>>>` transcripts."""
    kept: list[str] = []
    fence = ""
    hidden = in_pre = in_transcript = False
    for line in re.split(r"\r\n?|\n", COLOURS.sub("", text).removeprefix("\ufeff").replace("\xa0", " ")):
        opening = FENCE.match(line)
        if fence:
            fence = "" if line.strip().startswith(fence) and not line.strip().strip(fence[0]) else fence
        elif hidden or line.lstrip().startswith("<!--"):
            hidden = "-->" not in line
            line = line.partition("-->")[2]
        elif in_pre or line.lstrip().startswith("<pre"):
            kept += [] if in_pre else ["````"]
            in_pre = "</pre>" not in line
            line = html.unescape(re.sub(r"</?(pre|code)\b[^>]*>", "", line)) + ("" if in_pre else "\n````")
        elif in_transcript and (not line.strip() or opening):
            kept.append("````")
            in_transcript = False
            fence = opening[1] if opening else ""
        elif opening and "`" not in line[opening.end() :]:
            fence = opening[1]
        elif not in_transcript and re.match(r">>> (?!/repro)|In \[\d+\]: ", line):
            kept.append("````pycon")
            in_transcript = True
        elif "<!--" in without_code_spans(line) and not line.startswith(("    ", "\t")):
            line, _, rest = line.partition("<!--")
            hidden = "-->" not in rest
            line += rest.partition("-->")[2]
        kept.append(line)
    return "\n".join(kept)
