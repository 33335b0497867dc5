"""Assembles a recipe from its layers: defaults, what a report or file says, and overrides."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from bot.libraries.profile import profiles_for, spellings
from bot.reading import customary, hints, idle, imports, pasted_tests, scripts, snippets
from bot.reading.command import command_line, parse_command
from bot.reading.handover import read_handover
from bot.reading.library_claims import with_library_claims
from bot.reading.markdown import MAX_REPORT_CHARS, Block, blocks
from bot.reading.no_script import no_script
from bot.reading.notebook import MAX_NOTEBOOK_CHARS, notebook_as_markdown
from bot.reading.prose import read_claims
from bot.reading.report import Passage, Report
from bot.reasons import Reason, reason
from bot.recipe import code
from bot.recipe.claims import Claims
from bot.recipe.errors import BadInput, validate
from bot.recipe.model import Fields, Hints, Recipe
from bot.recipe.yaml_text import load_mapping

TRUSTED_FIELDS = ("repo", "build", "index", "nightly_index", "nightly_package", "data")
OF_SCRIPTS = ("fails_with", "metrics", "variants", "tolerance")
MAX_THREAD_CHARS = 24_000


@dataclass(frozen=True)
class Draft:
    """What one text says: recipe fields, and the prose that hints are read from."""

    fields: dict[str, Any] = field(default_factory=dict)
    prose: str = ""
    notes: tuple[Reason, ...] = ()
    report: Report | None = None  # where the script was found in one, and not given as a field
    commanded: bool = False  # it stands beside `/repro`, so whoever wrote it knows what a script is for
    from_text: bool = False  # an issue or a comment, which anybody may have written
    thread: str = ""  # all of that text
    for_drafter: bool = False  # a language model may write its script

    @property
    def runs_something(self) -> bool:
        return any(str(self.fields.get(name) or "").strip() for name in ("script", "command", "models"))


def read_markdown(
    text: str, *, title: str = "", later: Sequence[str] = (), files: Mapping[str, str] | None = None
) -> Draft:
    """An issue or a comment. Whoever wrote it is not trusted with addresses or build commands.

    `later` are the reporter's own comments on it, and `files` what they attached or linked, by name.
    """
    parts = blocks(text)
    line = command_line(text)
    recipes = [fields for part in parts if (fields := _recipe_in(part, commanded=line is not None)) is not None]
    fields = {**(recipes[0] if recipes else {}), **(parse_command(line).fields if line else {})}
    refuse_trusted_fields(fields)
    parts = [Block(title, 0, None), *parts] if title else parts
    parts += [part for name, content in (files or {}).items() for part in blocks(_as_markdown(name, content))]
    report = Report().add(parts)
    for comment in map(blocks, later):
        correction = Report().add(comment)
        report.corrections += correction.pieces[:1]
        report.passages += [Passage("# A later comment", "prose"), *correction.passages]
        parts += comment
    found = None if Draft(fields).runs_something else scripts.plain_script(report)
    fields |= {"script": found[0]} if found else {}
    script_lines = set(str(fields.get("script", "")).splitlines())
    prose = "\n".join(line for line in _prose(parts).splitlines() if line not in script_lines)
    notes = tuple(found[1]) if found else ()
    thread = _without_its_middle("\n\n".join(filter(None, [title, text, *(files or {}).values(), *later])))
    return Draft(fields, prose, notes, report if found else None, line is not None, from_text=True, thread=thread)


def prose_of(text: str) -> str:
    """All that hints may be read from."""
    return _prose(blocks(text))


def read_text(name: str, text: str) -> Draft:
    """A file's content, by its name's ending."""
    suffix = Path(name).suffix.lower()
    if suffix in (".yaml", ".yml"):
        return Draft(load_mapping(text))
    if suffix == ".py":
        return Draft({"script": text}) if code.parse(text) else _pasted_script(text)
    if suffix in (".md", ".markdown", ".txt", ".ipynb"):
        return read_markdown(_as_markdown(name, text))
    raise BadInput(f"`{name}` must be a recipe (.yaml), a script (.py), a notebook (.ipynb) or a report (.md).")


def read_file(path: Path) -> Draft:
    limit = MAX_NOTEBOOK_CHARS if path.suffix.lower() == ".ipynb" else MAX_REPORT_CHARS
    return read_text(path.name, text_of(path, limit))


def text_of(path: Path, limit: int = MAX_REPORT_CHARS) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"`{path}` cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"`{path}` is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > limit:
        raise BadInput(f"`{path}` is longer than the limit of {limit:,} characters.")
    return text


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
        return _without_script(draft, fields, project, opened)
    if own.models:  # the defaults for scripts say nothing about a table
        usual = {name: value for name, value in fields.items() if name not in OF_SCRIPTS or name in draft.fields}
        return validate(Recipe, {"package": "torch", **usual})
    script, notes = fields.get("script") or "", list(draft.notes)
    if not code.parse(script) and code.parse(retyped := script.translate(code.TYPOGRAPHY)):
        script = retyped  # copied from a web page or a word processor
    if draft.report:
        added = customary.missing_imports(script, fields.get("package") or project)
        script = "\n".join([*added, script])
        notes += [reason("assumed_import", statement=line) for line in added]
    checks = [each for each in idle.uncalled(script) if code.can_fail(ast.unparse(each))]
    if calls := [*pasted_tests.missing_calls(script), *filter(None, map(idle.call_of, checks))]:
        script = "\n".join([script.rstrip("\n"), *calls, ""])
        notes += [reason("assumed_call", call=call) for call in calls]
    if not fields.get("package") and (guess := imports.guess_package(script, project)):
        fields["package"] = guess
        notes.append(reason("assumed_package", package=guess))
    own_devices = [each.starts_on for each in profiles_for(code.modules(script)).values() if each.starts_on]
    if own_devices and draft.report and "devices" not in fields:
        fields["devices"] = own_devices[:1]
        notes.append(reason("assumed_device", device=own_devices[0]))
    fields |= {"script": script} if script else {}
    return validate(Recipe, {**fields, "hints": _hints(draft, script, fields.get("package"), notes, opened)})


def _without_script(draft: Draft, fields: Mapping[str, Any], project: str | None, opened: str | None) -> Recipe:
    """Only a drafter can go on with it."""
    package = fields.get("package") or spellings().get((project or "").lower())
    refusal = no_script(draft.prose, package)
    if not (draft.for_drafter and draft.thread.strip() and package):
        raise refusal
    told = {"thread": draft.thread, "no_script": refusal.as_reason}
    hints = _hints(draft, "", package, [], opened).model_copy(update=told)
    return validate(Recipe, {**fields, "package": package, "hints": hints})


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


def _prose(parts: Sequence[Block]) -> str:
    return "\n".join(part.text for part in parts if part.language not in ("yaml", "yml"))


def _without_its_middle(thread: str) -> str:
    half = MAX_THREAD_CHARS // 2
    return thread if len(thread) <= MAX_THREAD_CHARS else f"{thread[:half]}\n[...]\n{thread[-half:]}"


def _as_markdown(name: str, text: str) -> str:
    suffix = Path(name).suffix.lower()
    return (
        notebook_as_markdown(text) if suffix == ".ipynb" else f"`````python\n{text}\n`````" if suffix == ".py" else text
    )


def _pasted_script(text: str) -> Draft:
    """A file that holds prompts, magics or indentation. Any other fault is for the build's Python to report."""
    entries = snippets.entries(text)
    if not any(entry.output for entry in entries) or any(entry.at_prompt for entry in entries):
        draft = read_markdown(_as_markdown(".py", text))
        return draft if draft.runs_something else Draft({"script": text})
    return Draft({"script": text})


