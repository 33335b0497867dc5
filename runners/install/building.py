"""Builds a wheel from a source tree, in the sandbox, and makes its metadata fit for uv to read outside it."""

import json
import re
import shutil
import tomllib
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import parse_wheel_filename

from runners.contract import Environment
from runners.errors import Unavailable
from runners.install.installed import Installed
from runners.sandbox.bubblewrap import Sandbox
from runners.settings import RunnerSettings

BUILD_WHEEL = Path(__file__).parents[1] / "harness" / "build_wheel.py"
DEFAULT_BUILD_SYSTEM = {"requires": ["setuptools", "wheel"], "build-backend": "setuptools.build_meta:__legacy__"}
MAX_METADATA_BYTES = 1 << 22
MAX_UNPACKED_BYTES = 20 * 1000**3
CLAUSE = re.compile(r"(~=|[<>=!]=|[<>])\s*(\d+(?:\.\d+)*)")


def build_wheel(
    tree: Path,
    output: Path,
    tools: Environment,
    install: Callable[[Environment], Installed],
    settings: RunnerSettings,
    execute: Callable[[Sandbox, Path, Sequence[str]], str],
) -> Path:
    """`tools` is given what the source requires for its build, and `execute` runs each step in a sandbox."""
    system = _build_system(tree)
    requires = _plain_requirements(system.get("requires", []))
    output.mkdir()
    for step in ("requires", "wheel"):
        builder = install(tools.model_copy(update={"requires": tuple(requires)}))
        with builder.sandbox(settings) as sandbox:
            script = sandbox.mount(BUILD_WHEEL, "/repro/build_wheel.py")
            out = sandbox.mount(output, "/output", writable=True)
            said = execute(sandbox, tree, [str(builder.executable), script, step, json.dumps(system), out])
        if step == "requires":
            requires += _plain_requirements(re.findall(r"^reprobot-requires: (.+)$", said, re.MULTILINE))
    wheel = next(output.glob("*.whl"), None)
    if not wheel or wheel.is_symlink() or not wheel.is_file():
        raise Unavailable("the build made no wheel")
    return wheel


def repack(wheel: Path, into: Path) -> Path:
    """A copy whose metadata has the name and version of the file, and only requirements that an index can meet."""
    try:
        name, version, _, _ = parse_wheel_filename(wheel.name)
        with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(into / wheel.name, "w") as new:
            if sum(member.file_size for member in old.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError("it unpacks to too much")
            for path, member in {member.filename: member for member in old.infolist()}.items():
                if re.fullmatch(r"[^/]+\.dist-info/METADATA", path):
                    text = old.open(member).read(MAX_METADATA_BYTES).decode(errors="replace")
                    new.writestr(path, _sound_metadata(text, name, str(version)))
                elif not member.is_dir():
                    copy = zipfile.ZipInfo(path)
                    copy.external_attr = member.external_attr
                    with old.open(member) as source, new.open(copy, "w", force_zip64=member.file_size > 1 << 30) as to:
                        shutil.copyfileobj(source, to)
    except (ValueError, zipfile.BadZipFile) as error:
        raise Unavailable(f"the wheel cannot be read: {error}") from error
    return into / wheel.name


def _sound_metadata(text: str, name: str, version: str) -> str:
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    headers = re.sub(r"\n[ \t]+", " ", text.replace("\r\n", "\n").partition("\n\n")[0])
    for field, _, value in (line.partition(":") for line in headers.splitlines()):
        if field.lower() == "requires-dist" and (requirement := _sound_requirement(value.strip())):
            lines.append(f"Requires-Dist: {requirement}")
        elif field.lower() == "provides-extra" and re.fullmatch(r" *[A-Za-z0-9][\w.-]* *", value):
            lines.append(f"Provides-Extra: {value.strip()}")
    return "\n".join([*lines, ""])


def _sound_requirement(line: str) -> str | None:
    wish, _, marker = line.partition(";")
    name = re.match(r"[\w.-]*(\[[\w., -]*\])?", wish)
    # Old tools let anything follow a name. What is clearly a bound is kept.
    guess = (name[0] if name else "") + ",".join(map("".join, CLAUSE.findall(wish)))
    for attempt in (line, f"{guess};{marker}" if marker else guess, "" if "extra" in marker else guess):
        try:
            requirement = Requirement(attempt)
        except InvalidRequirement:
            continue
        return None if requirement.url and "extra" in marker else _plain_requirements([str(requirement)])[0]
    return None


def _build_system(tree: Path) -> dict[str, list[str] | str]:
    file = tree / "pyproject.toml"
    if not file.exists() and not (tree / "setup.py").exists():
        raise Unavailable("the source has no pyproject.toml or setup.py: give the recipe a `build` line")
    try:
        declared = tomllib.loads(file.read_text()) if file.is_file() and not file.is_symlink() else {}
    except ValueError as error:
        raise Unavailable(f"the source's pyproject.toml cannot be read: {error}") from error
    return {**DEFAULT_BUILD_SYSTEM, **declared.get("build-system", {})}


def _plain_requirements(lines: Sequence[str]) -> list[str]:
    """uv would fetch an address, outside the sandbox, from wherever the source says."""
    for line in lines:
        try:
            if Requirement(line).url:
                raise Unavailable(f"the source requires an address, not a package on the index: {line[:100]}")
        except (InvalidRequirement, TypeError) as error:
            raise Unavailable(f"the source has a malformed requirement: {str(line)[:100]}") from error
    return list(lines)
