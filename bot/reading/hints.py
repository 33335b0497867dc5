"""Reads versions, pins and the traceback from what reporters paste."""

import re
from collections.abc import Container, Iterator

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from bot.libraries.profile import spellings
from bot.recipe import values

MAX_LINE_CHARS = 1000
VERSION = r"v?(\d{1,9}(?:\.\d{1,9})++[\w.+]{0,60}+)"
NAME = r"([A-Za-z][\w.-]{0,60})"
# `collect_env`, `pip freeze`, `pip list`, `conda list`, `show_versions()`, and "torch version: 2.1.0".
PIN = re.compile(
    rf"[\s*>`-]*+(?:\[(?:pip3?|conda)\] )?{NAME}`?(?: version)?(?: \([^)]*\))?[*`]*+"
    rf"(?:\s*+(?:==|=|:)[\s*`]*+|\s++){VERSION}(?:[\s`,)]|$)",
    re.IGNORECASE,
)
# An issue form puts the answer under a heading.
FORM_FIELD = re.compile(r"^#{1,6} ([^\n]{1,80})\n\s{0,20}(?=v?\d)", re.MULTILINE)
PIP_INSTALL = re.compile(r"\bpip3? install ([^\n;&|#`]*)")
OPTIONS_WITH_VALUE = {"-r", "-c", "-e", "-f", "-i", "-t", "--index-url", "--extra-index-url", "--find-links"}
# A type in lower case, such as `struct.error`, is known by its module.
EXCEPTION = re.compile(r"^(?:E\s++|\[rank\d+\]: )?\s*+(?:\w++\.)*([A-Z]\w*|(?<=\.)[a-z]+(?=:))(?::\s*(.*))?$")
NAMED_LIKE_AN_EXCEPTION = re.compile(r"\w(Error|Exception)$|error$")
# A class of several words, or one from a module of exceptions, such as `torch._dynamo.exc.Unsupported`.
QUALIFIED_CLASS = re.compile(
    r"(?:[a-z_]\w*+\.)+(?:[A-Z][a-z]+[A-Z]|(?:(?<=\.exc\.)|(?<=errors\.)|(?<=exceptions\.))[A-Z])\w*(?<!Warning): "
)


def _lines(text: str) -> list[str]:
    return [line[:MAX_LINE_CHARS].rstrip() for line in text.splitlines()]


def public_version(text: str) -> str | None:
    try:
        return Version(text.rstrip(".")).public
    except InvalidVersion:
        return None


def read_pins(text: str) -> dict[str, str]:
    """The first version given for each name. Names that are no package of the build's do no harm."""
    pins: dict[str, str] = {}
    for line in _lines(FORM_FIELD.sub(r"\1: ", text)):
        if (found := PIN.match(line)) and (version := public_version(found[2])):
            name = found[1].lower().rstrip("._-")
            pins.setdefault(canonicalize_name(spellings().get(name, name)), version)
            if cuda := re.search(r"\+cu(\d+)(\d)", found[2]):
                pins.setdefault("cuda", f"{cuda[1]}.{cuda[2]}")
    for requirement in _installed_by_pip(text):
        for clause in requirement.specifier:
            if clause.operator == "==" and (version := public_version(clause.version)):
                pins.setdefault(canonicalize_name(requirement.name), version)
    return pins


def read_python(text: str, pins: dict[str, str]) -> str | None:
    banner = re.search(r"^Python (3\.\d+)\.\d+ [(|]", text, re.MULTILINE)
    in_path = re.search(r"[/\\]python(3\.\d+)[/\\]", text)
    version = pins.get("python") or (banner and banner[1]) or (in_path and in_path[1]) or ""
    try:
        return values.python_version(".".join(version.split(".")[:2]))
    except ValueError:
        return None


def read_installs(text: str) -> list[str]:
    return [canonicalize_name(requirement.name) for requirement in _installed_by_pip(text)]


def _installed_by_pip(text: str) -> Iterator[Requirement]:
    """From lines that are the command alone: in a sentence, the words that follow are no packages."""
    for line in _lines(text):
        found = PIP_INSTALL.search(line)
        lead = line[: found.start()].strip() if found else ""
        if found and re.fullmatch(r"(.*[$>`]|[!%#]|.*&&)?\s*+(uv|python[\d.]* -m)?", lead):
            arguments = [word.strip("'\"") for word in found[1].split()]
            for before, word in zip(["", *arguments], arguments, strict=False):
                try:
                    if before not in OPTIONS_WITH_VALUE:
                        yield Requirement(values.requirement(word))
                except ValueError:
                    continue


def read_exception(text: str, ignored: Container[str] = ()) -> tuple[str, str] | None:
    return next((found for found in read_exceptions(text) if found[0] not in ignored), None)


def read_exceptions(text: str) -> list[tuple[str, str]]:
    """The type and message that end each traceback, or its chain. After them, other lines that read as such."""
    found: list[tuple[str, str]] = []
    loose: list[tuple[str, str]] = []
    in_traceback = False
    for line in _lines(text):
        if "Traceback (most recent call last)" in line:
            in_traceback = True
        elif line.strip().startswith(("During handling of", "The above exception")):
            del (found or loose)[-1:]
        elif raised := EXCEPTION.match(line):
            named = NAMED_LIKE_AN_EXCEPTION.search(raised[1])
            if in_traceback and (named or (raised[2] and not line.startswith(" "))):
                found.append((raised[1], raised[2] or ""))
                in_traceback = False
            elif (named or QUALIFIED_CLASS.match(line)) and raised[2]:
                loose.append((raised[1], raised[2]))
    return found + loose


def is_package(word: str) -> bool:
    return word.lower() in {"python", *spellings(), *spellings().values()}


def names_of(package: str | None) -> set[str]:
    name = canonicalize_name(package or "")
    return {name, name.replace("-", "_"), *(other for other, each in spellings().items() if each == name)} - {""}


def read_version(text: str, package: str | None) -> str | None:
    """The reporter's. Where a report names several, the older ones are there for comparison."""
    names = "|".join(map(re.escape, names_of(package)))
    lines = [line for line in _lines(FORM_FIELD.sub(r"\1: ", text)) if "/" not in line[:40] or "ersion" in line]
    # A line that goes on in words is a sentence, and may be about another version.
    alone = [found for line in lines if (found := PIN.match(line)) and not re.match(r"[a-z]+\b", line[found.end() :])]
    pinned = [found[2] for found in alone if found[1].lower() in names_of(package)]
    announced = rf"\b(?:{names})(?:\.__version__| version)[^\n\d]{{0,70}}?\n?[^\n\d]{{0,5}}(?:\d+\]: .)?"
    after_name = rf"{announced}|\b(?:{names})`? ?(?:==|\()? ?"
    mentioned = re.findall(rf"(?:{after_name}|^\W{{0,4}}Version\W{{1,4}}){VERSION}", "\n".join(lines), re.I | re.M)
    versions = filter(None, map(public_version, pinned or mentioned if names else ()))
    return max(versions, key=Version, default=None)
