"""Lists releases and nightlies from any PEP 503 or PEP 691 index."""

import bisect
import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidSdistFilename, InvalidWheelFilename, parse_sdist_filename, parse_wheel_filename
from packaging.version import InvalidVersion, Version
from pypi_simple import DistributionPackage

from bot.builds.model import Build, Catalog, Wheel
from bot.builds.pythons import MINORS
from bot.builds.releases.listing import Listing
from runners.activity import Activity
from runners.contract import Package
from runners.cuda import cuda_of, fits_driver
from runners.errors import Unavailable
from runners.fetch import pages
from runners.install.wheels.tags import tag_ranks

MAX_FOUND_FLAVOURS = 24  # enough to reach cu110, without which torch 1.7 to 1.12 have no wheel for Ampere
ONE_SITTING = timedelta(hours=12)  # in which a project uploads the packages that it releases in step


@dataclass(frozen=True)
class File:
    entry: DistributionPackage
    name: str
    version: Version
    tags: frozenset[tags.Tag]
    index: str | None


def list_builds(listing: Listing, activity: Activity | None = None) -> Catalog:
    """Raises `Cancelled` once `activity` is."""
    activity = activity or Activity()
    problem = nightly_problem = None
    files: list[File] = []
    try:
        files = _files(listing.index, listing.package, activity)
        released = {file.version.public for file in files}
        for index in _with_current_flavours(listing.flavour_indexes, listing, activity):
            with suppress(Unavailable):
                found = _files(index, listing.package, activity, own=True)
                files += [file for file in found if file.version.public in released]
    except Unavailable as error:
        problem = str(error)
    nightly_files: list[File] = []
    for index in _with_current_flavours(listing.nightly_indexes, listing, activity):
        try:
            found = _files(index, listing.nightly_package or listing.package, activity, own=True)
            nightly_files += [file for file in found if file.version.is_prerelease] or found
        except Unavailable as error:
            nightly_problem = str(error)
    nightlies = _builds(nightly_files, nightly=True)
    labels = {build.label for build in nightlies}
    releases = _builds(files, nightly=False)
    if listing.nightly_package in (None, listing.package):  # one index may serve both
        releases = [build for build in releases if build.label not in labels or not Version(build.label).is_prerelease]
    taken = {build.label for build in releases}
    return Catalog(
        releases=tuple(releases),
        nightlies=tuple(build for build in nightlies if build.label not in taken),
        problem=problem,
        nightly_problem=None if nightlies else nightly_problem,
    )


def _with_current_flavours(indexes: Sequence[str], listing: Listing, activity: Activity) -> list[str]:
    """CUDA flavours come and go each year, so the page above the known ones is read for others."""
    roots = {root for root, _, last in (index.rpartition("/") for index in indexes) if cuda_of(last)}
    more = []
    for root in sorted(roots) if listing.finds_flavours else ():
        with suppress(Unavailable):
            listed = set(re.findall(r"\b(cu\d{3})/?[\"'<]", pages.get(f"{root}/", activity, root)[1].decode("latin-1")))
            fitting = sorted(flavour for flavour in listed if fits_driver(flavour, listing.cuda_driver))
            more += [f"{root}/{flavour}" for flavour in fitting[-MAX_FOUND_FLAVOURS:]]
    return list(dict.fromkeys([*indexes, *more]))


def _files(index: str, package: str, activity: Activity, *, own: bool = False) -> list[File]:
    page = pages.project_page(index, package, activity)
    if not page:
        raise Unavailable(f"{index} has no package named {package}")
    files = []
    for entry in page.packages:
        try:
            if entry.filename.endswith(".whl"):
                name, version, _, supported = parse_wheel_filename(entry.filename)
            else:
                (name, version), supported = parse_sdist_filename(entry.filename), frozenset()
        except (InvalidWheelFilename, InvalidSdistFilename, InvalidVersion):
            continue
        files.append(File(entry, name, version, supported, index if own else None))
    return files


