"""All parsing of what people write on GitHub. These are called through `bounded`."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.reading.command import command_line
from bot.reading.markdown import Block, blocks, without_code_spans
from bot.reading.reader import Draft, read_markdown
from bot.recipe.errors import BadInput, validate
from bot.recipe.settings import SETTINGS_PATH, Settings
from bot.recipe.yaml_text import load_mapping

OPERATOR_DEFAULTS = "defaults.yml"
MAX_FIXED_ISSUES = 10


@dataclass(frozen=True)
class Order:
    """What a comment asks for. `digests` tell an edit of that from an edit of the prose; the first is stored."""

    line: str
    digests: tuple[str, str]


def read_order(body: str) -> Order | None:
    if (line := command_line(body)) is None:
        return None
    code = [block.text for block in blocks(body) if block.language is not None]
    # The second is format 1's. No migration can replace those, since the store does not hold a comment's text.
    first, second = (
        hashlib.sha256(text.encode()).hexdigest() for text in (json.dumps([line, code]), repr((line, code)))
    )
    return Order(line, (first, second))


def own_draft(body: str) -> Draft:
    """What a command's comment says. Code that one of its sentences mentions does not replace the issue's script."""
    draft = read_markdown(body)
    set_apart = [
        without_code_spans(block.text) if block.language is None else f"`````{block.language}\n{block.text}\n`````"
        for block in blocks(body)
        if not _is_diff(block)
    ]
    if draft.report and not read_markdown(re.sub(r"(?im)^ *+/repro.*", "", "\n\n".join(set_apart))).runs_something:
        return Draft({name: value for name, value in draft.fields.items() if name != "script"}, draft.prose)
    return draft


def diff_in(body: str) -> str:
    return "\n".join(block.text for block in blocks(body) if _is_diff(block))


def _is_diff(block: Block) -> bool:
    return block.language in ("diff", "patch") or (block.language == "" and block.text.startswith("diff --git "))


def read_settings(operators: str, repositorys: str) -> Settings:
    fields = load_mapping(operators, f"`{OPERATOR_DEFAULTS}`") | load_mapping(repositorys, f"`{SETTINGS_PATH}`")
    try:
        return validate(Settings, fields)
    except BadInput as error:
        raise BadInput(f"In `{SETTINGS_PATH}`, {error}", error.example) from None


def visible_prose(texts: Sequence[str]) -> list[str]:
    return [block.text for text in texts for block in blocks(text) if block.language is None]


def fixed_issues(repository: str, title: str, body: str) -> list[int]:
    text = without_code_spans("\n".join([title, *visible_prose([body])]))
    here = re.escape(repository)
    reference = rf"(?:(?:{here})?#|https?://[^/\s]+/{here}/issues/)(\d{{1,9}})\b"
    numbers = re.findall(rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +{reference}", text, re.IGNORECASE)
    return [int(number) for number in dict.fromkeys(numbers)][:MAX_FIXED_ISSUES]
