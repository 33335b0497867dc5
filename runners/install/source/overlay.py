"""A commit or a patch with no wheel: its files, mounted over those of another build.

Each version of a file is written and compiled once, in a pool. A commit is a tree of hard links into that.
"""

import dataclasses
import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from pydantic import TypeAdapter

from runners.cache.entries import digest
from runners.cache.locks import lock
from runners.fetch.git import Mirror, TrackedFile
from runners.install import bytecode
from runners.install.environments import Environments
from runners.install.installed import Installed, Overlay
from runners.install.source.layout import Layout

SAVED_LAYOUT: TypeAdapter[Layout | None] = TypeAdapter(Layout | None)

Origins = dict[str, str]  # for each path below site-packages, the file to put there


class Unlike(Exception):
    """The commit is laid out in another way than the template."""


class Pool:
    def __init__(
        self, environments: Environments, template: Installed, key: str, create: Callable[[Path], object] = id
    ) -> None:
        self.environments, self.cache, self.activity = environments, environments.cache, environments.activity
        self.template = template

        def prepare(folder: Path) -> None:
            create(folder)
            (folder / "__pycache__").mkdir()
            (template.site / "__pycache__").mkdir(exist_ok=True)  # a lone module's bytecode is mounted there

        self.folder = environments.keep(f"pool-{digest(str(template.entry), key)}", prepare)

    def lay(self, key: str, origins: Callable[[], Origins]) -> Installed:
        name = f"tree-{digest(self.folder.name, key)}"
        entry = self.environments.keep(name, lambda into: self._fill(origins(), into))
        installed = dataclasses.replace(self.template, overlay=Overlay(entry / "tree", self.folder / "imported.txt"))
        self._compile(installed, entry)
        return installed

    def add(self, names: Collection[str], write: Callable[[list[str], Path], object]) -> None:
        """Each name starts with the hash of its content. `write` puts those that are new into a folder."""
        with lock(self.folder / "adding", self.activity), tempfile.TemporaryDirectory(dir=self.folder) as folder:
            if new := sorted(set(names) - set(os.listdir(self.folder))):
                write(new, Path(folder))
            for name in new:
                # Bytecode is checked by its source's time and size, and two versions can agree in both.
                os.utime(f"{folder}/{name}", (int(name[:7], 16) + 10**9,) * 2)
                os.rename(f"{folder}/{name}", self.folder / name)
            self._count([self.folder / name for name in new])

    def add_text(self, text: str) -> str:
        """Returns its file."""
        content = text.encode(errors="surrogateescape")
        name = f"{hashlib.sha256(content).hexdigest()}.py"
        self.add([name], lambda _, folder: (folder / name).write_bytes(content))
        return f"{self.folder}/{name}"

    def _fill(self, origins: Origins, entry: Path) -> None:
        for folder in set(map(os.path.dirname, origins)):
            os.makedirs(f"{entry}/tree/{folder}", exist_ok=True)
        for path, origin in origins.items():
            os.link(origin, f"{entry}/tree/{path}")
        sources = {path: origin for path, origin in origins.items() if path.endswith(".py")}
        (entry / "origins.json").write_text(json.dumps(sources))
        compiled = {path: bytecode.cached(origin, self.template) for path, origin in sources.items()}
        places = {path: bytecode.cached(f"{entry}/tree/{path}", self.template) for path in sources}
        bytecode.link((compiled[path], places[path]) for path in sources if os.path.exists(compiled[path]))

    def _compile(self, installed: Installed, entry: Path) -> None:
        """What earlier commits imported."""
        assert installed.overlay
        imported, tree = installed.overlay.imported, installed.overlay.tree
        origins: Origins = json.loads((entry / "origins.json").read_text())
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


class CommitFiles:
    def __init__(
        self,
        environments: Environments,
        repository: Mirror,
        template: Installed,
        name: str,
        commit: str,
        layout_of: Callable[[Path, list[str], Mapping[str, TrackedFile]], Layout | None],
    ) -> None:
        """`template` holds the distribution `name`, as it was at `commit`."""
        self.repository, self.site = repository, template.site

        def save_layout(folder: Path) -> None:
            layout = layout_of(self.site, template.files_of(name), repository.files(commit))
            (folder / "layout.json").write_bytes(SAVED_LAYOUT.dump_json(layout))

        self.pool = Pool(environments, template, f"{commit} {layout_of.__name__}", save_layout)

    def overlay(self, commit: str) -> Installed | None:
        try:
            return self.pool.lay(commit, lambda: self._origins(commit))
        except Unlike:
            return None

    def _origins(self, commit: str) -> Origins:
        layout = SAVED_LAYOUT.validate_json((self.pool.folder / "layout.json").read_bytes())
        if not layout or not (files := layout.files_in(self.repository.files(commit))):
            raise Unlike
        self.pool.activity.report(f"checking out {commit[:10]}")
        changed = {path: file for path, file in files.items() if layout.copied.get(path) != file.blob}
        by_name = {_name(file): file for file in changed.values()}
        self.pool.add(by_name, lambda names, into: self.repository.write({each: by_name[each] for each in names}, into))
        origins = {path: f"{self.site}/{path}" for path in (*files, *layout.generated)}
        return origins | {path: f"{self.pool.folder}/{_name(file)}" for path, file in changed.items()}


def _name(file: TrackedFile) -> str:
    return f"{file.blob}{file.mode[-3:]}.py"