def _claims(report: Report, script: str, package: str | None, version: str | None, *, commanded: bool) -> Claims | None:
    """None for a script that was written for us, and so runs as it stands."""
    demands_error = code.mentions(script, "pytest.raises")
    for_us = (commanded and (code.can_fail(script) or demands_error)) or "repro" in imports.imported_modules(script)
    if for_us or not code.parse(script):
        return None
    claims = read_claims(report.passages, hints.names_of(package), version)
    complete = len(report.pieces) == 1 and not report.corrections and not code.undefined_names(script)
    only_named = claims.errors and not any(error.message for error in claims.errors)
    readings = tuple(scripts.readings_of(report, package))
    if halves := read_handover(report.pieces):
        handover = halves[0].model_copy(update={"script": scripts.completed([halves[0].script], [], package).script})
        claims, readings = (
            claims.model_copy(update={"handover": handover}),
            (scripts.completed(halves[1], [], package),),
        )
    libraries = profiles_for(code.modules(script), package)
    claims = with_library_claims(claims, report, script, list(libraries.values()))
    checks = bool(readings) and code.ends_in_check(readings[0].script)
    must_pass = complete and checks and not demands_error and not only_named
    return claims.model_copy(update={"readings": readings, "must_pass": must_pass})


def _hints(draft: Draft, script: str, package: str | None, notes: list[Reason], opened: str | None) -> Hints:
    name, prose = canonicalize_name(package or ""), draft.prose
    pins = hints.read_pins(prose)
    version = hints.read_version(prose, package) or pins.get(name)
    exception, message = hints.read_exception(prose, scripts.SLIPS) or hints.read_exception(prose) or (None, "")
    claims = _claims(draft.report, script, package, version, commanded=draft.commanded) if draft.report else None
    texts = [script, *(reading.script for reading in (claims.readings if claims else ()))]
    imported = [each for text in texts for each in imports.known_distributions(text)]
    others = dict.fromkeys([*hints.read_installs(prose), *imported, *imports.backends_named(prose)])
    return Hints(
        version=version,
        python=hints.read_python(prose, pins),
        pins={other: pin for other, pin in pins.items() if other not in (name, "python")},
        packages=tuple(other for other in others if other not in (name, "pip"))[:30],
        exception=exception,
        message=message,
        notes=tuple(notes),
        opened=opened,
        claims=claims,
        thread=draft.thread if draft.for_drafter and claims else None,
    )
