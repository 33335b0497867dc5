"""Sets commits against the native sources that wheels were made from."""

import re
from itertools import islice

from bot.builds.commits.history import release_tag
from bot.builds.commits.native import native_files
from bot.builds.commits.patches import files_changed
from bot.model.lookups import Native, NativeChanges, Nearest, NearestWheel
from runners.fetch.git import Mirror

MAX_RELEASES, MAX_NIGHTLIES = 6, 14  # that are compared
MAX_FILES = 200
NIGHTLY_BRANCH, NIGHTLIES_LISTED = "nightly", 70


def answer(lookup: NativeChanges | NearestWheel, repository: Mirror) -> Native | Nearest:
    if isinstance(lookup, NativeChanges):
        return _native_changes(lookup, repository)
    return _nearest_wheel(lookup, repository)


def _native_changes(lookup: NativeChanges, repository: Mirror) -> Native:
    repository.connect(lookup.old, lookup.new)
    span = f"{lookup.old}..{lookup.new}"
    brought = files_changed(repository, ["log", "--first-parent", "--diff-merges=first-parent", span])
    # A merge's own changes are those to files that then differ from all of its parents.
    own = files_changed(repository, ["log", "--topo-order", "--reverse", "--diff-merges=combined", span])
    return Native(
        files=tuple(_differing(repository, lookup.old, lookup.new, lookup.generators)[:MAX_FILES]),
        python_only=tuple(commit for commit, files in brought.items() if not native_files(files, lookup.generators)),
        authored=tuple(commit for commit, files in own.items() if native_files(files, lookup.generators)),
    )


def _nearest_wheel(lookup: NearestWheel, repository: Mirror) -> Nearest:
    """The one whose native sources differ least from the commit's. Of equals, the newest."""
    repository.require(lookup.commit)
    found = []
    kinds = ((lookup.releases, _release_commit, MAX_RELEASES), (lookup.nightlies, _nightly_commit, MAX_NIGHTLIES))
    for builds, commit_of, most in kinds:
        known = ((each, commit) for each in builds if (commit := commit_of(repository, each.name or "")))
        for build, commit in islice(known, most):
            differing = len(_differing(repository, commit, lookup.commit, lookup.generators))
            found.append((build.date or "", Nearest(label=build.name, commit=commit, differing=differing)))
    newest_first = [nearest for _, nearest in sorted(found, key=lambda pair: pair[0], reverse=True)]
    return min(newest_first, key=lambda nearest: nearest.differing, default=Nearest())


def _differing(repository: Mirror, old: str, new: str, generators: tuple[str, ...]) -> list[str]:
    listing = repository.git("diff", "--name-only", "--no-renames", "-z", old, new) or ""
    return native_files(filter(None, listing.split("\0")), generators)


def _release_commit(repository: Mirror, name: str) -> str | None:
    repository.obtain(name)
    tag = release_tag(repository, name)
    return tag and repository.resolve(f"refs/tags/{tag}")


def _nightly_commit(repository: Mirror, name: str) -> str | None:
    """Only where it is known: a nightly's day does not tell which of that day's commits it has."""
    if described := re.search(r"\+(?:.*\.)?g(?:it)?\.?([0-9a-f]{7,40})\b", name):
        return repository.resolve(described[1])
    if not (day := re.search(r"dev(\d{4})(\d\d)(\d\d)", name)):
        return None
    repository.obtain(NIGHTLY_BRANCH, depth=NIGHTLIES_LISTED)
    subject = "--grep=^{}-{}-{} nightly release".format(*day.groups())
    return (repository.git("rev-list", "-1", subject, f"refs/heads/{NIGHTLY_BRANCH}", "--") or "").strip() or None
