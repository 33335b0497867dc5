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
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import psutil
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from runners.activity import Activity
from runners.cache.entries import Cache
from runners.contract import Environment, Package
from runners.errors import Unavailable
from runners.install.installed import Resolution
from runners.install.interpreters import Interpreter
from runners.install.wheels.cut_offs import CutOffs
from runners.install.wheels.remade import Remade
from runners.known import requirement_name
from runners.tools import run_tool

PYPI = "https://pypi.org/simple"
# How long PyPI lets its answers be kept. A proxy may not pass that on, and each call would then fetch everything again.
KEEPING = '{ api = "max-age=600", files = "max-age=365000000, immutable" }'
MAX_RELAXATIONS = 80
# How uv names a package that the cut-off, or the cut-off and "wheels only" together, left without a file.
BLOCKED_BY_DATE = re.compile(
    r"`([\w.-]+)` was filtered by `exclude-newer|Wheels are required for `([\w.-]+)`"
    r"|Wheels are available for `([\w.-]+)`|warning: ([\w.]+)-\S+ is missing an upload date"
)
NO_SOLUTION = "No solution found"
UNDATED = re.compile(r"warning: ([\w.]+)-\S+ is missing an upload date")
NO_WHEEL = re.compile(r"Wheels are required for `([\w.-]+)`")
MALFORMED = re.compile(r"Metadata for `([\w.-]+)` \(v(\S+)\) (?:could not|was incon)")
REFUSED = re.compile(r"(?:parse|read) metadata|Metadata field|does not match|invalid package format", re.IGNORECASE)
TRANSIENT = re.compile(
    r"No space left|Disk quota|error sending request|HTTP status server error|429 Too Many|timed out|"
    r"Request failed after|error decoding response|connection (?:reset|closed)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Uv:
    cache: Cache
    python: Interpreter
    remade: Remade
    activity: Activity

    def resolve(self, wanted: Environment) -> Resolution:
        """Dependencies as of `wanted.as_of`. The cut-off spares only what cannot be had without that."""
        with tempfile.TemporaryDirectory() as folder:
            if wanted.own_index:
                from runners.install.wheels.own_index import copy_pages  # slow to import

                first = copy_pages(wanted.own_index, wanted.from_own_index, Path(folder), self.activity)
                undated = (*wanted.spared, *wanted.from_own_index)
                wanted = wanted.model_copy(update={"indexes": (first, *wanted.indexes), "spared": undated})
            return self._resolve(wanted)

    def _resolve(self, wanted: Environment) -> Resolution:
        optional = list(wanted.optional)
        pinned = {*wanted.spared, *(requirement_name(line) for line in wanted.requires if "==" in line.split(";")[0])}
        late = CutOffs(wanted.as_of, cache(partial(self._first_wheel, wanted))) if wanted.as_of else None
        own = canonicalize_name(wanted.wheel.name) if wanted.wheel else ""
        files: dict[str, Package] = {own: wanted.wheel} if wanted.wheel else {}
        for _ in range(MAX_RELAXATIONS):
            cut_offs = late.by_package() if late else {}
            answer, locked = self._compile(wanted, optional, files, cut_offs | dict.fromkeys(pinned, "false"))
            if answer.returncode == 0:
                return _resolution(locked, files, set(cut_offs))
            complaint = " ".join(answer.stderr.split())
            if TRANSIENT.search(complaint):
                break
            blocked = _named(BLOCKED_BY_DATE, complaint) - pinned
            blamed = [line for line in optional if requirement_name(line) in complaint]
            if own and REFUSED.search(complaint) and f"`{own} @" in complaint and not files[own].mended:
                files[own] = files[own].model_copy(update={"mended": True})
            elif found := self._stand_ins({name: f"=={v}" for name, v in MALFORMED.findall(complaint)}, files):
                files |= found
            elif late and late.relax(blocked, _named(UNDATED, complaint)):
                continue
            elif found := self._stand_ins(
                {name: _bounds(name, complaint) for name in NO_WHEEL.findall(complaint)}, files
            ):
                files |= found
            elif optional:
                optional = [line for line in optional if line not in (blamed or optional)]
                files = {name: file for name, file in files.items() if name == own}
            else:
                break
        raise _unresolved(wanted, answer)

    def _first_wheel(self, wanted: Environment, name: str) -> datetime | None:
        """The upload of its oldest version that has one. Where that cannot be told, a day long past."""
        alone = wanted.model_copy(update={"requires": (name,), "as_of": None, "prefers": {}})
        answer, locked = self._compile(alone, (), {}, {}, "--resolution=lowest", "--no-deps")
        uploads = [wheel["upload-time"] for entry in locked for wheel in entry["wheels"] if "upload-time" in wheel]
        return None if NO_WHEEL.search(answer.stderr) else min(uploads, default=datetime.fromtimestamp(0))

    def _stand_ins(self, wishes: dict[str, str], had: dict[str, Package]) -> dict[str, Package]:
        found = {}
        for name in sorted(wishes.keys() - had.keys()):
            try:
                if package := self.remade.find(name, SpecifierSet(wishes[name])):
                    self.remade.installable(package)
                    found[name] = package
            except InvalidSpecifier:
                continue
            except Unavailable as error:
                if error.transient:
                    raise
        return found

    def install(self, packages: Iterable[Package], venv: Path, *, cached: bool = False) -> None:
        """Makes `venv` and fills it in one step: uv starts its Python, which must hold no `.pth` file yet."""
        created = self._run("venv", "--allow-existing", "--relocatable", "--python", self.python.executable, venv)
        if created.returncode:
            raise _failure("its environment cannot be made", created)
        if not (files := [*map(self.remade.installable, packages)]):
            return
        lines = "\n".join(
            f"{file.name} @ {file.url}" + (f" --hash=sha256:{file.sha256}" if file.sha256 else "") for file in files
        )
        options = ("--no-deps", "--no-index", "--only-binary", ":all:", "--link-mode", "hardlink", "--python", venv)
        install = partial(self._run, "pip", "install", "-r", "-", *options, stdin=lines)
        # Of a file that is cached and has the right hash, the index has nothing new to say.
        settled = all(file.sha256 or str(file.url).startswith("file:") for file in files)
        if cached and settled and not install("--offline").returncode:
            return
        if (answer := install()).returncode:
            raise _failure("it cannot be installed", answer)

    def _compile(
        self,
        wanted: Environment,
        optional: Sequence[str],
        files: dict[str, Package],
        cut_offs: dict[str, str],
        *more: str,
    ) -> tuple[subprocess.CompletedProcess[str], list[dict[str, Any]]]:
        lines = [*wanted.requires, *optional]
        for file in map(self.remade.installable, files.values()):
            # Told the hash, uv reads only the metadata; otherwise it downloads the wheel just to compute one.
            lines.append(f"{file.name} @ {file.url}" + (f"#sha256={file.sha256}" if file.sha256 else ""))
        if not lines:
            return subprocess.CompletedProcess([], 0, "", ""), []
        options = [f"--index={index}" for index in wanted.indexes[:-1]]
        options += [f"--find-links={page}" for page in wanted.links]
        if wanted.as_of:
            options.append(f"--exclude-newer={wanted.as_of}")
            options += [f"--exclude-newer-package={name}={cut_off}" for name, cut_off in sorted(cut_offs.items())]
        with tempfile.TemporaryDirectory() as folder:
            # uv takes the versions in an existing output file as preferences.
            output = Path(folder, "pylock.toml")
            kept = ", ".join(
                f"{{name = {json.dumps(name)}, version = {json.dumps(version)}}}"
                for name, version in wanted.prefers.items()
            )
            output.write_text(f'lock-version = "1.0"\ncreated-by = "reprobot"\npackages = [{kept}]\n')
            Path(folder, "constraints.txt").write_text("\n".join(wanted.constraints))
            options += [f"--constraints={folder}/constraints.txt"] if wanted.constraints else []
            config = None
            if wanted.indexes[-1:] == (PYPI,):  # no option says how long an index's answers are kept
                config = Path(folder, "uv.toml")
                config.write_text(f'[[index]]\nurl = "{PYPI}"\ndefault = true\ncache-control = {KEEPING}\n')
            else:
                options += [f"--default-index={index}" for index in wanted.indexes[-1:]]
            answer = self._run(
                *("pip", "compile", "-", "--only-binary", ":all:", f"--output-file={output}"),
                *(f"--python={self.python.executable}", *options, *more),
                stdin="\n".join(lines),
                config=config,
            )
            return answer, tomllib.loads(output.read_text()).get("packages", [])

    def _run(
        self, *arguments: str | Path, stdin: str = "", config: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        configured = f"--config-file={config}" if config else "--no-config"
        common = (configured, "--no-python-downloads", "--color=never", "--cache-dir", self.cache.uv)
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


def _named(pattern: re.Pattern[str], complaint: str) -> set[str]:
    return {canonicalize_name("".join(names)) for names in pattern.findall(complaint)}


def _bounds(name: str, complaint: str) -> str:
    said = re.search(rf"(?:depends? on|require|and) {re.escape(name)}((?:,?[<>=!]=?[\w.*+]*[\w*])+)", complaint)
    return said[1] if said else ""


def _resolution(locked: list[dict[str, Any]], files: dict[str, Package], relaxed: set[str]) -> Resolution:
    packages, notes = [], []
    for entry in locked:
        file = entry.get("archive") or _best_wheel(entry)
        package = Package(
            name=entry["name"],
            version=entry["version"],
            url=file.get("url") or Path(file["path"]).resolve().as_uri(),
            sha256=file.get("hashes", {}).get("sha256"),
            size=file.get("size", 0),
        )
        given = files.get(package.name)
        if given and given.is_sdist:
            notes.append(f"{package.name} has no wheel, so its sdist was built")
        elif given and given.mended:
            notes.append(f"the metadata of {package.name} is malformed, and was mended")
        elif given:
            given = given.model_copy(update={"sha256": given.sha256 or package.sha256})
        elif package.name in relaxed:
            notes.append(f"{package.name} has no usable wheel of the build's date; {package.version} was used")
        packages.append(given or package)
    return Resolution(packages=tuple(packages), notes=tuple(notes))


def _best_wheel(entry: dict[str, Any]) -> dict[str, Any]:
    """uv lists every wheel that fits the interpreter; a compiled one is what it would install."""
    wheels: list[dict[str, Any]] = entry["wheels"]
    return max(wheels, key=lambda wheel: ("-none-any" not in wheel.get("url", ""), wheel.get("url", "")))


def _unresolved(wanted: Environment, answer: subprocess.CompletedProcess[str]) -> Unavailable:
    unserved = [name for name in wanted.device_packages if name in answer.stderr and NO_SOLUTION in answer.stderr]
    if unserved and wanted.wheel:
        build = f"{canonicalize_name(wanted.wheel.name)} {wanted.wheel.version}"
        return Unavailable(f"no release of {unserved[0]} serves {build}", log=answer.stderr)
    return _failure("its dependencies cannot be resolved", answer)


def _failure(what: str, answer: subprocess.CompletedProcess[str]) -> Unavailable:
    """The reason is uv's complaint, without its progress lines and the addresses that it repeats."""
    said = re.sub(r"(?s)^.*?(?:error:|×)", "", answer.stderr, count=1)
    complaint = " ".join(re.sub(r"[╰─▶│├]| \(from \S+?\)| for url \(\S+\)| @ [^\s`]+|\bcause:", "", said).split())
    transient = bool(TRANSIENT.search(complaint)) or answer.returncode < 0
    return Unavailable(f"{what}: {textwrap.shorten(complaint, 240)}", log=answer.stderr, transient=transient)
