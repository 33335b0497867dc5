"""What goes with a build: its wheel, its companions, and the date of its dependencies."""

import re
from collections.abc import Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bot.builds.model import Build, Wheel
from bot.builds.profiles import Profile
from bot.builds.selection import version_of
from bot.recipe.model import Recipe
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
    recipe: Recipe, profile: Profile, build: Build, device: Device, extra: Sequence[str], *, reported: bool
) -> Environment:
    """All of a build's environment but the build itself."""
    package = canonicalize_name(recipe.package or "")
    version = version_of(build.label) if build.kind != "commit" else None
    templates = (*profile.paired, *profile.device_requires.get(device, ()))
    paired = [line.format(major=version.major, minor=version.minor) for line in templates] if version else []
    overridden = {name_of(line) for line in extra}
    stated = [line for line in recipe.requires if name_of(line) not in {package, *overridden}] + list(extra)
    pinned = {name_of(line) for line in stated if Requirement(line).specifier}
    # A pin on a companion only tells which build the reporter had.
    prefers = {name: pin for name, pin in recipe.hints.pins.items() if name not in profile.companions}
    return Environment(
        package=recipe.package,
        requires=(*stated, *(line for line in paired if name_of(line) not in pinned)),
        optional=tuple(
            name for name in dict.fromkeys((*recipe.hints.packages, *profile.undeclared)) if name != package
        ),
        prefers=prefers,
        # Companions come out hours after the build. The reporter's pins may be later than any other build.
        spared=(*profile.companions, *(prefers if reported else ())),
    )
