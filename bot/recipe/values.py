"""The values of a recipe's fields, as people type them."""

import math
import re
from contextlib import suppress
from datetime import date, datetime
from typing import Annotated, Any
from urllib.parse import urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, Specifier
from packaging.version import InvalidVersion, Version
from pydantic import AfterValidator, BeforeValidator, Field

from bot.recipe.errors import suggestion
from runners.contract import Device

DEVICE_NAMES = {"cpu": "cpu", "cuda": "cuda", "gpu": "cuda", "xla-cpu": "xla-cpu", "xla": "xla-cpu", "tpu": "tpu"}
OPERATORS = ("<", ">", "=", "!", "~")
OLDEST_PYTHON = 6
MAX_REPETITION = 100_000  # the regex engine unrolls counted repeats when it compiles
RELEASE = r"v?\d++(?:\.\d++)*+"
RANGE = re.compile(
    rf"(?<![^\s,;])({RELEASE})(?:\s*+(?:\.\.\.?|…|–|to)\s*+| - |-(?=v?\d+\.))({RELEASE}|latest)(?![^\s,;])"
)
SECONDS_PER = {"s": 1, "m": 60, "h": 3600}


def words(value: Any) -> Any:
    """A list, or text with commas or spaces between."""
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in items):
        return value
    return [word for item in items for word in re.split(r"[,;\s]+", re.sub(r"([<>=])\s+", r"\1", item)) if word]


def version_words(value: Any) -> Any:
    """`1.4..1.9` is both of them and all between."""

    def specifiers(found: re.Match[str]) -> str:
        if found[2] == "latest":
            return f">={found[1]}"
        return ">={},<={}".format(*sorted(found.groups(), key=Version))

    items = value if isinstance(value, list | tuple) else [value]
    return words([RANGE.sub(specifiers, item) if isinstance(item, str) else item for item in items])


def listed(value: Any) -> Any:
    """A list, or text with commas between packages; the comma in `a>1,<2` is no separator."""
    return (
        [part for part in re.split(r",\s*+(?=[A-Za-z])|\n", value) if part.strip()] if isinstance(value, str) else value
    )


def version_token(word: str) -> str:
    word = re.sub(r"^([<>=!~]*)v(?=\d)", r"\1", word.lower().replace("≥", ">=").replace("≤", "<="))
    if word in ("latest", "nightly", "main", "master"):
        return word.replace("master", "main")
    word = re.sub(r"\.x$", ".*", word)
    if word.endswith("*") and not word.startswith(OPERATORS):
        word = f"=={word}"
    try:
        if word.startswith(OPERATORS):
            return str(Specifier(word.split("+")[0]))
        Version(word)
    except (InvalidSpecifier, InvalidVersion):
        hint = suggestion(word, ["latest", "nightly", "main"])
        raise ValueError(f"`{word}` is not a version, a specifier, `latest`, `nightly` or `main`.{hint}") from None
    return word


def python_version(text: str) -> str:
    found = re.fullmatch(r"(?:c?python|py|v)?\s*3\.?(\d+)(\.\d+)?", text.strip().lower())
    if not found or int(found[1]) < OLDEST_PYTHON:
        raise ValueError(f"`{text}` is not a Python version from 3.{OLDEST_PYTHON} on")
    return f"3.{found[1]}{found[2] or ''}"


def device(word: Any) -> Any:
    name = str(word).lower().replace("_", "-").removesuffix(":0")
    if name not in DEVICE_NAMES:
        raise ValueError(f"`{word}` is not one of cpu, cuda, xla-cpu and tpu.{suggestion(name, DEVICE_NAMES)}")
    return DEVICE_NAMES[name]


def requirement(text: str) -> str:
    try:
        parsed = Requirement(text.strip())
    except InvalidRequirement:
        parsed = None
    if not parsed or parsed.url or parsed.name.lower().endswith((".whl", ".zip", ".gz", ".txt", ".tgz", ".tar")):
        raise ValueError(f"`{text}` is not a package's name with an optional version; no address, path or option")
    return str(parsed)


def conda_spec(text: str) -> str:
    if not re.fullmatch(r"\w[\w.*<>=!, -]*", text):
        raise ValueError(f"`{text}` is not a conda-forge package's name with an optional version")
    return text


def package_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", text.strip(), re.ASCII):
        raise ValueError(f"`{text}` is not a package's name; versions go in `versions`")
    return text.strip()


def without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character; save it as plain UTF-8 text")
    return text


def pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"this is not a regular expression ({error}); put a backslash before ( or [") from None
    if math.prod(max(1, int(count)) for count in re.findall(r"\{(\d+)", text)) > MAX_REPETITION:
        raise ValueError(f"its counted repeats multiply to more than {MAX_REPETITION:,}")
    return text


def address(text: str) -> str:
    parts = urlsplit(text.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it must be an http or https address")
    if parts.password:
        raise ValueError("it holds a password, which reports would publish; put that in ~/.netrc")
    return text.strip()


def repository(text: str) -> str:
    if text.startswith("-") or urlsplit(text).password:
        raise ValueError("it must be a path or an address with no password in it")
    return text


def git_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w./+@^~!-]*", text.strip()):
        raise ValueError(f"`{text}` is not a version, a commit, a tag or a branch")
    return text.strip()


def day(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = re.sub(r"^(\d{4})[/.-](\d\d?)[/.-](\d\d?)\b", lambda m: f"{m[1]}-{m[2]:0>2}-{m[3]:0>2}", value.strip())
    for spelled in ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"):
        with suppress(ValueError):
            return datetime.strptime(text.replace(",", ""), spelled).date()
    try:
        return datetime.fromisoformat(text).date()
    except ValueError:
        raise ValueError(f"write `{value}` as year-month-day") from None


def seconds(value: Any) -> Any:
    found = re.fullmatch(r"([\d.]++)\s*+(s|secs?|seconds?|m|mins?|minutes?|h|hours?)", str(value).strip().lower())
    return float(found[1]) * SECONDS_PER[found[2][0]] if found else value


def unique(items: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(items))


Name = Annotated[str, Field(pattern=r"^\w[\w .+=/@%()-]{0,59}$")]
PackageName = Annotated[str, Field(max_length=100), AfterValidator(package_name)]
Versions = Annotated[tuple[Annotated[str, AfterValidator(version_token)], ...], BeforeValidator(version_words)]
Python = Annotated[str, AfterValidator(python_version)]
Devices = Annotated[
    tuple[Annotated[Device, BeforeValidator(device)], ...], BeforeValidator(words), AfterValidator(unique)
]
Requirements = Annotated[
    tuple[Annotated[str, Field(max_length=300), AfterValidator(requirement)], ...], BeforeValidator(listed)
]
CondaSpecs = Annotated[tuple[Annotated[str, AfterValidator(conda_spec)], ...], BeforeValidator(listed)]
Pattern = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(pattern)]
Address = Annotated[str, AfterValidator(address)]
Repository = Annotated[str, AfterValidator(repository)]
GitName = Annotated[str, Field(max_length=200), AfterValidator(git_name)]
Day = Annotated[date, BeforeValidator(day)]
Seconds = Annotated[float, BeforeValidator(seconds)]
