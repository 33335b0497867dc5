"""Finds `/repro` in a comment."""

import re
from dataclasses import dataclass, field
from typing import Any

from bot.reading.markdown import blocks, without_code_spans
from bot.recipe.errors import BadInput, suggestion

SUBCOMMANDS = ("run", "accuracy", "bisect", "minimize", "watch", "unwatch", "cancel", "rerun", "retract", "help")
COMMAND_LINE = re.compile(r"^ {0,3}/repro(?:[ \t]+(.*))?[.!]?$", re.MULTILINE | re.IGNORECASE)
MAX_COMMAND_CHARS = 4000
PAIR = re.compile(r"""(?<![\w-])([\w-]+) ?=(?!=) ?("[^"]*"|'[^']*'|(?:[,<>=] +(?![\w-]+=(?!=))|\S)*)""")
SINGULARS = {"version": "versions", "device": "devices", "require": "requires", "model": "models", "mode": "modes"}
REPEATABLE = ("requires", "devices", "models", "modes")
LISTS = (*REPEATABLE, "versions")
END = re.compile(r".*\d.*|main|master|head|latest|nightly", re.IGNORECASE)
POLITE = {"please", "pls", "thanks", "this", "it"}


@dataclass(frozen=True)
class Command:
    name: str
    fields: dict[str, Any] = field(default_factory=dict)
    patch: str | None = None  # the pull request that it names


def may_hold_command(comment: str) -> bool:
    """True wherever `command_line` finds one. It parses nothing, so it is safe on anybody's text."""
    # The line may seem to start after a hidden comment's `-->`, or after the `m` of a colour code.
    return bool(re.search(r"(?<![^\s>m\ufeff])/repro(?![\w/-])", comment, re.IGNORECASE))


def looks_like_command(comment: str) -> bool:
    """A guess as cheap as `may_hold_command`, for telling a stranger why nothing runs."""
    outside_fences = "\n".join(comment.replace("\r", "\n").replace("\xa0", " ").split("```")[::2])
    return bool(COMMAND_LINE.search(outside_fences))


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
    if len(line) > MAX_COMMAND_CHARS:
        raise BadInput(
            f"The command is longer than {MAX_COMMAND_CHARS:,} characters. Put its fields in a `yaml` block."
        )
    line = line.replace("`", "").translate(str.maketrans("“”‘’\t\xa0", "\"\"''  "))
    fields, words = _fields(line), _words(line)
    patch = fields.pop("patch", None)
    name = words.pop(0).lower() if words and words[0].lower() in SUBCOMMANDS else "run"
    if name == "bisect" and not {"good", "bad"} & set(fields) and (ends := _ends(words)):
        return Command(name, fields | ends, patch)
    if name == "accuracy" and words and all(re.search("[/:]", word) for word in words):  # as on the command line
        return Command(name, {**fields, "models": ",".join([*words, fields.get("models", "")])}, patch)
    if name == "bisect" and words:
        raise BadInput("A bisect takes two ends, the good one first, or none.", "/repro bisect good=1.5.1 bad=1.6.0")
    if words and name != "retract":  # what follows `retract` is a reason, for people
        hint = (
            suggestion(words[0], SUBCOMMANDS) or " Fields are written `name=value`; `/repro help` lists the commands."
        )
        raise BadInput(f"`{words[0][:50]}` is not a command.{hint}", "/repro versions=>=1.4,<1.9")
    return Command(name, fields, patch)


def _fields(line: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, text in PAIR.findall(line):
        name = key.lower().replace("-", "_").lstrip("_")
        name = SINGULARS.get(name, name)
        value = text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
        if value == text and name in LISTS and value.startswith("["):
            value = re.sub(r"""['"]""", "", value[1:].removesuffix("]"))
        if name in fields and name not in REPEATABLE:
            raise BadInput(f"`{name}` is given twice. Keep one.")
        fields[name] = f"{fields[name]},{value}" if name in fields else value
    return fields


def _words(line: str) -> list[str]:
    """What stands outside the fields."""
    words = [word.strip(".,!") for word in PAIR.sub(" ", line).split()]
    words = [word for word in words if word and word.lower() not in POLITE]
    words[:1] = ["minimize" if word.lower() == "minimise" else word for word in words[:1]]
    return words


def _ends(words: list[str]) -> dict[str, str]:
    """As in `1.5..1.6`, or `from 1.5 to 1.6`."""
    ends = [end for word in words for end in re.split(r"\.{2,3}", word) if end.lower() not in ("from", "to", "")]
    return {"good": ends[0], "bad": ends[1]} if len(ends) == 2 and all(map(END.fullmatch, ends)) else {}
