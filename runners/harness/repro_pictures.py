"""Stands in for a screen: draws matplotlib's figures, and collects them and the PNG files that a script wrote."""

import ast
import base64
import glob
import importlib
import io
import sys
from contextlib import suppress
from typing import Any, Dict, List

MAX_BYTES = 2 * 1000**2
MAX_PICTURES = 4
CELLS = 24  # on each side of a thumbnail


def draw(after: ast.stmt, last: bool, notebook: bool) -> None:
    """Many bugs raise only when a figure is drawn, which `show` does not do without a screen."""
    shows = any(isinstance(node, ast.Attribute) and node.attr in ("show", "pause") for node in ast.walk(after))
    for figure in _figures() if last or (shows and not isinstance(after, (ast.FunctionDef, ast.ClassDef))) else ():
        if notebook:
            figure.savefig(io.BytesIO(), format="png", bbox_inches="tight")
        else:
            figure.canvas.draw()


def collect() -> List[Dict[str, str]]:
    contents = []
    for path in sorted(glob.glob("*.png"))[:MAX_PICTURES]:
        with open(path, "rb") as file:
            contents.append(file.read(MAX_BYTES + 1))
    for figure in [] if contents else _figures():
        with suppress(Exception):  # `draw` has reported it
            saved = io.BytesIO()
            figure.savefig(saved, format="png")
            contents.append(saved.getvalue())
    return [
        {"png": base64.b64encode(content).decode(), "thumbnail": _thumbnail(content)}
        for content in contents
        if len(content) <= MAX_BYTES
    ]


def _figures() -> List[Any]:
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    return [manager.canvas.figure for manager in helpers.Gcf.get_all_fig_managers()][:MAX_PICTURES] if helpers else []


def _thumbnail(png: bytes) -> str:
    """Empty where the build has no Pillow; the pictures are then compared byte by byte."""
    try:
        image = importlib.import_module("PIL.Image")
        return str(image.open(io.BytesIO(png)).convert("L").resize((CELLS, CELLS), image.BOX).tobytes().hex())
    except (ImportError, OSError):
        return ""
