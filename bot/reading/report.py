"""A report taken apart: its pieces of code, and the passages of prose and output around them."""

import ast
import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from bot.reading import snippets
from bot.reading.markdown import Block
from bot.reading.snippets import Entry
from bot.recipe import code

PYTHON_LABELS = {"python", "py", "python3", "py3", "pycon", "ipython", "ipython3", "python-repl", "pytb"}
# Reporters label Python as anything; only these labels are believed when they say that it is not.
OTHER_LANGUAGES = {"yaml", "yml", "json", "toml", "ini", "diff", "patch", "c", "cpp", "c++", "cuda", "cmake", "mlir"}
ANNOUNCES_OUTPUT = re.compile(
    r"\b(outputs?|results?|outcome|gives?|gave|get|got|returns?|prints?|yields?|shows?|produces?|expected|be|is)"
    r"[^\w.]*(\.\.\.)?\s*$",  # a sentence that has ended announces nothing
    re.I,
)
COMMENT = re.compile(r"(?:^|(?<=\s))#+([^\n]*)")
STATEMENT_START = re.compile(r"assert |print\(|(?:\w+ = )?(\w+)(?:\.\w+)*\(")
MAX_PIECES = 40


@dataclass(frozen=True)
class Passage:
    text: str
    kind: Literal["prose", "output", "comment"]
    statement: str | None = None  # the code that it directly follows
    occurrence: int | None = None  # how often the same code has stood before


@dataclass(frozen=True)
class Piece:
    """The code of one block."""

    entries: Sequence[Entry]
    introduction: str = ""  # the last line of prose before it

    @property
    def source(self) -> str:
        return "\n".join(entry.source for entry in self.entries).strip("\n") + "\n"

    @property
    def imports(self) -> bool:
        return _imports(self.source)


@dataclass
class Report:
    pieces: list[Piece] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    corrections: list[Piece] = field(default_factory=list)  # from the reporter's later comments, oldest first
    unparsed: str | None = None  # labelled as Python, perhaps for a newer one than ours
    dropped: list[str] = field(default_factory=list)  # lines that look like code, and do not parse
    _typed: Counter[str] = field(default_factory=Counter)

    def add(self, blocks: Sequence[Block]) -> "Report":
        defined: set[str] = set()
        for block in _join_unfenced(blocks):
            wanted = block.language not in OTHER_LANGUAGES and len(self.pieces) < MAX_PIECES
            found = snippets.entries(block.text, prose=block.language is None) if wanted else []
            before = self.passages[-1].text.strip() if self.passages and self.passages[-1].kind == "prose" else ""
            piece = Piece([entry for entry in found if entry.source.strip()], before.rpartition("\n")[2][-200:])
            if self._is_code(piece, defined):
                self.pieces.append(piece)
                defined |= code.names(piece.source)[0]
                self.dropped += _unparsed_code(found, defined)
                self._add_passages(found, "prose" if block.language is None else "output")
            elif block.language not in ("yaml", "yml", "diff", "patch"):
                self.passages.append(Passage(block.text, "prose" if block.language is None else "output"))
            stray = block.language in PYTHON_LABELS and _imports(block.text) and not self.unparsed
            if stray and not any(entry.at_prompt for entry in found) and not piece.imports:
                self.unparsed = textwrap.dedent(block.text)
        return self

    def _is_code(self, piece: Piece, defined: set[str]) -> bool:
        """Output such as `tensor([1.])` is a call too, but one that uses nothing which the report has defined."""
        body = code.statements(piece.source)
        if any(entry.at_prompt for entry in piece.entries):
            return bool(body)
        if any(code.acts(node) and not isinstance(node, ast.Expr) for node in body):
            return True
        if not self.pieces:
            return any(map(code.acts, body))
        announced = self.passages and ANNOUNCES_OUTPUT.search(self.passages[-1].text[-60:]) and not _is_chain(body)
        follows = code.names(piece.source)[1] & (defined | {"print"}) or code.only_imports(self.pieces[-1].source)
        return bool(follows and not announced) or bool(body and piece.source.startswith("print("))

    def _add_passages(self, entries: Sequence[Entry], kind: Literal["prose", "output"]) -> None:
        last = None
        for entry in entries:
            last = next(reversed(code.statement_sources(entry.source)), last if not entry.at_prompt else None)
            self._typed.update(code.statement_sources(entry.source))
            occurrence = self._typed[last] - 1 if last else None
            if comments := COMMENT.findall(entry.source.replace(snippets.TIMED, "")):
                self.passages.append(Passage("\n".join(comments), "comment", last, occurrence))
            if text := textwrap.dedent("\n".join(entry.output)).strip("\n"):
                self.passages.append(Passage(text, kind, last if kind == "output" else None, occurrence))


def _unparsed_code(entries: Sequence[Entry], defined: set[str]) -> list[str]:
    """What was taken for output, though it starts as only a statement does."""
    firsts = [entry.output[0].strip() for entry in entries if entry.output and not entry.at_prompt]
    starts = [(line, STATEMENT_START.match(line)) for line in firsts]
    return [line for line, start in starts if start and start[1] in (None, *defined) and not code.parse(line)]


def _is_chain(body: Sequence[ast.stmt]) -> bool:
    """As in `load(data).tolist()`. No value is shown like that."""
    methods = (node.func for each in body for node in ast.walk(each) if isinstance(node, ast.Call))
    return any(isinstance(each, ast.Attribute) and isinstance(each.value, ast.Call | ast.Subscript) for each in methods)


def _imports(source: str) -> bool:
    return any(snippets.IMPORT.match(line.strip()) for line in source.splitlines())


def _join_unfenced(blocks: Sequence[Block]) -> list[Block]:
    """In unfenced code, Markdown takes an indented part that follows a blank line for a block of its own."""
    groups: list[tuple[Block, list[str]]] = []
    is_open = False
    for block in blocks:
        if is_open and block.indented:
            groups[-1][1].append("\n" + textwrap.indent(block.text, "    ").rstrip("\n"))
        elif is_open and block.language is None:
            groups[-1][1].append(block.text)
        else:
            groups.append((block, [block.text]))
            is_open = block.language is None and _imports(block.text)
    return [Block("\n".join(texts), first.line, first.language) for first, texts in groups]
