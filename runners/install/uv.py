"""Resolves and installs wheels with uv. Nothing here executes a package's code."""

import json
import re
import subprocess
import sys
import tempfile
import textwrap
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from runners.activity import Activity
from runners.cache.entries import Cache
from runners.contract import Environment, Package
from runners.errors import Unavailable
from runners.install.interpreters import Interpreter
from runners.tools import run_tool

MAX_RELAXATIONS = 40
# How uv names a package that the cut-off, or the cut-off and "wheels only" together, left without a file.
BLOCKED_BY_DATE = re.compile(
    r"`([\w.-]+)` was filtered by `exclude-newer`|Wheels are required for `([\w.-]+)`"
    r"|Wheels are available for `([\w.-]+)`|warning: ([\w.]+)-\S+ is missing an upload date"
)
TRANSIENT = re.compile(
    r"No space left|Disk quota|error sending request|HTTP status server error|429 Too Many|timed out|"
    r"Request failed after|error decoding response|connection (?:reset|closed)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Resolution:
    packages: tuple[Package, ...]
    notes: tuple[str, ...] = ()


def requirement_name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


class Uv:
    def __init__(self, cache: Cache, python: Interpreter, activity: Activity) -> None:
        self.cache = cache
        self.python = python
        self.activity = activity

    def resolve(self, wanted: Environment) -> Resolution:
        """Dependencies as of `wanted.as_of`. The cut-off spares only what cannot be had without that."""
        optional = list(wanted.optional)
        spared: set[str] = set()
        pinned = {*wanted.spared, *(requirement_name(line) for line in wanted.requires if "==" in line.split(";")[0])}
        for _ in range(MAX_RELAXATIONS):
            answer, locked = self._compile(wanted, optional, spared | pinned)
            if answer.returncode == 0:
                return self._resolution(wanted, locked, spared)
            complaint = " ".join(answer.stderr.split())
            if TRANSIENT.search(complaint):
                break
            blocked = {canonicalize_name("".join(names)) for names in BLOCKED_BY_DATE.findall(complaint)}
            blamed = [line for line in optional if requirement_name(line) in complaint]
            if wanted.as_of and blocked - spared - pinned:
                spared |= blocked - pinned
            elif optional:
                optional = [line for line in optional if line not in (blamed or optional)]
            else:
                break
        raise _failure("its dependencies cannot be resolved", answer)

    def install(self, packages: Iterable[Package], venv: Path) -> None:
        """Makes `venv` and fills it in one step: uv starts its Python, which must hold no `.pth` file yet."""
        created = self._run("venv", "--allow-existing", "--relocatable", "--python", self.python.executable, venv)
        if created.returncode:
            raise _failure("its environment cannot be made", created)
        lines = [
            f"{package.name} @ {package.url}" + (f" --hash=sha256:{package.sha256}" if package.sha256 else "")
            for package in packages
        ]
        if not lines:
            return
        options = ("--no-deps", "--no-index", "--only-binary", ":all:", "--link-mode", "hardlink")
        answer = self._run("pip", "install", "-r", "-", *options, "--python", venv, stdin="\n".join(lines))
        if answer.returncode:
            raise _failure("it cannot be installed", answer)

    def _compile(
        self, wanted: Environment, optional: Sequence[str], spared: set[str]
    ) -> tuple[subprocess.CompletedProcess[str], list[dict[str, Any]]]:
        lines = [*wanted.requires, *optional]
        if wanted.wheel:
            # Told the hash, uv reads only the metadata; otherwise it downloads the wheel just to compute one.
            checksum = f"#sha256={wanted.wheel.sha256}" if wanted.wheel.sha256 else ""
            lines.append(f"{wanted.wheel.name} @ {wanted.wheel.url}{checksum}")
        if not lines:
            return subprocess.CompletedProcess([], 0, "", ""), []
        options = [f"--index={index}" for index in wanted.indexes[:-1]]
        options += [f"--default-index={index}" for index in wanted.indexes[-1:]]
        if wanted.as_of:
            options.append(f"--exclude-newer={wanted.as_of}")
            options += [f"--exclude-newer-package={name}=false" for name in sorted(spared)]
        with tempfile.TemporaryDirectory() as folder:
            # uv takes the versions in an existing output file as preferences.
            output = Path(folder, "pylock.toml")
            kept = ", ".join(
                f"{{name = {json.dumps(name)}, version = {json.dumps(version)}}}"
                for name, version in wanted.prefers.items()
            )
            output.write_text(f'lock-version = "1.0"\ncreated-by = "reprobot"\npackages = [{kept}]\n')
            answer = self._run(
                *("pip", "compile", "-", "--only-binary", ":all:", f"--output-file={output}"),
                *(f"--python={self.python.executable}", *options),
                stdin="\n".join(lines),
            )
            return answer, tomllib.loads(output.read_text()).get("packages", [])

    def _resolution(self, wanted: Environment, locked: list[dict[str, Any]], spared: set[str]) -> Resolution:
        packages = []
        for entry in locked:
            file = entry.get("archive") or _best_wheel(entry)
            package = Package(
                name=entry["name"],
                version=entry["version"],
                url=file.get("url") or Path(file["path"]).resolve().as_uri(),
                sha256=file.get("hashes", {}).get("sha256"),
                size=file.get("size", 0),
            )
            if wanted.wheel and package.name == canonicalize_name(wanted.wheel.name):
                package = wanted.wheel.model_copy(update={"sha256": wanted.wheel.sha256 or package.sha256})
            packages.append(package)
        notes = [
            f"{package.name} has no usable wheel of the build's date; {package.version} was used"
            for package in packages
            if package.name in spared
        ]
        return Resolution(tuple(packages), tuple(notes))

    def _run(self, *arguments: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
        common = ("--no-config", "--no-python-downloads", "--color=never", "--cache-dir", self.cache.uv)
        return run_tool([find_uv_bin(), *arguments, *common], self.activity, stdin=stdin, on_tick=self._show)

    def _show(self, pid: int, lines: list[str]) -> None:
        text = "".join(lines)
        started = re.findall(r"Downloading (\S+) \((\S+)\)", text)
        finished = set(re.findall(r"Downloaded (\S+)", text))
        if waiting := [f"{name} ({size})" for name, size in started if name not in finished]:
            stage = f"downloading {waiting[0]}, {len(finished)} of {len(started)} files done"
            if sys.platform == "linux":
                with suppress(psutil.Error):
                    stage += f", {psutil.Process(pid).io_counters().write_chars // 1000**2} MB unpacked"
            self.activity.report(stage)


def _best_wheel(entry: dict[str, Any]) -> dict[str, Any]:
    """uv lists every wheel that fits the interpreter; a compiled one is what it would install."""
    wheels: list[dict[str, Any]] = entry["wheels"]
    return max(wheels, key=lambda wheel: ("-none-any" not in wheel.get("url", ""), wheel.get("url", "")))


def _failure(what: str, answer: subprocess.CompletedProcess[str]) -> Unavailable:
    """The reason is uv's complaint, without its progress lines and the addresses that it repeats."""
    said = re.sub(r"(?s)^.*?(?:error:|×)", "", answer.stderr, count=1)
    complaint = " ".join(re.sub(r"[╰─▶│├]| \(from \S+?\)| for url \(\S+\)| @ [^\s`]+|\bcause:", "", said).split())
    transient = bool(TRANSIENT.search(complaint)) or answer.returncode < 0
    return Unavailable(f"{what}: {textwrap.shorten(complaint, 240)}", log=answer.stderr, transient=transient)