def _builds(files: Sequence[File], *, nightly: bool) -> list[Build]:
    by_version: dict[Version, list[File]] = defaultdict(list)
    for file in files:
        by_version[Version(file.version.public)].append(file)
    starts = sorted(min(times) for group in by_version.values() if (times := _uploads(group)))
    builds = []
    for version, group in sorted(by_version.items()):
        spellings = {file.entry.version or str(file.version) for file in group}
        uploads = _uploads(group)
        date = _cut_off(min(uploads)) if uploads else _date_in(version)
        flavours = dict.fromkeys(file.version.local for file in group)
        wheels = [
            wheel
            for flavour in flavours
            for wheel in _wheels([file for file in group if file.version.local == flavour], date, starts)
        ]
        builds.append(
            Build(
                label=spellings.pop() if len(spellings) == 1 else str(version),
                kind="nightly" if nightly else "release",
                date=date,
                yanked=all(file.entry.is_yanked for file in group),
                wheels=tuple(wheels),
            )
        )
    return builds


def _uploads(files: Sequence[File]) -> list[datetime]:
    return [file.entry.upload_time for file in files if file.entry.upload_time]


def _settled(uploaded: datetime, starts: Sequence[datetime]) -> str:
    """At most half way to the next release, whose own companions may come out just before it."""
    later = starts[bisect.bisect_right(starts, uploaded) :][:1]
    return _cut_off(uploaded + min([ONE_SITTING, *((start - uploaded) / 2 for start in later)]))


def _wheels(files: Sequence[File], build_date: str | None, starts: Sequence[datetime]) -> list[Wheel]:
    """For each Python, the file that an installer would choose on this platform."""
    pythons: dict[int, list[int]] = defaultdict(list)
    for minor in MINORS:
        ranks = tag_ranks(minor)
        fitting = [
            (file.entry.is_yanked, ranks[tag], number)
            for number, file in enumerate(files)
            for tag in file.tags
            if tag in ranks and _admits(file.entry.requires_python, minor)
        ]
        if fitting:
            pythons[min(fitting)[2]].append(minor)
    # Wheels for other platforms show that it has compiled parts, which could take hours to build.
    if not pythons and all(tag.platform == "any" for file in files for tag in file.tags):
        for number in [number for number, file in enumerate(files) if not file.tags][:1]:
            if minors := [minor for minor in MINORS if _admits(files[number].entry.requires_python, minor)]:
                pythons[number] = minors
    wheels = []
    for number, minors in pythons.items():
        file = files[number]
        entry = file.entry
        package = Package(
            name=file.name,
            version=str(file.version),
            url=entry.url,
            sha256=entry.digests.get("sha256", "").lower() or None,
            size=entry.size or 0,
        )
        wheels.append(
            Wheel(
                file=package,
                pythons=tuple(minors),
                pure=all(tag.platform == "any" for tag in file.tags),
                uploaded=_cut_off(entry.upload_time) if entry.upload_time else build_date,
                settled=entry.upload_time and _settled(entry.upload_time, starts),
                flavour=file.version.local,
                index=file.index,
            )
        )
    return wheels


@functools.lru_cache(maxsize=4096)
def _admits(requires_python: str | None, minor: int) -> bool:
    try:
        return SpecifierSet(requires_python or "").contains(f"3.{minor}.99")
    except InvalidSpecifier:
        return True


def _cut_off(uploaded: datetime) -> str:
    """A second later, since uv keeps only what is strictly older."""
    return (uploaded.replace(tzinfo=uploaded.tzinfo or UTC).astimezone(UTC) + timedelta(seconds=1)).strftime(
        "%Y-%m-%dT%H:%M:%SZ"
    )


def _date_in(version: Version) -> str | None:
    day = re.match(r"(20\d\d)(0\d|1[012])([012]\d|3[01])", str(version.dev))
    return "{}-{}-{}T23:59:59Z".format(*day.groups()) if day else None
