"""Reads a language model's reply. Whatever it attributes to the report is looked up there."""

import ast
import functools
import re

from packaging.utils import canonicalize_name
from pydantic import BaseModel, ValidationError

from bot.reading import imports
from bot.recipe import code
from bot.recipe.claims import Claims, Complaint, Error, Quote, Reading, Role
from bot.recipe.drafted import Drafted
from bot.recipe.errors import BadInput
from bot.recipe.model import Recipe
from runners.known import DISTRIBUTIONS

MAX_SCRIPT_CHARS = 10_000
MAX_QUOTE_CHARS = 2000
TELLING_WORDS = 3  # a shorter message can stand in any report by chance
TELLS_BUILDS_APART = ("__version__", "version_info", "importlib.metadata", "pkg_resources")
COMPARES = re.compile(r"equal|close|identical")
KEPT_COMPLAINTS = ("wording", "should_raise", "reversed", "strides")  # of the report's own: they only add doubt


class _Reply(BaseModel):
    script: str | None
    packages: list[str] | None = None
    actual_error: str | None = None
    actual_value: str | None = None
    expected_error: str | None = None
    expected_value: str | None = None


def reply_schema() -> dict[str, object]:
    """In the strict form that endpoints enforce. A small model keeps to JSON only then."""
    fields = _Reply.model_json_schema()["properties"]
    kinds = {name: {"anyOf": field["anyOf"]} for name, field in fields.items()}
    return {"type": "object", "properties": kinds, "required": list(kinds), "additionalProperties": False}


def read_reply(text: str, thread: str, *, model: str, round: int) -> Drafted | None:
    """None where the model gives up. `BadInput` tells it what to mend."""
    try:
        reply = _Reply.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError:
        raise BadInput("Your reply is not one JSON object whose fields are strings, as described.") from None
    if not reply.script:
        return None
    _check_script(reply.script, thread)
    actual, expected = (_value(each) for each in (reply.actual_value, reply.expected_value))
    is_quoted = expected and _holds(thread, expected) and not _hides_a_comparison(reply.script, expected, thread)
    return Drafted(
        model=model,
        round=round,
        script=reply.script.strip("\n") + "\n",
        packages=sorted({*map(canonicalize_name, reply.packages or ())} & {*DISTRIBUTIONS.values()}),
        actual_error=_error_in(thread, reply.actual_error, "actual"),
        actual_value=actual if actual and _holds(thread, actual) else None,
        expected_error=_error_in(thread, reply.expected_error, "expected"),
        expected_value=expected,
        expected_by="report" if is_quoted else "model",
        copied=[each for each in code.statement_sources(reply.script) if _holds(thread, each)],
    )


def with_draft(recipe: Recipe, draft: Drafted | None) -> Recipe:
    """An ordinary recipe, for which no model is asked any more."""
    hints = recipe.hints.model_copy(update={"thread": None})
    if not draft:
        return recipe.model_copy(update={"hints": hints})
    packages = dict.fromkeys([*hints.packages, *draft.packages, *imports.known_distributions(draft.script)])
    error = draft.actual_error
    told = {
        "draft": draft,
        "claims": _claims(draft, hints.claims or Claims()),
        "packages": tuple(name for name in packages if name != canonicalize_name(recipe.package or "")),
        "exception": error.type if error else None,
        "message": error.message if error else "",
        "notes": tuple(note for note in hints.notes if note.code in ("assumed_package", "assumed_device")),
        "no_script": None,
    }
    return recipe.model_copy(update={"script": draft.script, "hints": hints.model_copy(update=told)})


def _claims(draft: Drafted, own: Claims) -> Claims:
    last = code.statement_sources(draft.script)[-1]
    values = {"actual": draft.actual_value, "expected": draft.expected_value}
    complaints: list[Complaint] = [each for each in own.complaints if each in KEPT_COMPLAINTS]
    if draft.actual_error and draft.actual_error.type.endswith("Warning"):
        complaints.append("warns")
    return Claims(
        readings=(Reading(script=draft.script),),
        quotes=[Quote(text=text, role=role, statement=last) for role, text in values.items() if text],
        errors=list(filter(None, (draft.actual_error, draft.expected_error))),
        complaints=complaints,
        good_versions=own.good_versions,
        newest_version=own.newest_version,
    )


def _check_script(script: str, thread: str) -> None:
    """The symptom must come from the library, and not from the script."""
    if len(script) > MAX_SCRIPT_CHARS or "\0" in script or not code.statements(script):
        raise BadInput(f"`script` is not valid Python of at most {MAX_SCRIPT_CHARS:,} characters.")
    if code.mentions(script, *TELLS_BUILDS_APART):
        raise BadInput("`script` must not look at a version.")
    signals = [node for node in code.nodes_of(script) if isinstance(node, ast.Raise) or code.called(node) == "warn"]
    if not all(_holds(thread, ast.unparse(node)) for node in signals):
        raise BadInput("`script` must not raise or warn by itself.")


def _value(text: str | None) -> str | None:
    return (text or "").strip()[:MAX_QUOTE_CHARS] or None


def _error_in(thread: str, text: str | None, role: Role) -> Error | None:
    """As much of it as the report has."""
    name, _, message = (_value(text) or "").partition("\n")[0].partition(":")
    name, message = name.rpartition(".")[2].strip(), message.strip()
    if not name.isidentifier():
        return None
    has_message = bool(message) and _holds(thread, message)
    if _holds(thread, name) or (has_message and len(message.split()) >= TELLING_WORDS):
        return Error(type=name, message=message if has_message else "", role=role)
    return None


def _hides_a_comparison(script: str, expected: str, thread: str) -> bool:
    """Where `f(x) == 4` gives `True`, or chooses a word of the report's, the expected value is really that 4."""
    nodes = code.nodes_of(script)
    literals = {str(node.value) for node in nodes if isinstance(node, ast.Constant)}
    if expected.strip("'\"") not in {"True", "False", *literals}:
        return False
    comparisons = [node for node in nodes if isinstance(node, ast.Compare) or COMPARES.search(code.called(node))]
    return not all(_holds(thread, ast.unparse(node)) for node in comparisons)


def _holds(thread: str, text: str) -> bool:
    """Whatever the spaces and the kind of quotation marks. A part of a word or of a number does not count."""
    return _spaced(text) in _spaced(thread)


@functools.lru_cache(maxsize=256)  # each plan reads the replies again
def _spaced(text: str) -> str:
    parts = re.findall(r"(?<![\w)\]])-?\d+(?:\.\d+)?|\w+|[^\s`]", text.replace('"', "'"))
    return f" {' '.join(parts)} "
