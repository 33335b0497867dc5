"""Finds the package that an error asks for. Only a known one, or an extra of the package under test, is installed."""

import re
from collections.abc import Iterator, Sequence

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from runners.contract import Environment
from runners.install.installed import Installed
from runners.known import ALSO_CALLED, DISTRIBUTIONS, requirement_name

# What errors call a package, and the requirement that supplies it.
KNOWN = {
    **{str(canonicalize_name(said)): name for module, name in DISTRIBUTIONS.items() for said in (module, name)},
    **ALSO_CALLED,
}
MAX_ERRORS = 200
# Its line, and those that follow up to a gap. Some messages start on the next line.
ERROR = re.compile(
    r"^(?:\w+\.){0,9}(\w{1,60}(?:Error|Exception)): ?(\n?.{1,600}(?:\n(?!Traceback)\S.{0,600}){0,3})", re.M
)
IMPORT_ERROR = re.compile("Import|ModuleNotFound|Dependency")
ABOUT_INSTALLING = re.compile(r"install|unrecognized (?:engine|chunk manager)", re.IGNORECASE)
NAME = r"""['"`]{0,2}([a-z][\w-]{0,60})"""
NO_MODULE = re.compile(rf"No module named {NAME}(?:['\"]|$)", re.IGNORECASE | re.MULTILINE)
FILLER = r"(?:(?:the|a|an|python|optional|package|module|library|-U|--upgrade):? ){0,3}"
ASKS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"optional dependency {NAME}",
        rf"\b(?:requires?|needs?|without|chunk manager|engine) {FILLER}{NAME}",
        rf"(?<![\w-]){NAME}\S{{0,20}} (?:package |library |module )?(?:is |was |must be |should be |needs to be )?"
        r"(?:not (?:installed|found|available)|installed|required|needed|missing)",
        rf"\b(?:install|import) {FILLER}{NAME}(?![\w\[-])",
    )
]
ASKS_FOR_EXTRA = re.compile(rf"install {FILLER}{NAME}\[([\w-]{{1,40}})\]", re.IGNORECASE)


def asked_for(output: str, wanted: Environment, installed: Installed) -> list[str]:
    """Requirements: for each error in `output`, the first thing that it names and that may be added."""
    errors = [
        message
        for kind, message in dict.fromkeys(ERROR.findall(output)[-MAX_ERRORS:])
        if IMPORT_ERROR.search(kind) or ABOUT_INSTALLING.search(message)
    ]
    if not errors:
        return []
    package = canonicalize_name(wanted.package or "")
    extras = _extras(installed.requirements_of(package))
    allowed = KNOWN | {requirement_name(line): line for lines in extras.values() for line in lines}
    settled = {package, *(each.name for each in installed.packages), *map(requirement_name, wanted.optional)}
    settled |= set(wanted.withheld)
    if wanted.symptom:  # a missing module that is the reported bug must stay missing
        settled |= {
            requirement_name(line) for lines in _choices(wanted.symptom, allowed, package, extras) for line in lines
        }
    lines: list[str] = []
    for message in errors:
        choices = _choices(message, allowed, package, extras)
        lines += next(
            filter(None, ([line for line in each if requirement_name(line) not in settled] for each in choices)), []
        )
    return list(dict.fromkeys(lines))


def _choices(message: str, allowed: dict[str, str], package: str, extras: dict[str, list[str]]) -> Iterator[list[str]]:
    for said in NO_MODULE.findall(message) or [name for pattern in ASKS for name in pattern.findall(message)]:
        if line := allowed.get(canonicalize_name(said)):
            yield [allowed.get(requirement_name(line), line)]  # with the package's own bounds, where it declares any
    for name, extra in ASKS_FOR_EXTRA.findall(message):
        if canonicalize_name(name) == package:
            yield extras.get(canonicalize_name(extra), [])


def _extras(declared: Sequence[str]) -> dict[str, list[str]]:
    extras: dict[str, list[str]] = {}
    for line in declared:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            continue
        if not requirement.url:
            for extra in re.findall(r'extra == "([^"]+)"', str(requirement.marker)):
                # Bounds under another marker may be meant for another Python.
                bounds = requirement.specifier if str(requirement.marker).startswith("extra") else ""
                bounds = "" if " and " in str(requirement.marker) else bounds
                extras.setdefault(canonicalize_name(extra), []).append(f"{canonicalize_name(requirement.name)}{bounds}")
    return extras
