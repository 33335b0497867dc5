"""YAML with every scalar left as text, so that `3.10` stays 3.10, and with bounds on what it can cost."""

from typing import Any

import yaml

from bot.recipe.errors import BadInput
from bot.recipe.yaml_typing import as_meant, field_name

MAX_YAML_CHARS = 256_000
MAX_DEPTH = 10
MAX_NODES = 10_000  # counted with aliases expanded
MAX_EXPANDED_CHARS = 2 * MAX_YAML_CHARS
NAMED_BY_USERS = ("metrics", "variants", "environments", "data", "suites", "env")  # their keys are no fields
NULLS = {"", "~", "null", "Null", "NULL"}


def load_mapping(text: str, what: str = "The recipe") -> dict[str, Any]:
    if len(text) > MAX_YAML_CHARS:
        raise BadInput(f"{what} has {len(text):,} characters; the limit is {MAX_YAML_CHARS:,}.")
    text = as_meant(text)
    try:
        _check_shape(text, what)
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # the last two for an escape beyond Unicode
        raise _explain(error, text, what) from None
    loaded = _Converter(what).convert(root, 0) if root else None
    if not isinstance(loaded, dict | None):
        raise BadInput(f"{what} must be lines of `field: value`.", "package: my-library")
    return loaded or {}


def _check_shape(text: str, what: str) -> None:
    """On the stream of events, before anything recursive sees the text."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, Loader=yaml.BaseLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        _check_bounds(what, depth, count)


def _check_bounds(what: str, depth: int, nodes: int) -> None:
    if depth > MAX_DEPTH:
        raise BadInput(f"{what} is nested more than {MAX_DEPTH} deep.")
    if nodes > MAX_NODES:
        raise BadInput(f"{what} holds more than {MAX_NODES:,} values, aliases expanded.")


class _Converter:
    def __init__(self, what: str) -> None:
        self.what = what
        self.nodes = self.characters = 0

    def convert(self, node: yaml.Node, depth: int, *, of_fields: bool = True) -> Any:
        self.nodes += 1
        _check_bounds(self.what, depth, self.nodes)
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node)
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, depth + 1) for item in node.value]
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            name, line = str(self.convert(key, depth + 1)), key.start_mark.line + 1
            if of_fields and getattr(node, "flow_style", False) and value.end_mark.index == key.end_mark.index:
                raise BadInput(
                    f"{self.what} has `{name[:50]}` with no `:` after it (line {line}). "
                    "Put a value that holds a comma in quotes."
                )
            name = field_name(name) if of_fields else name
            if name in mapping:
                raise BadInput(f"{self.what} sets `{name[:50]}` twice (line {line}). Keep one.")
            holds_fields = of_fields if name == "<<" else not (of_fields and name in NAMED_BY_USERS)
            mapping[name] = self.convert(value, depth + 1, of_fields=holds_fields)
        merged = mapping.pop("<<") if isinstance(mapping.get("<<"), dict) else {}
        return {**merged, **mapping}

    def _scalar(self, node: yaml.ScalarNode) -> str | None:
        self.characters += len(node.value)
        if self.characters > MAX_EXPANDED_CHARS:
            raise BadInput(f"{self.what} holds more than {MAX_EXPANDED_CHARS:,} characters, aliases expanded.")
        # JSON writes an emoji as two escapes, which YAML leaves as two halves.
        text = str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return None if node.style is None and text in NULLS else text


def _explain(error: Exception, text: str, what: str) -> BadInput:
    mark = getattr(error, "problem_mark", None)
    if not mark:
        return BadInput(f"{what} is not valid YAML: {' '.join(str(error).split())[:200]}.")
    line = "".join(text.splitlines()[mark.line : mark.line + 1])
    problem = f"{what} is not valid YAML at line {mark.line + 1} ({getattr(error, 'problem', '')})."
    field, _, value = line.partition(":")
    if "\t" in line[: len(line) - len(line.lstrip())]:
        return BadInput(f"{problem} Indent with spaces, not tabs.")
    if value.strip().startswith((">", "*", "!", "@", "%", "`")):
        return BadInput(f"{problem} Put the value in quotes.", f'{field.strip()}: "{value.strip()}"')
    if "\\" in value and '"' in value:
        return BadInput(f"{problem} Put a pattern that has a backslash in single quotes.", line.replace('"', "'"))
    return BadInput(f"{problem} The line reads: `{line.strip()[:100]}`")
