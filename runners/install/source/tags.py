"""The version that setuptools-scm gives a commit. Code may test its own version, so a made-up one will not do."""

import re

from packaging.version import InvalidVersion, Version

from runners.fetch.git import Mirror

DESCRIBED = re.compile(r"(?:[\w-]+-)?[vV]?(\d[^+]*)(?:\+.*)?-(\d+)-g\w+")


def version_from_tags(repository: Mirror, commit: str) -> str:
    described = repository.git("describe", "--tags", "--long", "--match", "*[0-9]*", commit) or ""
    if not (parts := DESCRIBED.fullmatch(described.strip())):
        return untagged(commit)
    try:
        tag, distance = Version(parts[1]), int(parts[2])
    except InvalidVersion:
        return untagged(commit)
    return f"{_next_after(tag)}.dev{distance}+g{commit[:9]}" if distance else str(tag)


def untagged(commit: str) -> str:
    """It counts as newer than any release."""
    return f"9999.0.dev0+g{commit[:10]}"


def _next_after(tag: Version) -> str:
    if tag.is_devrelease:
        return str(tag).partition(".dev")[0]
    return re.sub(r"\d+$", lambda last: str(int(last[0]) + 1), str(tag))
