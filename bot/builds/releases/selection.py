"""Picks from a catalog the builds that a recipe asks for."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from bot.builds.model import MAIN, Build, Catalog
from bot.recipe.model import Recipe
from bot.recipe.values import OPERATORS

UNREACHABLE_NIGHTLY = "nightly"


@dataclass(frozen=True)
class Selection:
    builds: tuple[Build, ...]  # oldest first
    named: frozenset[str] = frozenset()  # the labels that must be run
    reported: str | None = None
    open_ended: bool = False  # no range was asked for, so the search moves outward from the named builds


@functools.lru_cache(maxsize=8192)
def version_of(label: str) -> Version | None:
    try:
        return Version(Version(label).public)
    except InvalidVersion:
        return None


def in_order(builds: Iterable[Build]) -> tuple[Build, ...]:
    unique = {build.label: build for build in builds}
    return tuple(sorted(unique.values(), key=lambda build: version_of(build.label) or Version("99999")))


def stable_releases(catalog: Catalog) -> list[Build]:
    return [build for build in catalog.releases if (v := version_of(build.label)) and not v.is_prerelease]


def find(catalog: Catalog, name: str) -> Build | None:
    """By version, `latest` or `nightly`."""
    if name.lower() == "latest":
        stable = stable_releases(catalog)
        return next(reversed([build for build in stable if not build.yanked] or stable), None)
    if name.lower() == "nightly":
        usable = [build for build in catalog.nightlies if build.wheels and not build.yanked]
        return next(reversed(usable or catalog.nightlies), None)
    wanted = version_of(name)
    builds = (*catalog.releases, *catalog.nightlies)
    return next((build for build in builds if wanted and version_of(build.label) == wanted), None)


def select(catalog: Catalog, recipe: Recipe) -> Selection:
    reported = find(catalog, recipe.hints.version) if recipe.hints.version else None
    stable = stable_releases(catalog)
    if not recipe.versions:
        has_nightlies = catalog.nightlies or catalog.nightly_problem
        named = [find(catalog, "latest"), reported, _named(catalog, "nightly") if has_nightlies else None]
        newest = version_of(stable[-1].label) if stable else None
        unreleased = [b for b in catalog.nightlies if not newest or (version_of(b.label) or newest) > newest]
        ranged = [*stable, *unreleased]
    else:
        clauses = [token for token in recipe.versions if token.startswith(OPERATORS)]
        named = [_named(catalog, token) for token in recipe.versions if token not in (*clauses, MAIN)]
        specifier = SpecifierSet(",".join(clauses))
        pool = catalog.releases if specifier.prereleases and all(c.startswith("==") for c in clauses) else stable
        ranged = [build for build in pool if clauses and specifier.contains(str(version_of(build.label)), True)]
        if reported in ranged:
            named.append(reported)
    builds = in_order([*ranged, *filter(None, named)])
    labels = frozenset(build.label for build in named if build)
    return Selection(builds, labels, reported.label if reported else None, open_ended=not recipe.versions)


def _named(catalog: Catalog, name: str) -> Build:
    if found := find(catalog, name):
        return found
    if name == "nightly":
        problem = catalog.nightly_problem or "no nightly index is set: see `nightly_index`"
        return Build(label=UNREACHABLE_NIGHTLY, kind="nightly", problem=problem)
    return Build(label=name, kind="release", problem=catalog.problem or "the index does not list this version")
