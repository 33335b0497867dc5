"""What goes with a build: its wheel, its companions, and the date of its dependencies."""

import re
from collections.abc import Mapping, Sequence

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from bot.builds.model import Build, Wheel
from bot.builds.releases.selection import version_of
from bot.libraries.profile import Backends, Profile
from bot.recipe.model import Recipe, Variant
from runners.contract import Device, Environment
from runners.cuda import Number, cuda_of, fits_driver, number

# What gives away the CUDA version of a reporter's build, the surest first.
CUDA_PINS = (r"nvidia-cuda-runtime(-cu\d+)?", "pytorch-cuda", "cudatoolkit", "cuda")


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def choose_wheel(build: Build, minor: int, device: Device, driver: str | None, *, plain: bool) -> Wheel | None:
    """`plain` asks for the index's default wheel, which is the one that companions on it were built against."""
    if device == "cuda":
        return next((wheel for wheel, _ in gpu_wheels(build, minor, driver, Profile(), plain=plain)), None)
    wheels = [wheel for wheel in build.wheels if minor in wheel.pythons]
    default = [wheel for wheel in wheels if not wheel.flavour]
    small = [wheel for wheel in wheels if (wheel.flavour or "").startswith("cpu")]
    return next(iter([*(default if plain else []), *small, *default, *wheels]), None)


def gpu_wheels(
    build: Build, minor: int, driver: str | None, profile: Profile, *, plain: bool, reported: Number | None = None
) -> list[tuple[Wheel, str | None]]:
    """Those that the driver runs, each with its CUDA flavour. The reporter's comes first, then the newest."""
    version = version_of(build.label)
    usual = next((flavour for versions, flavour in profile.default_cuda.items() if _within(version, versions)), None)

    def merit(pair: tuple[Wheel, str | None]) -> tuple[bool, bool, bool, Number, bool]:
        cuda = cuda_of(pair[1]) or (0, 0)
        # A later minor version than the driver's runs too, but cannot compile PTX.
        whole = cuda <= (number(driver) or cuda) and bool(pair[1])
        return plain and not pair[0].flavour, cuda == reported, whole, cuda, not pair[0].flavour

    pairs = [(wheel, wheel.flavour or usual) for wheel in build.wheels if minor in wheel.pythons]
    return sorted((pair for pair in pairs if not pair[1] or fits_driver(pair[1], driver)), key=merit, reverse=True)


def reported_cuda(recipe: Recipe) -> Number | None:
    named = [cuda_of(version.partition("+")[2]) for version in (*recipe.versions, recipe.bad or "")]
    pins = recipe.hints.pins
    pinned = [number(pins[name]) for pattern in CUDA_PINS for name in pins if re.fullmatch(pattern, name)]
    return next(filter(None, (*named, *pinned)), None)


def needs_plain_wheel(recipe: Recipe, profile: Profile, device: Device) -> bool:
    names = {*map(name_of, recipe.requires), *recipe.hints.packages}
    return device in profile.device_requires or bool(names & set(profile.companions) - set(profile.from_own_index))


def surroundings(
    recipe: Recipe, profile: Profile, build: Build, device: Device, variant: Variant | None, *, reported: bool
) -> Environment:
    """All of a build's environment but the build itself."""
    package = canonicalize_name(recipe.package or "")
    variant = variant or Variant()
    version = None if build.from_source else version_of(build.label)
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
        from_own_index=profile.from_own_index,
        links=tuple(
            page
            for versions, listed in profile.device_links.get(device, {}).items()
            if _within(version, versions)
            for page in listed
        ),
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
