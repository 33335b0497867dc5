"""Finds `/repro` in a comment."""

import re
from dataclasses import dataclass, field
from typing import Any

from bot.recipe.errors import BadInput, suggestion
from bot.recipe.markdown import blocks, without_code_spans

SUBCOMMANDS = ("run", "bisect", "watch", "unwatch", "cancel", "rerun", "retract", "help")
COMMAND_LINE = re.compile(r"^ {0,3}/repro(?:[ \t]+(.*))?[.!]?$", re.MULTILINE | re.IGNORECASE)
PAIR = re.compile(r"""([\w-]+) ?=(?!=) ?("[^"]*"|'[^']*'|(?:[,<>=] +(?![\w-]+=(?!=))|\S)*)""")
SINGULARS = {"version": "versions", "device": "devices", "require": "requires"}
REPEATABLE = ("requires", "devices")
POLITE = {"please", "pls", "thanks", "this", "it"}


@dataclass(frozen=True)
class Command:
    name: str
    fields: dict[str, Any] = field(default_factory=dict)


def command_line(comment: str) -> str | None:
    """What follows the first `/repro` that starts a line outside quotations and code."""
    for block in blocks(comment):
        if block.language is None:
            lines = zip(block.text.split("\n"), without_code_spans(block.text).split("\n"), strict=True)
            for line, visible in lines:
                if COMMAND_LINE.match(visible) and (found := COMMAND_LINE.match(line)):
                    return (found[1] or "").strip()
    return None


def parse_command(line: str) -> Command:
    line = line.replace("`", "").translate(str.maketrans("“”‘’", "\"\"''"))
    fields: dict[str, Any] = {}
    for key, text in PAIR.findall(line):
        name = key.lower().replace("-", "_").lstrip("_")
        name = SINGULARS.get(name, name)
        value = text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text.strip("[]")
        if name in fields and name not in REPEATABLE:
            raise BadInput(f"`{name}` is given twice. Keep one.")
        fields[name] = f"{fields[name]},{value}" if name in fields else value
    words = [word.lower().strip(".,!") for word in PAIR.sub(" ", line).split()]
    words = [word for word in words if word and word not in POLITE]
    name = words.pop(0) if words and words[0] in SUBCOMMANDS else "run"
    if words and name != "retract":  # what follows `retract` is a reason, for people
        hint = (
            suggestion(words[0], SUBCOMMANDS) or " Fields are written `name=value`; `/repro help` lists the commands."
        )
        raise BadInput(f"`{words[0][:50]}` is not a command.{hint}", "/repro package=torch versions=>=1.4,<1.9")
    return Command(name, fields)
