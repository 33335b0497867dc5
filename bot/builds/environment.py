"""What goes with a build: its wheel, its companions, and the date of its dependencies."""

import re
from collections.abc import Mapping, Sequence

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from bot.builds.model import Build, Wheel
from bot.builds.profiles import Backends, Profile
from bot.builds.selection import version_of
from bot.recipe.model import Recipe, Variant
from runners.contract import Device, Environment


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def cuda_of(flavour: str | None) -> tuple[int, int] | None:
    found = re.match(r"cu(\d+)(\d)\b", flavour or "")
    return (int(found[1]), int(found[2])) if found else None


def fits_driver(flavour: str | None, driver: str | None) -> bool:
    """A driver runs every minor version of its own major one, and all older ones."""
    cuda = cuda_of(flavour)
    return bool(cuda and (not driver or cuda[0] <= int(driver.split(".")[0])))


def choose_wheel(build: Build, minor: int, device: Device, driver: str | None, *, plain: bool) -> Wheel | None:
    """`plain` asks for the index's default wheel, which is the one that companions on it were built against."""
    wheels = [wheel for wheel in build.wheels if minor in wheel.pythons]
    default = [wheel for wheel in wheels if not wheel.flavour]
    if device == "cuda":
        fitting = [wheel for wheel in wheels if fits_driver(wheel.flavour, driver)]
        special, rest = sorted(fitting, key=lambda wheel: cuda_of(wheel.flavour) or (0, 0), reverse=True), []
    else:
        special, rest = [wheel for wheel in wheels if (wheel.flavour or "").startswith("cpu")], wheels
    return next(iter([*(default if plain else []), *special, *default, *rest]), None)


def needs_plain_wheel(recipe: Recipe, profile: Profile, device: Device) -> bool:
    names = {*map(name_of, recipe.requires), *recipe.hints.packages}
    return device in profile.device_requires or bool(names & set(profile.companions))


def surroundings(
    recipe: Recipe, profile: Profile, build: Build, device: Device, variant: Variant | None, *, reported: bool
) -> Environment:
    """All of a build's environment but the build itself."""
    package = canonicalize_name(recipe.package or "")
    variant = variant or Variant()
    version = version_of(build.label) if build.kind != "commit" else None
    templates = (*profile.paired, *profile.device_requires.get(device, ()))
    numbers = {"version": version, "major": version.major, "minor": version.minor} if version else None
    paired = [line.format(**numbers) for line in templates] if numbers else []
    overridden = {name_of(line) for line in variant.requires}
    stated = [line for line in recipe.requires if name_of(line) not in {package, *overridden}] + list(variant.requires)
    pinned = {name_of(line) for line in stated if Requirement(line).specifier}
    hints = recipe.hints
    # A pin on a companion, or on anything else that shares the package's version, only tells which build that was.
    in_step = {name for name, pin in hints.pins.items() if pin == hints.version and not reported}
    prefers = {name: pin for name, pin in hints.pins.items() if name not in (*profile.companions, *in_step)}
    assumed = [
        line
        for needs in profile.needs
        if _within(version, needs.versions) and re.search(needs.script, recipe.script or "")
        for line in needs.requires
    ]
    variables = {}
    if (backends := profile.backends) and _within(version, backends.versions):
        variables[backends.variable] = backend = _backend(backends, recipe, stated, variant.env)
        assumed += backends.choices[backend]
    assumed = [line for line in assumed if name_of(line) not in {*map(name_of, stated), *hints.packages}]
    return Environment(
        package=recipe.package,
        requires=(*stated, *(line for line in paired if name_of(line) not in pinned)),
        optional=tuple(
            line for line in dict.fromkeys((*hints.packages, *profile.undeclared, *assumed)) if line != package
        ),
        assumed=tuple(assumed),
        symptom=hints.message if hints.exception in ("ImportError", "ModuleNotFoundError") else "",
        variables=variables,
        prefers=prefers,
        # Companions come out hours after the build. The reporter's pins may be later than any other build.
        spared=(*profile.companions, *(prefers if reported else ())),
    )


def _within(version: Version | None, versions: str) -> bool:
    """A commit counts as newer than any release."""
    return SpecifierSet(versions).contains(version.base_version if version else "99999")


def _backend(backends: Backends, recipe: Recipe, stated: Sequence[str], env: Mapping[str, str]) -> str:
    """The one that is set, else required, named or imported, else pinned, else the default."""
    set_in_script = re.findall(rf"{backends.variable}\W{{1,9}}(\w+)", recipe.script or "")
    named = [env.get(backends.variable), *set_in_script, *map(name_of, stated), *recipe.hints.packages]
    pinned = [name for name in backends.choices if name in recipe.hints.pins]
    return next(str(name) for name in (*named, *pinned, *backends.choices) if name in backends.choices)
