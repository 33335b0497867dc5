"""JSON Schema for editors. It accepts what the reader accepts, which is more than the models' own types say."""

from typing import Any

from bot.recipe.model import Fields
from bot.recipe.settings import Settings


def json_schema(of: str) -> dict[str, Any]:
    schema = (Settings if of == "settings" else Fields).model_json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_as_typed(schema)}


def _as_typed(schema: Any) -> Any:
    """An editor's YAML reads `3.10` as a number and `1e-3` as text, and a list of one may be written bare."""
    if isinstance(schema, list):
        return [_as_typed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    widened = {key: value if key == "default" else _as_typed(value) for key, value in schema.items()}
    wider = {
        "string": ["string", "number", "boolean"],
        "number": ["number", "string"],
        "array": ["array", "string", "number"],
        "object": ["object", "null"],
    }
    if isinstance(widened.get("type"), str):
        widened["type"] = wider.get(widened["type"], widened["type"])
    return widened
