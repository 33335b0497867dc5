"""Finds the parts of a comment or issue that its author wrote and that a reader sees."""

import html
import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from bot.recipe.errors import BadInput
from runners.instruments.metrics import COLOURS

MAX_REPORT_CHARS = 300_000
FENCE = re.compile(r"\s*+(`{3,}|~{3,})")
CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)((?:[^\n]|\n(?![ \t]{0,80}\n)){1,2000}?)(?<!`)\1(?!`)")
QUOTATION = re.compile(r" {0,3}(?:(?:[-*+]|\d{1,9}[.)]) {1,4}){0,5}>")
ENDS_QUOTATION = re.compile(r"\s*+$| {0,3}(?:#{1,6} |```|~~~|[-*+] |1[.)] )")


@dataclass(frozen=True)
class Block:
    text: str
    line: int
    language: str | None  # "" for code with no label, None for prose
    indented: bool = False  # code by its indentation alone


def blocks(text: str) -> list[Block]:
    """Code and prose in order, without quotations and hidden comments."""
    if len(text) > MAX_REPORT_CHARS:
        raise BadInput(f"The text has {len(text):,} characters; the limit is {MAX_REPORT_CHARS:,}.")
    source = _prepare(text)
    lines = source.split("\n")
    parser = MarkdownIt("commonmark", {"html": False}).disable(["inline", "blockquote", "reference", "lheading"])
    found = []
    prose = [True] * len(lines)
    for token in parser.parse(source):
        if token.map and token.type in ("fence", "code_block"):
            start, end = token.map
            prose[start:end] = [False] * (end - start)
            language = re.split(r"[\s,:}]", token.info.strip().lstrip("{.").lower())[0]
            found.append(Block(token.content, start, language, token.type == "code_block"))
    start = 0
    for number, is_prose in enumerate([*prose, False]):
        if not is_prose:
            if "".join(lines[start:number]).strip():
                found.append(Block("\n".join(lines[start:number]), start, None))
            start = number + 1
    return sorted(found, key=lambda block: block.line)


def code_spans(prose: str) -> list[str]:
    return [found[2] for found in CODE_SPAN.finditer(prose)]


def without_code_spans(prose: str) -> str:
    """Keeps the line breaks, and a mark where each span stood."""
    return CODE_SPAN.sub(lambda found: "\n".join("·" for _ in found[0].split("\n")), prose)


def _prepare(text: str) -> str:
    """Drops hidden comments and quotations, and fences what people paste bare: `<pre>` blocks and `>>>` transcripts.

    Quotations go here because the Markdown parser takes quadratic time over them.
    """
    kept: list[str] = []
    fence = opened_at = ""
    hidden = in_pre = in_transcript = in_quotation = False
    for line in re.split(r"\r\n?|\n", COLOURS.sub("", text).removeprefix("\ufeff").replace("\xa0", " ")):
        opening = FENCE.match(line)
        in_quotation = in_quotation and not ENDS_QUOTATION.match(line)
        if fence:
            before = line.rstrip().rstrip(fence[0])
            if line.rstrip().endswith(fence) and fence[0] * 3 not in before and (fence[0] == "`" or not before.strip()):
                kept += [before] if before.strip() else []  # people close a fence at the end of their last line
                line, fence = opened_at + fence, ""
        elif hidden or line.lstrip().startswith("<!--"):
            hidden = "-->" not in line
            line = line.partition("-->")[2]
        elif in_pre or line.lstrip().startswith("<pre"):
            kept += [] if in_pre else ["````"]
            in_pre = "</pre>" not in line
            line = html.unescape(re.sub(r"</?(pre|code)\b[^<>]*>", "", line)) + ("" if in_pre else "\n````")
        elif in_transcript and (not line.strip() or opening):
            kept.append("````")
            in_transcript = False
            fence = opening[1] if opening else ""
        elif opening and "`" not in line[opening.end() :]:
            fence, opened_at = opening[1], opening[0].removesuffix(opening[1])
        elif not in_transcript and re.match(r">>> (?!/repro)|In \[\d+\]: ", line):
            kept.append("````pycon")
            in_transcript = True
        elif not in_transcript and (in_quotation or QUOTATION.match(line)):
            line, in_quotation = "", bool(line.strip("> "))
        elif "<!--" in line and "<!--" in without_code_spans(line) and not line.startswith(("    ", "\t")):
            line, _, rest = line.partition("<!--")
            hidden = "-->" not in rest
            line += rest.partition("-->")[2]
        kept.append(line)
    return "\n".join(kept)
