"""What goes with a build: its wheel, its companions, and the date of its dependencies."""

import re
from collections import Counter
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
from runners.known import requirement_name

CUDA_RUNTIME = re.compile(r"nvidia-cuda-runtime(-cu\d+)?")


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
    version = version_of(build.wheel_label)
    usual = next((flavour for versions, flavour in profile.default_cuda.items() if _within(version, versions)), None)

    def merit(pair: tuple[Wheel, str | None]) -> tuple[bool, bool, bool, Number, bool]:
        cuda = cuda_of(pair[1]) or (0, 0)
        # A later minor version than the driver's runs too, but cannot compile PTX.
        whole = cuda <= (number(driver) or cuda) and bool(pair[1])
        return plain and not pair[0].flavour, cuda == reported, whole, cuda, not pair[0].flavour

    pairs = [(wheel, wheel.flavour or usual) for wheel in build.wheels if minor in wheel.pythons]
    return sorted((pair for pair in pairs if not pair[1] or fits_driver(pair[1], driver)), key=merit, reverse=True)


def flavour_to_hold(wheels: Sequence[Sequence[tuple[Wheel, str | None]]]) -> Number | None:
    """The one that most builds have, so that CUDA stays still. `wheels` are each build's, best first."""
    counts = Counter(cuda for own in reversed(wheels) for cuda in dict.fromkeys(cuda for _, cuda in own) if cuda)
    return cuda_of(max(counts, key=counts.__getitem__, default=None))


def reported_cuda(recipe: Recipe) -> Number | None:
    named = [cuda_of(version.partition("+")[2]) for version in (*recipe.versions, recipe.bad or "")]
    pins = recipe.hints.pins
    own = [name for profile in recipe.libraries.values() for name in profile.cuda_pins]
    surest_first = [*filter(CUDA_RUNTIME.fullmatch, pins), *own, "cudatoolkit", "cuda"]
    pinned = [number(pins[name]) for name in surest_first if name in pins]
    return next(filter(None, (*named, *pinned)), None)


def needs_plain_wheel(recipe: Recipe, profile: Profile, device: Device) -> bool:
    names = {*map(requirement_name, recipe.requires), *recipe.hints.packages}
    return device in profile.device_requires or bool(names & set(profile.companions) - set(profile.from_own_index))


def surroundings(
    recipe: Recipe, profile: Profile, build: Build, device: Device, variant: Variant | None, *, reported: bool
) -> Environment:
    """All of a build's environment but the build itself."""
    package = canonicalize_name(recipe.package or "")
    variant = variant or Variant()
    version = None if build.from_source else version_of(build.wheel_label)
    later = _for_version(profile.later_device_requires.get(device, {}), version)
    for_device = _filled(later or profile.device_requires.get(device, ()), version)
    paired = [*_filled(profile.paired, version), *for_device]
    overridden = {requirement_name(line) for line in variant.requires}
    stated = [line for line in recipe.requires if requirement_name(line) not in {package, *overridden}] + list(
        variant.requires
    )
    pinned = {requirement_name(line) for line in stated if Requirement(line).specifier}
    hints = recipe.hints
    # A pin on a companion, or on anything else that shares the package's version, only tells which build that was.
    in_step = {name for name, pin in hints.pins.items() if pin == hints.version and not reported}
    prefers = {name: pin for name, pin in hints.pins.items() if name not in (*profile.companions, *in_step)}
    assumed, variables = _assumed(recipe, version, stated, variant.env)
    return Environment(
        package=recipe.package,
        requires=(*stated, *(line for line in paired if requirement_name(line) not in pinned)),
        optional=tuple(
            line for line in dict.fromkeys((*hints.packages, *profile.undeclared, *assumed)) if line != package
        ),
        assumed=tuple(assumed),
        symptom=hints.message if hints.exception in ("ImportError", "ModuleNotFoundError") else "",
        variables=variables,
        from_own_index=profile.from_own_index,
        links=_for_version(profile.device_links.get(device, {}), version),
        constraints=tuple(
            line
            for line in _filled(_for_version(profile.ceilings, version), version)
            if requirement_name(line) not in pinned
        ),
        device_packages=tuple(name for name in map(requirement_name, for_device) if name != package),
        prefers=prefers,
        # Companions come out hours after the build. The reporter's pins may be later than any other build.
        spared=(*profile.companions, *(prefers if reported else ())),
    )


def _for_version(by_versions: Mapping[str, tuple[str, ...]], version: Version | None) -> tuple[str, ...]:
    return tuple(line for versions, lines in by_versions.items() if _within(version, versions) for line in lines)


def _filled(templates: Sequence[str], version: Version | None) -> list[str]:
    if not version:
        return []
    numbers = {"major": version.major, "minor": version.minor, "minor_plus": range(version.minor, version.minor + 99)}
    return [line.format(version=version, **numbers) for line in templates]


def _within(version: Version | None, versions: str) -> bool:
    """A commit, or a version that is not known, counts as newer than any release."""
    return SpecifierSet(versions).contains(version.base_version if version else "99999")


def _assumed(
    recipe: Recipe, version: Version | None, stated: Sequence[str], env: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """The packages and variables that the script's libraries need, and that nobody has named."""
    package = canonicalize_name(recipe.package or "")
    assumed: list[str] = []
    variables = {}
    for name, library in recipe.libraries.items():
        own_version = version if name == package else version_of(recipe.hints.pins.get(name, ""))
        for needs in library.needs:
            if _within(own_version, needs.versions) and re.search(needs.script, recipe.script or ""):
                assumed += needs.requires
        if (backends := library.backends) and _within(own_version, backends.versions):
            variables[backends.variable] = backend = _backend(backends, recipe, stated, env)
            assumed += backends.choices[backend]
    named = {package, *map(requirement_name, stated), *recipe.hints.packages}
    return [line for line in assumed if requirement_name(line) not in named], variables


def _backend(backends: Backends, recipe: Recipe, stated: Sequence[str], env: Mapping[str, str]) -> str:
    """The one that is set, else under test, required, named or imported, else pinned, else the default."""
    set_in_script = re.findall(rf"{backends.variable}\W{{1,9}}(\w+)", recipe.script or "")
    present = [recipe.package, *map(requirement_name, stated), *recipe.hints.packages]
    pinned = [name for name in backends.choices if name in recipe.hints.pins]
    # A back end that is no package of its own, such as NumPy's, is not chosen by a mere import.
    implied = [name for name in (*present, *pinned) if name in backends.choices.get(name or "", ())]
    wishes = (env.get(backends.variable), *set_in_script, *implied, *backends.choices)
    return next(str(name) for name in wishes if name in backends.choices)
