"""A pure-Python commit with no wheel: its files, mounted over those of another commit's build.

Each version of a file is written and compiled once, in a pool. A commit is a tree of hard links into that.
"""

import dataclasses
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter

from runners.cache.entries import digest
from runners.cache.locks import lock
from runners.fetch.git import Mirror, TrackedFile
from runners.install import bytecode
from runners.install.environments import Environments
from runners.install.installed import Installed, Overlay
from runners.install.source.layout import Layout, layout_of

SAVED_LAYOUT: TypeAdapter[Layout | None] = TypeAdapter(Layout | None)


class Unlike(Exception):
    """The commit is laid out in another way than the template."""


class Pool:
    def __init__(self, environments: Environments, repository: Mirror, template: Installed, name: str, commit: str):
        """`template` holds the distribution `name`, as it was at `commit`."""
        self.environments, self.cache, self.activity = environments, environments.cache, environments.activity
        self.repository, self.template, self.site = repository, template, template.site

        def create(folder: Path) -> None:
            layout = layout_of(self.site, template.files_of(name), repository.files(commit))
            (folder / "layout.json").write_bytes(SAVED_LAYOUT.dump_json(layout))
            (folder / "__pycache__").mkdir()
            (self.site / "__pycache__").mkdir(exist_ok=True)  # a lone module's bytecode is mounted there

        self.folder = environments.keep(f"pool-{digest(str(template.entry), commit)}", create)

    def overlay(self, commit: str) -> Installed | None:
        try:
            entry = self.environments.keep(
                f"tree-{digest(self.folder.name, commit)}", lambda into: self._fill(commit, into)
            )
        except Unlike:
            return None
        installed = dataclasses.replace(self.template, overlay=Overlay(entry / "tree", self.folder / "imported.txt"))
        self._compile(installed, entry)
        return installed

    def _fill(self, commit: str, entry: Path) -> None:
        layout = SAVED_LAYOUT.validate_json((self.folder / "layout.json").read_bytes())
        if not layout or not (files := layout.files_in(self.repository.files(commit))):
            raise Unlike
        self.activity.report(f"checking out {commit[:10]}")
        changed = {path: file for path, file in files.items() if layout.copied.get(path) != file.blob}
        self._add(changed)
        origins = {path: f"{self.site}/{path}" for path in (*files, *layout.generated)}
        origins |= {path: f"{self.folder}/{_name(file)}" for path, file in changed.items()}
        for folder in set(map(os.path.dirname, origins)):
            os.makedirs(f"{entry}/tree/{folder}", exist_ok=True)
        for path, origin in origins.items():
            os.link(origin, f"{entry}/tree/{path}")
        (entry / "origins.json").write_text(json.dumps(origins))

    def _add(self, files: Mapping[str, TrackedFile]) -> None:
        with lock(self.folder / "adding", self.activity), tempfile.TemporaryDirectory(dir=self.folder) as folder:
            had = set(os.listdir(self.folder))
            new = {_name(file): file for file in files.values() if _name(file) not in had}
            if new:
                self.repository.write(new, Path(folder))
            for name, file in new.items():
                # Bytecode is checked by its source's time and size, and two versions can agree in both.
                os.utime(f"{folder}/{name}", (int(file.blob[:7], 16) + 10**9,) * 2)
                os.rename(f"{folder}/{name}", self.folder / name)
            self._count([self.folder / name for name in new])

    def _compile(self, installed: Installed, entry: Path) -> None:
        """What earlier commits imported."""
        assert installed.overlay
        imported, tree = installed.overlay.imported, installed.overlay.tree
        origins: dict[str, str] = json.loads((entry / "origins.json").read_text())
        listed = origins.keys() & (imported.read_text().splitlines() if imported.exists() else ())
        pairs = ((origins[path], bytecode.cached(f"{tree}/{path}", installed)) for path in listed)
        if not (lacking := [(origin, target) for origin, target in pairs if not os.path.exists(target)]):
            return
        bytecode.remember(self.template, [origin for origin, _ in lacking])
        bytecode.compile_remembered(self.template, self.cache, self.activity)
        with lock(self.folder / "compiling", self.activity):
            pooled = [origin for origin, _ in lacking if origin.startswith(str(self.folder))]
            self._count(bytecode.compile_files(pooled, installed, self.activity))
            self.cache.seals.add(
                entry, bytecode.link((bytecode.cached(origin, installed), to) for origin, to in lacking)
            )

    def _count(self, files: list[Path]) -> None:
        with lock(self.folder / "counting", self.activity):
            self.cache.extend(self.folder, files, linked=True)


def _name(file: TrackedFile) -> str:
    return f"{file.blob}{file.mode[-3:]}.py"
