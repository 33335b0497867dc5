"""Recognises "saved by one release, and loaded by another"."""

import ast
import re
from collections.abc import Sequence

from bot.reading.report import Piece
from bot.recipe import code
from bot.recipe.claims import Handover

VERSION = re.compile(r"(?<![\w.])v?(\d{1,4}(?:\.\d{1,3}){1,2})(?!\.?\d)")
WRITES = re.compile(r"save|dump|write|export|to_|open")
READS = re.compile(r"load|read|restore|from_|open")


def read_handover(pieces: Sequence[Piece]) -> tuple[Handover, list[str]] | None:
    """The half that saves, and the parts of the half that loads. Each must name its own version, and both one file."""
    for at, piece in enumerate(pieces[1:], 1):
        saving = "\n".join(each.source for each in pieces[:at])
        saved_by = next(filter(None, map(_version_of, pieces[:at])), None)
        if (
            saved_by
            and _version_of(piece) not in (None, saved_by)
            and _files(saving, WRITES) & _files(piece.source, READS)
        ):
            loading = [each.source for each in pieces[at:]]
            shared = _definitions(saving) if code.undefined_names("\n".join(loading)) else []
            return Handover(script=saving, version=saved_by), [*shared, *loading]
    return None


def _version_of(piece: Piece) -> str | None:
    """In the words before it, or in a comment on its first line."""
    first = piece.source.partition("\n")[0]
    found = VERSION.findall(first if first.startswith("#") else "") or VERSION.findall(piece.introduction)
    return found[0] if len(set(found)) == 1 else None


def _files(script: str, verb: re.Pattern[str]) -> set[str]:
    calls = [node for node in code.nodes_of(script) if isinstance(node, ast.Call) and verb.search(code.called(node))]
    return {
        each.value
        for call in calls
        for each in call.args
        if isinstance(each, ast.Constant) and isinstance(each.value, str) and len(each.value) > 2
    }


def _definitions(script: str) -> list[str]:
    kinds = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
    return [f"{ast.unparse(each)}\n" for each in code.statements(script) if isinstance(each, kinds)]
