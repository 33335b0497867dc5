"""Knowledge about a package is data: one YAML file each. A package needs none."""

from importlib import resources

import yaml
from packaging.utils import canonicalize_name
from pydantic import Field

from runners.contract import Device, Model


class Needs(Model):
    """What some scripts need, and no error would name exactly."""

    script: str  # a pattern
    versions: str = ""
    requires: tuple[str, ...]


class Backends(Model):
    variable: str
    versions: str = ""
    choices: dict[str, tuple[str, ...]]  # with what each requires; the first is the default


class Profile(Model):
    source: str | None = None  # for compare links
    needs_build_line: bool = False  # a plain wheel build of a commit is not worth trying
    commit_file: str | None = None
    nightly_subject: str | None = None  # finds the main branch's commit in a nightly commit's subject
    flavour_indexes: dict[str, str] = Field(default_factory=dict)
    nightly_indexes: dict[str, str] = Field(default_factory=dict)
    # All that those indexes may supply. With none named, a build's own index comes first for everything.
    from_own_index: tuple[str, ...] = ()
    default_cuda: dict[str, str] = Field(default_factory=dict)  # the flavour of PyPI's wheel; the first match holds
    device_links: dict[Device, dict[str, tuple[str, ...]]] = Field(default_factory=dict)  # pages, by versions
    undeclared: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()  # they pin the package, so the resolver pairs them
    paired: tuple[str, ...] = ()  # with {version}, {major} and {minor} filled in from the build's version
    names: dict[str, str] = Field(default_factory=dict)  # for a pattern of undefined names, the line that defines one
    displays: tuple[str, ...] = ()  # other ways than `repr` in which reporters see a value, `_`
    device_requires: dict[Device, tuple[str, ...]] = Field(default_factory=dict)
    needs: tuple[Needs, ...] = ()
    backends: Backends | None = None


def load_profile(package: str | None) -> Profile:
    file = resources.files("bot.libraries") / f"{canonicalize_name(package or '')}.yaml"
    return Profile.model_validate(yaml.safe_load(file.read_text())) if file.is_file() else Profile()
