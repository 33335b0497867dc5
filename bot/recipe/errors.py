"""Messages that name the field and show the fix."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from bot.reasons import Reason, reason

MAX_MESSAGE_CHARS = 1000  # a message may quote a value of any length
M = TypeVar("M", bound=BaseModel)


class BadInput(Exception):
    """What the user wrote cannot be run. `example` is YAML or a command that would work."""

    code = "bad_input"

    def __init__(self, message: str, example: str | None = None) -> None:
        half = MAX_MESSAGE_CHARS // 2
        super().__init__(message if len(message) <= MAX_MESSAGE_CHARS else f"{message[:half]}…{message[-half:]}")
        self.example = example and example[:MAX_MESSAGE_CHARS]


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word[:100].lower(), list(known), n=1)
    return f" Did you mean `{close[0]}`?" if close else ""


class Unreachable(BadInput):
    """The input cannot be fetched, which says nothing about its text."""

    code = "unreachable"


class NoScript(BadInput):
    code = "no_script"

    @classmethod
    def of(cls, why: Reason) -> "NoScript":
        return cls(str(why.facts["message"]), str(why.facts["example"]))

    @property
    def as_reason(self) -> Reason:
        return reason("no_script", message=str(self), example=self.example)


def validate(model: type[M], fields: Mapping[str, Any]) -> M:
    try:
        return model.model_validate(fields)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    path = [str(part) for part in error["loc"] if part != "[key]"]
    field = model.model_fields.get(path[0]) if path else None
    example = (field.json_schema_extra or {}) if field else {}
    if error["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        nested = [name for part in schema.get("$defs", {}).values() for name in part.get("properties", {})]
        known = nested if len(path) > 1 else list(schema["properties"])
        problem = f"`{'.'.join(path)}` is not a field." + (
            suggestion(path[-1], known) or f" The fields are: {', '.join(dict.fromkeys(known))}."
        )
    else:
        cause = error["msg"].removeprefix("Value error, ").rstrip(".")
        problem = f"`{'.'.join(path)}`: {cause}." if path else f"{cause}."
    raise BadInput(problem, str(example["x-example"]) if isinstance(example, dict) and example else None)
