"""Wheels for releases that uv cannot take as they are: an sdist is built, and refused metadata is mended."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from runners.activity import Activity
from runners.cache.entries import Cache, digest
from runners.cache.trees import remove_tree
from runners.contract import Environment, Package
from runners.errors import Unavailable
from runners.fetch.download import download
from runners.install import building, missing
from runners.install.installed import Installed
from runners.install.interpreters import Interpreter
from runners.install.wheels.tags import tag_ranks
from runners.sandbox.bubblewrap import Sandbox
from runners.sandbox.supervisor import supervise
from runners.settings import RunnerSettings

BUILD_SECONDS = 900
OLDEST_TOOLS = "2020-01-01T00:00:00Z"  # much older setuptools lack the interface that builds a wheel
UNPACK = "import shutil, sys; shutil.unpack_archive(*sys.argv[1:])"


@dataclass(frozen=True)
class Remade:
    wanted: Environment
    python: Interpreter
    install: Callable[[Environment], Installed]
    keep: Callable[[str, Callable[[Path], None]], Path]
    settings: RunnerSettings
    cache: Cache
    activity: Activity

    def installable(self, package: Package) -> Package:
        """The package itself, or a local wheel that was made from it."""
        if not package.is_sdist and not package.mended:
            return package

        def make(folder: Path) -> None:
            work = folder / "work"
            work.mkdir()
            file = work / Path(unquote(urlsplit(str(package.url)).path)).name
            download(str(package.url), package.sha256, file, file.name, self.cache.budget, self.activity)
            building.repack(self._build(package, file) if package.is_sdist else file, folder)
            remove_tree(work)

        folder = self.keep(f"wheel-{digest(package.sha256 or package.url, self.python.version)}", make)
        return Package(name=package.name, version=package.version, url=next(folder.glob("*.whl")).as_uri())

    def find(self, name: str, bounds: SpecifierSet) -> Package | None:
        """A dependency's newest release of the build's day, or else its next one. None if it would need compiling."""
        from runners.fetch.pages import project_page  # slow to import

        listed = (project_page(index, name, self.activity) for index in self.wanted.indexes)
        files = next((page.packages for page in listed if page), [])
        compiled = {file.version for file in files if re.search(r"(?<!-none-any)\.whl$", file.filename)}
        fit = tag_ranks(int(self.python.version.split(".")[1]))
        cut_off = datetime.fromisoformat(self.wanted.as_of) if self.wanted.as_of else None
        early: list[tuple[Version, bool, Package]] = []
        late: list[tuple[Version, bool, Package]] = []
        for file in files:
            try:
                version = Version(file.version or "")
                wheel = file.package_type == "wheel" and any(
                    tag in fit for tag in parse_wheel_filename(file.filename)[3]
                )
            except ValueError:
                continue
            usable = wheel or file.package_type == "sdist"
            if usable and bounds.contains(version, prereleases=False):
                checksum = file.digests.get("sha256")
                package = Package(name=name, version=str(file.version), url=file.url, sha256=checksum, mended=wheel)
                is_late = cut_off and file.upload_time and file.upload_time > cut_off
                (late if is_late else early).append((version, wheel, package))
        first_late = sorted(late, key=lambda found: (found[0], not found[1]))[:1]
        best = max(early or first_late, key=lambda found: found[:2], default=None)
        return best[2] if best and (best[1] or best[2].version not in compiled) else None

    def _build(self, package: Package, archive: Path) -> Path:
        """With the tools of its day and what its set-up script imports, or else with today's tools."""
        day = max(self.wanted.as_of, OLDEST_TOOLS) if self.wanted.as_of else None
        tools = Environment(python=self.wanted.python, indexes=self.wanted.indexes, as_of=day)
        while True:
            try:
                return self._build_with(tools, package, archive)
            except Unavailable as error:
                bare = Installed(self.python.executable, self.python.version, (), ())
                if error.transient:
                    raise
                elif lacking := missing.asked_for(error.log, tools, bare):
                    tools = tools.model_copy(update={"optional": (*tools.optional, *lacking)})
                elif tools.as_of:
                    tools = tools.model_copy(update={"as_of": None})
                else:
                    raise

    def _build_with(self, tools: Environment, package: Package, archive: Path) -> Path:
        def execute(sandbox: Sandbox, tree: Path, argv: Sequence[str]) -> str:
            self.activity.report(f"building {package.name} {package.version} from its sdist")
            sandbox.directory = sandbox.mount(tree, "/source", writable=True)
            execution = supervise(sandbox, argv, BUILD_SECONDS, self.activity, also_counted=[archive.parent])
            log = "".join(execution.texts)
            if execution.failed:
                how = execution.reason or f"exit status {execution.exit_code}"
                problem = f"the sdist of {package.name} {package.version} does not build ({how})"
                raise Unavailable(problem, log=log, transient="No space left on device" in log)
            return log

        unpacked, output = archive.parent / "unpacked", archive.parent / "output"
        for folder in (unpacked, output):
            remove_tree(folder)
        unpacked.mkdir()
        builder = self.install(tools)
        with builder.sandbox(self.settings) as sandbox:  # an archive's names can point anywhere
            seen = sandbox.mount(archive, f"/repro/{archive.name}")
            execute(sandbox, unpacked, [str(builder.executable), "-c", UNPACK, seen])
        folders = [path for path in unpacked.iterdir() if path.is_dir() and not path.is_symlink()]
        tree = folders[0] if len(folders) == 1 and not (unpacked / "setup.py").exists() else unpacked
        wheel = building.build_wheel(tree, output, tools, self.install, self.settings, execute)
        if canonicalize_name(wheel.name.split("-")[0]) != canonicalize_name(package.name):
            raise Unavailable(f"the sdist of {package.name} builds another package")
        return wheel
