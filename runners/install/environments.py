"""Turns a description of an environment into an installed, cached one."""

import json
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name, parse_wheel_filename

from runners.activity import Activity
from runners.cache.entries import Cache, digest
from runners.cache.locks import lock
from runners.contract import Environment, Package
from runners.errors import Unavailable
from runners.fetch import conda
from runners.install import interpreters
from runners.install.installed import Installed, Resolution
from runners.install.interpreters import Interpreter
from runners.install.wheels import lone
from runners.install.wheels.remade import Remade
from runners.install.wheels.tags import tag_ranks
from runners.install.wheels.uv import PYPI, Uv
from runners.sandbox.supervisor import supervise
from runners.settings import RunnerSettings

LARGE_WHEEL_BYTES = 100 * 1000**2
UNPACKED_PER_BYTE = 2.5  # torch's wheels, measured
NOT_RESOLVED = {"layer", "assumed", "symptom", "withheld", "variables", "models", "files", "flavours", "pytest"}
LIST_PACKAGES = Path(__file__).parents[1] / "harness" / "list_packages.py"


class Environments:
    """One probe's view of the cache. What it hands out stays until `held` is closed."""

    def __init__(self, settings: RunnerSettings, cache: Cache, run_id: str, activity: Activity, held: ExitStack):
        self.settings = settings
        self.cache = cache
        self.run_id = run_id
        self.activity = activity
        self.held = held

    def install(self, wanted: Environment) -> Installed:
        if wanted.interpreter:
            return self._existing(Path(wanted.interpreter))
        if wanted.conda or any(package.conda for package in wanted.lock or ()):
            return self._from_conda(wanted)
        return self._from_wheels(wanted)

    def python(self, wanted: Environment) -> Interpreter:
        return self.held.enter_context(interpreters.interpreter(wanted.python, self.cache, self.activity))

    def keep(self, name: str, create: Callable[[Path], None]) -> Path:
        return self.held.enter_context(self.cache.use(name, create, self.activity))

    def _from_wheels(self, wanted: Environment) -> Installed:
        python = self.python(wanted)
        wanted, moved = _for_this_platform(wanted, python)
        remade = Remade(wanted, python, self.install, self.keep, self.settings, self.cache, self.activity)
        uv = Uv(self.cache, python, remade, self.activity)
        asked = wanted.model_dump_json(exclude=NOT_RESOLVED, exclude_defaults=True)
        resolution = f"resolution-{digest(asked, python.version, self._valid_for(wanted))}"
        if wanted.wheel and wanted.lock is None and not self.cache.has(resolution):
            self.cache.trim(room=int(self._size_of(wanted.wheel) * UNPACKED_PER_BYTE))

        def resolve(folder: Path) -> None:
            self.activity.report("resolving dependencies")
            (folder / "packages.json").write_text(uv.resolve(wanted).model_dump_json(), encoding="utf-8")

        def install(venv: Path) -> None:
            self.activity.report("installing")
            distributions = [(package.name, package.version) for package in packages]
            with self._alone_with(packages), self.cache.linking(distributions) as cached:
                uv.install(packages, venv, cached=cached)

        def unpack(venv: Path) -> None:
            self.activity.report("installing")
            with lone.fetch(packages[0], self.activity) as archive:
                archive.extractall(lone.make_environment(venv, python))

        def keep(kind: str, create: Callable[[Path], None]) -> tuple[Path, bool]:
            name = f"{kind}-{digest(str(python.executable), sorted(map(self._identity, packages)))}"
            fresh = not self.cache.has(name)
            return self.keep(name, create), fresh

        with self.cache.installing(self.activity):  # resolving may already fetch the wheel, for its metadata
            packages, notes, venv = wanted.lock or (), tuple[str, ...](), None
            if not self.cache.has(resolution) and (wheel := lone.may_be_alone(wanted)):
                packages = (wheel,)
                with suppress(lone.NotAlone):
                    venv, fresh = keep("env-lone", unpack)
            if not venv and wanted.lock is None:
                with self.cache.use(resolution, resolve, self.activity) as folder:
                    resolved = Resolution.model_validate_json((folder / "packages.json").read_bytes())
                packages, notes = resolved.packages, resolved.notes
            if not venv:
                venv, fresh = keep("env", install)
        if fresh:
            self.cache.trim()
        folders, executable = (python.prefix, venv), venv / "bin" / "python"
        return Installed(executable, python.version, folders, packages, (*moved, *notes), venv, python.executable)

    def _alone_with(self, packages: Sequence[Package]) -> ExitStack:
        """Two installs at once would each download and keep the large wheels that they share, such as CUDA's."""
        with ExitStack() as held:
            for name in sorted(digest(self._identity(each)) for each in packages if each.size > LARGE_WHEEL_BYTES):
                held.enter_context(lock(self.cache.root / "locks" / f"wheel-{name}.install", self.activity))
            return held.pop_all()

    def _identity(self, package: Package) -> str:
        """A wheel that was built here has a hash when it is resolved, and none in a repeat's lock."""
        url = package.url or ""
        return url if url.startswith(f"{self.cache.root.absolute().as_uri()}/") else package.sha256 or url

    def _size_of(self, wheel: Package) -> int:
        if wheel.size or not (wheel.url or "").startswith("http"):
            return wheel.size
        from runners.fetch import pages

        with suppress(Unavailable, ValueError):  # PyTorch's pages give no sizes
            return int(pages.get(str(wheel.url), self.activity, wheel.name, "HEAD")[0].headers.get("Content-Length", 0))
        return 0

    def _valid_for(self, wanted: Environment) -> str:
        """PyPI's past is settled. Other indexes overwrite files, and today is not over."""
        today = datetime.now(UTC).date().isoformat()
        settled = wanted.as_of and wanted.as_of[:10] < today and {*wanted.indexes, *wanted.links} <= {PYPI}
        settled = settled and not wanted.own_index
        return "" if settled else self.run_id

    def _from_conda(self, wanted: Environment) -> Installed:
        if wanted.lock:
            specs = [conda.exact_spec(package) for package in wanted.lock if package.conda]
        else:
            specs = [*wanted.conda, f"python={wanted.python}" if wanted.python else "python"]

        def create(prefix: Path) -> None:
            self.activity.report("installing from conda-forge")
            resolved = Resolution(packages=tuple(conda.install(specs, prefix)))
            (prefix / "packages.json").write_text(resolved.model_dump_json(), encoding="utf-8")

        prefix = self.keep(f"conda-{digest(specs)}", create)
        self.cache.trim()
        linked = Resolution.model_validate_json((prefix / "packages.json").read_bytes()).packages
        # Any of the packages may have supplied bin/python, so it starts only in the sandbox.
        version = next((package.version for package in linked if package.name == "python"), "")
        installed = Installed(prefix / "bin" / "python", version, (prefix,), linked, entry=prefix)
        # Python knows some under other names (pytorch is torch), and those are what other environments share.
        names = {package.name for package in linked}
        aliases = [package for package in self._packages_of(installed) if package.name not in names]
        return Installed(installed.executable, version, (prefix,), (*linked, *aliases), entry=prefix)

    def _existing(self, executable: Path) -> Installed:
        python = interpreters.describe(executable)
        if not python:
            raise Unavailable(f"{executable} is not a working Python")
        folders = tuple(dict.fromkeys([python.prefix, python.executable.parent.parent, executable.parent.parent]))
        packages = self._packages_of(Installed(executable, python.version, folders, ()))
        return Installed(executable, python.version, folders, packages)

    def _packages_of(self, installed: Installed) -> tuple[Package, ...]:
        with installed.sandbox(self.settings) as sandbox:
            argv = [str(installed.executable), sandbox.mount(LIST_PACKAGES, "/repro/list_packages.py")]
            listing = supervise(sandbox, argv, 120, self.activity)
        if listing.failed:
            raise Unavailable("its packages cannot be listed", log=listing.texts[1])
        versions = json.loads(listing.texts[0].splitlines()[-1])
        return tuple(Package(name=canonicalize_name(name), version=version) for name, version in versions.items())


def _for_this_platform(wanted: Environment, python: Interpreter) -> tuple[Environment, tuple[str, ...]]:
    """A bundle pins the wheels of the machine that made it. Elsewhere, the same versions are resolved again."""
    files = [*filter(None, [wanted.wheel]), *(wanted.lock or ())]
    names = [Path(unquote(urlsplit(file.url or "").path)).name for file in files]
    fitting = tag_ranks(int(python.version.split(".")[1])).keys()
    if all(fitting & parse_wheel_filename(name)[3] for name in names if name.endswith(".whl")):
        return wanted, ()
    versions: dict[str, str] = {canonicalize_name(file.name): file.version.partition("+")[0] for file in files}
    own = [f"{wanted.wheel.name}=={wanted.wheel.version.partition('+')[0]}"] if wanted.wheel else []
    again = {
        "wheel": None,
        "lock": None,
        "requires": (*own, *wanted.requires),
        "optional": tuple(versions),
        "prefers": versions,
        "spared": tuple(versions),
    }
    return wanted.model_copy(update=again), ("the pinned wheels are for another platform, so this one's were used",)
