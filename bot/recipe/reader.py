"""Assembles a recipe from its layers: defaults, what a report or file says, and overrides."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from bot.reasons import Reason, reason
from bot.recipe import code, hints, imports, pasted_tests
from bot.recipe.command import command_line, parse_command
from bot.recipe.errors import BadInput, validate
from bot.recipe.markdown import MAX_REPORT_CHARS, Block, blocks
from bot.recipe.model import Fields, Hints, Recipe
from bot.recipe.yaml_text import load_mapping

TRUSTED_FIELDS = ("repo", "build", "index", "nightly_index", "nightly_package", "data")
# A script that imports one of these and one other package is about the other one.
HELPERS = ("numpy", "pytest", "matplotlib", "tqdm", "pandas", "scipy", "torchvision", "torch")
NO_SCRIPT = BadInput(
    "No script was found. Add the code that shows the bug, in a fenced `python` block.",
    "/repro\n```python\nimport torch\nassert torch.ones(2).sum() == 2\n```",
)


@dataclass(frozen=True)
class Draft:
    """What one text says: recipe fields, and the prose that hints are read from."""

    fields: dict[str, Any] = field(default_factory=dict)
    prose: str = ""
    notes: tuple[Reason, ...] = ()

    @property
    def runs_something(self) -> bool:
        return any(str(self.fields.get(name) or "").strip() for name in ("script", "command"))


def read_markdown(text: str) -> Draft:
    """An issue or a comment. Whoever wrote it is not trusted with addresses or build commands."""
    parts = blocks(text)
    line = command_line(text)
    recipes = [fields for part in parts if (fields := _recipe_in(part, commanded=line is not None)) is not None]
    fields = {**(recipes[0] if recipes else {}), **(parse_command(line).fields if line else {})}
    refuse_trusted_fields(fields)
    notes = []
    if not Draft(fields).runs_something and (found := code.script_from(parts)):
        script, count = found
        added = imports.missing_customary_imports(script)
        fields["script"] = "".join(f"{statement}\n" for statement in added) + script
        notes += [reason("joined_blocks", count=count)] if count > 1 else []
        notes += [reason("assumed_import", statement=statement) for statement in added]
    script_lines = set(str(fields.get("script", "")).splitlines())
    lines = prose_of(text).splitlines()
    return Draft(fields, "\n".join(line for line in lines if line not in script_lines), tuple(notes))


def prose_of(text: str) -> str:
    """All that hints may be read from."""
    return "\n".join(part.text for part in blocks(text) if part.language not in ("yaml", "yml"))


def read_text(name: str, text: str) -> Draft:
    """A file's content, by its name's ending."""
    suffix = Path(name).suffix.lower()
    if suffix in (".yaml", ".yml"):
        return Draft(load_mapping(text))
    if suffix == ".py":
        return Draft({"script": text})
    if suffix in (".md", ".markdown", ".txt"):
        return read_markdown(text)
    raise BadInput(f"`{name}` must be a recipe (.yaml), a script (.py) or a report (.md).")


def read_file(path: Path) -> Draft:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_REPORT_CHARS + 1)
    except OSError as error:
        raise BadInput(f"`{path}` cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"`{path}` is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > MAX_REPORT_CHARS:
        raise BadInput(f"`{path}` is longer than the limit of {MAX_REPORT_CHARS:,} characters.")
    return read_text(path.name, text)


def assemble(
    draft: Draft,
    *,
    defaults: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    project: str | None = None,
    opened: str | None = None,
) -> Recipe:
    """`project` is the repository's name, a clue to the package, and `opened` the time of the issue."""
    defaults = dict(defaults or {})
    if draft.runs_something:
        defaults = {name: value for name, value in defaults.items() if name not in ("script", "command")}
    own = validate(Fields, {**draft.fields, **(overrides or {})})
    fields = {**defaults, **own.model_dump(mode="json", exclude_unset=True)}
    if not Draft(fields).runs_something:
        raise NO_SCRIPT
    script = fields.get("script") or ""
    if not code.parse(script) and code.parse(retyped := script.translate(code.TYPOGRAPHY)):
        script = fields["script"] = retyped  # copied from a web page or a word processor
    notes = list(draft.notes)
    if calls := pasted_tests.missing_calls(script):
        fields["script"] = "\n".join([script.rstrip("\n"), *calls, ""])
        notes += [reason("assumed_call", call=call) for call in calls]
    if not fields.get("package") and (guess := _guess_package(script, project)):
        fields["package"] = guess
        notes.append(reason("assumed_package", package=guess))
    return validate(Recipe, {**fields, "hints": _hints(draft.prose, script, fields.get("package"), notes, opened)})


def refuse_trusted_fields(fields: Mapping[str, Any]) -> None:
    environments = validate(Fields, fields).environments.values()
    nested = [name for spec in environments for name in ("index", "interpreter") if getattr(spec, name)]
    for name in [*(name for name in TRUSTED_FIELDS if fields.get(name)), *nested]:
        raise BadInput(
            f"`{name}` cannot be set in a comment or a report. "
            "Set it in `.github/repro.yml` on the default branch, or on the command line."
        )


def _recipe_in(block: Block, *, commanded: bool) -> dict[str, Any] | None:
    """Next to a command, YAML is a recipe. In a report it may be the reporter's conda file or configuration."""
    if block.language in ("yaml", "yml") and (commanded or re.search(r"^(script|package):", block.text, re.MULTILINE)):
        return load_mapping(block.text)
    return None


def _guess_package(script: str, project: str | None) -> str | None:
    known = imports.known_distributions(script)
    if project:
        name = canonicalize_name(hints.OTHER_NAMES.get(project.lower(), project))
        if name in known or name in map(canonicalize_name, imports.imported_modules(script)):
            return name
    for helper in HELPERS:
        if len(known) > 1 and helper in known:
            known.remove(helper)
    return known[0] if len(known) == 1 else None


def _hints(prose: str, script: str, package: str | None, notes: list[Reason], opened: str | None) -> Hints:
    name = canonicalize_name(package or "")
    pins = hints.read_pins(prose)
    python = hints.read_python(prose, pins)
    exception, message = hints.read_exception(prose, code.SLIPS) or hints.read_exception(prose) or (None, "")
    others = dict.fromkeys([*hints.read_installs(prose), *imports.known_distributions(script)])
    return Hints(
        version=pins.get(name),
        python=python,
        pins={other: version for other, version in pins.items() if other not in (name, "python")},
        packages=tuple(other for other in others if other not in (name, "pip"))[:30],
        exception=exception,
        message=message,
        notes=tuple(notes),
        opened=opened,
    )
