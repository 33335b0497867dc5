"""Builds a commit in the sandbox: a wheel by default, else whatever the repository's `build` line does."""

import dataclasses
import os
import re
import shutil
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path

from packaging.utils import canonicalize_name, parse_wheel_filename

from runners.cache.blobs import Blobs
from runners.cache.entries import digest
from runners.cache.trees import remove_tree
from runners.contract import SKIP_EXIT_CODE, Environment, Package, Source, Template
from runners.errors import Unavailable
from runners.fetch.git import UNTRUSTED, mirror
from runners.install import building
from runners.install.environments import Environments
from runners.install.installed import Installed
from runners.install.source.given_up import OverBudget, unless_given_up
from runners.install.source.hunks import patched
from runners.install.source.layout import layout_of, may_be_pure
from runners.install.source.overlay import CommitFiles
from runners.install.source.tags import untagged, version_from_tags
from runners.sandbox.bubblewrap import Sandbox
from runners.sandbox.supervisor import supervise
from runners.tools import run_tool

CHECKOUT = "/checkout"  # the same path for every build and probe: binaries embed it, and ccache keys on it
PYTHON_BUILD_TOOLS = ("pip", "setuptools", "wheel")


class SourceBuild:
    def __init__(self, environments: Environments, blobs: Blobs, wanted: Environment, source: Source) -> None:
        self.environments = environments
        self.settings = environments.settings
        self.cache = environments.cache
        self.activity = environments.activity
        self.blobs = blobs
        self.wanted = wanted
        self.source = source
        self.trusted = False

    def install(self, *, for_script: bool = False) -> Installed:
        if self.source.build:
            return self._run_build_line(self.source.build)
        template = self.source.template if self.settings.sandboxed else None  # an overlay is mounted
        return (template and for_script and self._overlay(template)) or self._install_wheel()

    def _overlay(self, template: Template) -> Installed | None:
        source = Source(repo=self.source.repo, commit=template.commit)
        wanted = self.wanted.model_copy(update={"source": None, "as_of": template.as_of})
        whole = SourceBuild(self.environments, self.blobs, wanted, source)
        with mirror(source.repo, self.cache, self.activity) as repository:
            repository.require(template.commit)
            repository.require(self.source.commit)

            def over(install: Callable[[], Installed]) -> Installed | None:
                try:
                    installed = dataclasses.replace(install(), checkout=None)
                except Unavailable as error:
                    if error.transient:
                        raise
                    return None
                name = next(package.name for package in installed.packages if not package.url)
                files = CommitFiles(self.environments, repository, installed, name, template.commit, layout_of)
                return files.overlay(self.source.commit)

            if template.wheel and (released := over(partial(whole._with_wheel, template.wheel))):
                return released
            return over(whole._install_wheel) if may_be_pure(repository.files(template.commit)) else None

    def _entry_name(self, *inputs: object) -> str:
        inputs += tuple(change.model_dump_json() for change in self.source.patch)
        # What a stranger's commit built is never served as the same commit built on trust.
        return f"commit-{digest(self.source.commit, self.source.build, bool(self.source.base), self.version, *inputs)}"

    @cached_property
    def version(self) -> str:
        """For back ends that ask git, since the tree has no .git."""
        if self.source.archive:
            return untagged(self.source.commit)
        with mirror(self.source.repo, self.cache, self.activity) as repository:
            repository.require(self.source.commit, self.source.ref)
            return version_from_tags(repository, self.source.commit)

    def _keep(self, name: str, build: Callable[[Path], None]) -> Path:
        return self.environments.keep(name, unless_given_up(self.cache, self.source, self.wanted.python)(build))

    def _install_wheel(self) -> Installed:
        folder = self._keep(self._entry_name(self.environments.python(self.wanted).version), self._build_wheel)
        file = next(folder.glob("*.whl"))
        distribution, version, _, _ = parse_wheel_filename(file.name)
        wheel = Package(name=distribution, version=str(version), url=file.as_uri())
        return dataclasses.replace(self._with_wheel(wheel), checkout=folder / "tree")

    def _with_wheel(self, wheel: Package) -> Installed:
        lock = self.wanted.lock and (*(package for package in self.wanted.lock if package.url), wheel)
        installed = self.environments.install(self.wanted.model_copy(update={"wheel": wheel, "lock": lock or None}))
        built = Package(name=canonicalize_name(wheel.name), version=wheel.version)  # the address is not the commit's
        packages = tuple(built if canonicalize_name(each.name) == built.name else each for each in installed.packages)
        return dataclasses.replace(installed, packages=packages)

    def _build_wheel(self, folder: Path) -> None:
        work, output = folder / "work", folder / "output"
        self._check_out(folder / "tree")
        shutil.copytree(folder / "tree", work, symlinks=True)
        tools = self.wanted.model_copy(update={"optional": (), "lock": None})
        wheel = building.build_wheel(work, output, tools, self.environments.install, self.settings, self._execute)
        building.repack(wheel, folder)
        remove_tree(work)
        remove_tree(output)

    def _run_build_line(self, line: str) -> Installed:
        uses_python = bool(re.search(r"\b(pip|python)[\d.]*\b", line))
        packages = bool(re.search(r"\bpip|setup\.py", line))
        installs = uses_python and "install" in line
        optional = (*self.wanted.optional, *(PYTHON_BUILD_TOOLS if packages else ()))
        base = self.environments.install(self.wanted.model_copy(update={"optional": optional}))

        def private(folder: Path) -> Installed:
            """The build may install into its environment, so it gets a copy that shares no file with others."""
            if not uses_python:
                return base
            venv = folder / "venv"
            folders = (*base.folders[:-1], venv)
            return dataclasses.replace(base, executable=venv / "bin" / "python", folders=folders, entry=None)

        def create(folder: Path) -> None:
            self._check_out(folder / "tree")
            if line.strip() == "true":
                return
            if uses_python:
                shutil.copytree(base.folders[-1], folder / "venv", symlinks=True)
            with private(folder).sandbox(self.settings) as sandbox:
                if uses_python:
                    sandbox.mount(folder / "venv", writable=True)
                    sandbox.env |= {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}  # pip reads 0 as "none"
                self._execute(sandbox, folder / "tree", ["sh", "-c", line])

        folder = self._keep(self._entry_name(base.folders[-1].name), create)
        self.cache.trim()
        return dataclasses.replace(private(folder), checkout=folder / "tree", runs_in_place=not installs)

    def _check_out(self, into: Path) -> None:
        if self.source.archive:
            if not self.blobs.path(self.source.archive).exists():
                raise Unavailable("the private source has not reached this runner", transient=True)
            into.mkdir(exist_ok=True)
            # Not `tarfile`, which has no safe extraction before Python 3.11.4.
            unpacked = run_tool(["tar", "--no-same-owner", "-xzf", self.blobs.path(self.source.archive), "-C", into])
            if unpacked.returncode:
                raise Unavailable("the private source could not be unpacked", transient=True, log=unpacked.stderr)
        else:
            with mirror(self.source.repo, self.cache, self.activity) as repository:
                repository.require(self.source.commit, self.source.ref)
                if self.source.base:
                    repository.require(self.source.base)
                repository.check_out(self.source.commit, into, addresses_from=self.source.base)
        self.trusted = not (self.source.base or self.source.patch or os.path.lexists(into / UNTRUSTED))
        self._patch(into)

    def _patch(self, tree: Path) -> None:
        for path in (path for change in self.source.patch for path in change.paths):
            if (tree / path).resolve() != tree.resolve() / path:
                raise Unavailable(f"the patch changes `{path}`, which lies behind a link")

        def read(path: str) -> str | None:
            return (tree / path).read_text("utf-8", "surrogateescape") if (tree / path).is_file() else None

        for path, text in patched(self.source.patch, read).items():
            if text is None:
                (tree / path).unlink(missing_ok=True)
            else:
                (tree / path).parent.mkdir(parents=True, exist_ok=True)
                (tree / path).write_text(text, "utf-8", "surrogateescape")

    def _execute(self, sandbox: Sandbox, tree: Path, argv: Sequence[str]) -> str:
        self.activity.report(f"building {self.source.commit[:10]}")
        sandbox.directory = sandbox.mount(tree, CHECKOUT, writable=True)
        sandbox.env["SETUPTOOLS_SCM_PRETEND_VERSION"] = self.version
        ccache = self._enable_ccache(sandbox) if self.trusted else None
        timeout = self.source.budget or self.settings.build_hours * 3600
        execution = supervise(sandbox, argv, timeout, self.activity, also_counted=[tree.parent], steps_aside=True)
        if ccache:
            self.cache.measure(ccache)
        log = "".join(execution.texts)
        if self.source.budget and execution.ended_by == "timeout":
            raise OverBudget(f"it takes more than {timeout:g} s to build; name `main` in `versions` to wait for it")
        if execution.failed:
            how = execution.reason or f"exit status {execution.exit_code}"
            what = "asked to be skipped" if execution.exit_code == SKIP_EXIT_CODE else "failed"
            raise Unavailable(f"the build {what} ({how})", log=log, transient="No space left on device" in log)
        return log

    def _enable_ccache(self, sandbox: Sandbox) -> Path | None:
        ccache = shutil.which("ccache", path=sandbox.env["PATH"])
        if not ccache:
            return None
        entry = self.cache.use(f"ccache-{digest(self.source.repo)}", lambda _: None, self.activity, changes=True)
        folder = self.environments.held.enter_context(entry)
        compilers = sandbox.scratch / "compilers"
        compilers.mkdir()
        for name in ("cc", "c++", "gcc", "g++", "clang", "clang++"):
            if shutil.which(name, path=sandbox.env["PATH"]):
                (compilers / name).symlink_to(ccache)
        sandbox.env["PATH"] = f"{sandbox.mount(compilers, '/repro/compilers')}:{sandbox.env['PATH']}"
        sandbox.env["CCACHE_DIR"] = sandbox.mount(folder, "/ccache", writable=True)
        return folder
