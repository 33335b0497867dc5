"""Gives each build a Python that it has a wheel for, that existed in its day, and that its neighbours share."""

import ast
import functools
import sys
import warnings
from collections.abc import Sequence
from datetime import date, timedelta

from packaging.specifiers import SpecifierSet

from bot.builds.model import Build
from bot.builds.releases.selection import version_of
from bot.libraries.profile import Compiler, load_profile
from bot.recipe import code

MINORS = range(6, 20)
WHEELS_APPEAR = timedelta(days=60)  # after a Python's release, for the packages that a build depends on
SUPPORTED = timedelta(days=5 * 365)


def minor_of(python: str | None) -> int | None:
    return int(python.split(".")[1]) if python else None


def released(minor: int) -> date:
    return {6: date(2016, 12, 23), 7: date(2018, 6, 27)}.get(minor) or date(2011 + minor, 10, 15)


@functools.lru_cache(maxsize=64)
def oldest_that_parses(script: str | None) -> int:
    for minor in range(MINORS[0], sys.version_info.minor + 1):
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(script or "", feature_version=(3, minor))
            return minor
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return MINORS[0]


def suitable(build: Build, oldest: int) -> set[int]:
    possible = {minor for wheel in build.wheels for minor in wheel.pythons} if build.wheels else set(MINORS)
    possible = {minor for minor in possible if minor >= max(oldest, build.oldest_python)} or possible
    # A wheel for the stable ABI fits Pythons that came long after it, so it says nothing about its day.
    compiled = {wheel.pythons[0] for wheel in build.wheels if not wheel.pure and len(wheel.pythons) == 1} & possible
    if not build.date:
        return compiled or ({sys.version_info.minor} & possible) or {min(possible)}
    day = date.fromisoformat(build.date[:10])
    current = {minor for minor in possible if WHEELS_APPEAR <= day - released(minor) <= SUPPORTED}
    return (current & compiled) or compiled or current or {min(possible)}


def choose_pythons(builds: Sequence[Build], preferred: str | None, script: str | None) -> list[int]:
    """As few changes of Python along the line as possible, counted from the newest build."""
    oldest = oldest_that_parses(script)
    wish = minor_of(preferred)
    runs: list[tuple[set[int], int]] = []
    for build in reversed(builds):
        if runs and not build.wheels and not build.from_source:  # never run, so it must not break a run
            options = runs[-1][0]
        else:
            options = suitable(build, oldest)
            able = {minor for minor in options if minor <= _newest_that_compiles(build)} or options
            allowed = able if _compiles(build, script) else options
            options = {wish} if wish and wish in allowed else able
        if runs and runs[-1][0] & options:
            runs[-1] = (runs[-1][0] & options, runs[-1][1] + 1)
        else:
            runs.append((options, 1))
    own = sys.version_info.minor  # needs no download
    return [own if own in options else max(options) for options, count in reversed(runs) for _ in range(count)]


def _compiler_of(build: Build) -> Compiler | None:
    return load_profile(build.wheels[0].file.name).compiler if build.wheels else None


def _newest_that_compiles(build: Build) -> int:
    """A wheel may exist for a Python on which its compiler refuses to run."""
    compiler, version = _compiler_of(build), version_of(build.label)
    limits = compiler.newest_python.items() if compiler else ()
    return next(
        (minor for versions, minor in limits if version and version.base_version in SpecifierSet(versions)), MINORS[-1]
    )


def _compiles(build: Build, script: str | None) -> bool:
    compiler = _compiler_of(build)
    return bool(compiler and code.mentions(script or "", compiler.call, "compile", "export"))
