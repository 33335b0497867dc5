"""What a library's YAML file can say. A library needs none."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml
from packaging.utils import canonicalize_name
from pydantic import Field

from runners.contract import Device, Model
from runners.known import DISTRIBUTIONS

FOLDER = Path(__file__).parent


class Needs(Model):
    """What some scripts need, and no error would name exactly."""

    script: str  # a pattern
    versions: str = ""
    requires: tuple[str, ...]


class Backends(Model):
    variable: str
    versions: str = ""
    choices: dict[str, tuple[str, ...]]  # with what each requires; the first is the default


class Compiler(Model):
    call: str
    backends: tuple[str, ...]  # each does more than the one before
    options_of_last: tuple[str, ...] = ()  # keywords that the other back ends refuse
    labels: dict[str, str] = Field(default_factory=dict)  # the library's own, by subsystem or back end
    newest_python: dict[str, int] = Field(default_factory=dict)  # the minor version, by versions; the first match holds
    trace_variable: str | None = None  # names a folder for a log of all that it does


class Counter(Model):
    """Something that the library counts, and that nobody wants to happen."""

    words: str  # a pattern, for reports that are about it
    count: str  # an expression
    least: int = 1  # fewer are in the nature of things
    backend: str | None = None  # the compiler's stage that it is due to


class Logs(Model):
    line: str  # a pattern with the groups `source` and `text`
    variable: str  # turns on the sources that it lists
    switchable: str  # a pattern that finds the name to list in a source


class Caches(Model):
    """What the library keeps under /tmp that any script would have to make again."""

    used_by: tuple[str, ...]  # dotted names
    warm_up: str  # a script that makes them
    cold_for: str  # a pattern, for scripts that are about those caches


class Profile(Model):
    # How people write of it.
    module: str | None = None  # where that is not the file's name
    aliases: tuple[str, ...] = ()
    helper: int = 0  # scripts about other libraries import it too; of two helpers, the higher is the mere helper
    cuda_pins: tuple[str, ...] = ()  # packages whose version tells which CUDA a reporter has
    models: dict[str, str] = Field(default_factory=dict)  # for a pattern of words in lower case, the hub id that fits

    # What its scripts leave out.
    imports: dict[str, str] = Field(default_factory=dict)  # a customary name, and its module
    own_imports: dict[str, str] = Field(default_factory=dict)  # the same, only beside this library; empty for none
    names: dict[str, str] = Field(default_factory=dict)  # for a pattern of undefined names, the line that defines one
    displays: tuple[str, ...] = ()  # other ways than `repr` in which reporters see a value, `_`
    needs: tuple[Needs, ...] = ()
    backends: Backends | None = None

    # What its functions and modules do.
    timers: tuple[str, ...] = ()
    disturbed_by_tracing: tuple[str, ...] = ()
    waits_for_gpu: tuple[str, ...] = ()  # calls that a run on the CPU does without
    on_cpu: dict[str, str] = Field(default_factory=dict)  # for a pattern of code that needs a GPU, what stands in
    compiler: Compiler | None = None
    has_eager_original: tuple[str, ...] = ()  # functions that the harness's adapter compares with eager
    counters: dict[str, Counter] = Field(default_factory=dict)
    logs: Logs | None = None
    launchers: tuple[str, ...] = ()  # programs and modules that start a script once for each rank
    needs_launcher: str | None = None  # a pattern, for scripts that cannot start without one
    starts_on: Device | None = None  # where scripts that import it run, unless someone says

    # What each probe would repeat.
    heavy_modules: dict[str, str] = Field(default_factory=dict)  # each with what else to do once it is imported
    reseeds: dict[str, str] = Field(default_factory=dict)  # for a module, what gives a fork random numbers of its own
    caches: Caches | None = None

    # Where its builds come from.
    source: str | None = None  # for compare links
    needs_build_line: bool = False  # a plain wheel build of a commit is not worth trying
    generators: tuple[str, ...] = ()  # patterns of paths that its build makes code from
    commit_file: str | None = None
    nightly_subject: str | None = None  # finds the main branch's commit in a nightly commit's subject
    flavour_indexes: dict[str, str] = Field(default_factory=dict)
    nightly_indexes: dict[str, str] = Field(default_factory=dict)
    # All that those indexes may supply. With none named, a build's own index comes first for everything.
    from_own_index: tuple[str, ...] = ()
    default_cuda: dict[str, str] = Field(default_factory=dict)  # the flavour of PyPI's wheel; the first match holds

    # What goes with a build.
    undeclared: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()  # it computes in another way where these happen to be installed
    companions: tuple[str, ...] = ()  # they pin the package, so the resolver pairs them
    bundled: tuple[str, ...] = ()  # the beginnings of names that each build pins exactly, so that none can be swapped
    paired: tuple[str, ...] = ()  # with {version}, {major} and {minor} filled in from the build's version
    ceilings: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # by versions: for companions that pin nothing
    device_requires: dict[Device, tuple[str, ...]] = Field(default_factory=dict)
    later_device_requires: dict[Device, dict[str, tuple[str, ...]]] = Field(default_factory=dict)  # by versions
    device_links: dict[Device, dict[str, tuple[str, ...]]] = Field(default_factory=dict)  # pages, by versions


@functools.cache
def profiles() -> Mapping[str, Profile]:
    """By the name of the distribution."""
    files = sorted(FOLDER.glob("*.yaml"))
    return {file.stem: Profile.model_validate(yaml.load(file.read_bytes(), yaml.CSafeLoader)) for file in files}


def load_profile(package: str | None) -> Profile:
    return profiles().get(canonicalize_name(package or "")) or Profile()


@functools.cache
def distributions() -> Mapping[str, str]:
    """By module, the only imports that are ever turned into installs. Anyone can register any other name on PyPI."""
    return DISTRIBUTIONS | {module_of(name): name for name in profiles()}


def module_of(package: str) -> str:
    name = canonicalize_name(package)
    known = (module for module, each in DISTRIBUTIONS.items() if each == name)
    return load_profile(name).module or next(known, name.replace("-", "_"))


@functools.cache
def spellings() -> Mapping[str, str]:
    """The distribution that a word means, in lower case."""
    aliases = {alias: name for name, profile in profiles().items() for alias in profile.aliases}
    return aliases | {module.lower(): name for module, name in distributions().items()}


def profiles_for(modules: Iterable[str], package: str | None = None) -> dict[str, Profile]:
    """Of the libraries that a script imports. That of the package under test comes last, to overrule the others."""
    own = canonicalize_name(package or "")
    imported = [distributions().get(module, "") for module in modules]
    names = [*(name for name in imported if name != own), own]
    return {name: profiles()[name] for name in names if name in profiles()}
