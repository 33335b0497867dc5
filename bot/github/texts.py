"""All parsing of what people write on GitHub. These are called through `bounded`."""

import hashlib
import json
import re
from dataclasses import dataclass, replace

from bot.recipe.command import command_line, parse_command
from bot.recipe.errors import BadInput, validate
from bot.recipe.markdown import blocks, without_code_spans
from bot.recipe.reader import Draft, prose_of, read_markdown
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


def command_name(line: str) -> str:
    return parse_command(line).name


def read_settings(operators: str, repositorys: str) -> Settings:
    fields = load_mapping(operators, f"`{OPERATOR_DEFAULTS}`") | load_mapping(repositorys, f"`{SETTINGS_PATH}`")
    try:
        return validate(Settings, fields)
    except BadInput as error:
        raise BadInput(f"In `{SETTINGS_PATH}`, {error}", error.example) from None


def with_report(own: Draft, report: str) -> Draft:
    """A command's own draft, over the issue's."""
    inherited = Draft(prose=prose_of(report)) if own.runs_something else read_markdown(report)
    return replace(
        own if own.runs_something else inherited,
        fields={**inherited.fields, **own.fields},
        prose=f"{own.prose}\n{inherited.prose}",
        notes=own.notes + inherited.notes,
    )


def fixed_issues(repository: str, title: str, body: str) -> list[int]:
    prose = [block.text for block in blocks(body) if block.language is None]
    text = without_code_spans("\n".join([title, *prose]))
    here = re.escape(repository)
    reference = rf"(?:(?:{here})?#|https?://[^/\s]+/{here}/issues/)(\d{{1,9}})\b"
    numbers = re.findall(rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +{reference}", text, re.IGNORECASE)
    return [int(number) for number in dict.fromkeys(numbers)][:MAX_FIXED_ISSUES]
