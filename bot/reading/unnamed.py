"""Reads a text that comes with no file name to tell what it is."""

import re

from bot.reading.markdown import MAX_REPORT_CHARS
from bot.reading.notebook import MAX_NOTEBOOK_CHARS
from bot.reading.reader import Draft, read_text
from bot.recipe import code
from bot.recipe.errors import BadInput

MAX_CHARS = MAX_NOTEBOOK_CHARS
NOTEBOOK = re.compile(r'\s*\{\s*"(cells|metadata|nbformat)"')
FENCE = re.compile(r"^ {0,3}(```|~~~)", re.MULTILINE)
RECIPE_FIELD = re.compile(r"^(script|command|models):", re.MULTILINE | re.IGNORECASE)


def read_unnamed(text: str) -> Draft:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    limit = MAX_CHARS if NOTEBOOK.match(text) else MAX_REPORT_CHARS
    if len(text) > limit:
        raise BadInput(f"The source is longer than the limit of {limit:,} characters.")
    return read_text(f"source.{_suffix_of(text)}", text)


def _suffix_of(text: str) -> str:
    """A word or a heading may be valid Python too, so a script must do something."""
    if NOTEBOOK.match(text):
        return "ipynb"
    if any(map(code.acts, code.statements(text))):
        return "py"
    return "yaml" if RECIPE_FIELD.search(text) and not FENCE.search(text) else "md"
