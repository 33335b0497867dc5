"""A build that is ready to run, and how a sandbox gets to see it."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from runners.contract import Model, Package
from runners.sandbox.bubblewrap import Sandbox
from runners.sandbox.supervisor import new_sandbox
from runners.settings import RunnerSettings


class Resolution(Model):
    packages: tuple[Package, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Overlay:
    tree: Path  # its packages take the place of those in site-packages
    imported: Path  # lists the files that are worth compiling
    patched_files: int = 0


@dataclass(frozen=True)
class Installed:
    executable: Path
    python: str
    folders: tuple[Path, ...]  # all that the interpreter needs
    packages: tuple[Package, ...]
    notes: tuple[str, ...] = ()
    entry: Path | None = None  # the cache entry that holds the packages; None where they are not ours
    compiler: Path | None = None  # a Python that no package supplied, which may start outside the sandbox
    checkout: Path | None = None
    runs_in_place: bool = False  # nothing was installed from the checkout, so imports must find it first
    overlay: Overlay | None = None
    alias: str | None = None  # where scripts see `entry`, if not at its own path

    def seen(self, path: Path) -> str:
        """As a script sees it."""
        return str(path).replace(str(self.entry), self.alias, 1) if self.alias else str(path)

    @cached_property
    def site(self) -> Path:
        return self.executable.parent.parent / f"lib/python{self.python.rpartition('.')[0]}/site-packages"

    @contextmanager
    def sandbox(self, settings: RunnerSettings) -> Iterator[Sandbox]:
        with new_sandbox(settings) as sandbox:
            self.enter(sandbox)
            yield sandbox

    def enter(self, sandbox: Sandbox) -> None:
        for folder in self.folders:
            if folder != Path("/usr"):
                sandbox.mount(folder)
        if self.alias and self.entry:
            sandbox.mount(self.entry, self.alias)
        for top in self.overlay.tree.iterdir() if self.overlay else ():
            for place in {str(self.site / top.name), self.seen(self.site / top.name)}:
                sandbox.mount(top, place)
        sandbox.env |= {
            "PATH": f"{self.seen(self.executable.parent)}:{sandbox.env['PATH']}",
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def commit_named_in(self, file: str) -> str | None:
        for path in self.executable.parent.parent.glob(f"lib/python*/site-packages/{file}"):
            if found := re.search(r"git\w* *= *['\"]([0-9a-f]{40})['\"]", path.read_text(errors="replace")):
                return found[1]
        return None

    def owns(self, name: str | None, file: str) -> bool:
        """Whether the distribution `name` installed `file`."""
        _, found, relative = file.rpartition("/site-packages/")
        if not found or not name:
            return False
        if self.overlay and any(relative.partition("/")[0] == top.name for top in self.overlay.tree.iterdir()):
            return True
        return relative in self.files_of(name)

    def files_of(self, name: str | None) -> list[str]:
        """Below site-packages."""
        return [
            row[0] for record in self._dist_info(name or "", "RECORD") for row in csv.reader(record.splitlines()) if row
        ]

    def requirements_of(self, name: str) -> list[str]:
        texts = self._dist_info(name, "METADATA")
        return [line for text in texts for line in re.findall(r"^Requires-Dist: (.+)", text, re.MULTILINE)]

    def _dist_info(self, name: str, file: str) -> list[str]:
        wanted = name.lower().replace("-", "_").replace(".", "_")
        return [
            path.read_text(errors="replace")
            for path in self.executable.parent.parent.glob(f"lib/python*/site-packages/*.dist-info/{file}")
            if path.parent.name.lower().split("-")[0].replace(".", "_") == wanted
        ]
