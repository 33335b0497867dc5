"""Which wheels a Python on this platform can install."""

import functools

from packaging import tags


@functools.cache
def tag_ranks(minor: int) -> dict[tags.Tag, int]:
    """For Python 3.`minor`. An installer takes the wheel with the lowest rank."""
    platforms = list(tags.platform_tags())
    abi = f"cp3{minor}{'m' if minor < 8 else ''}"
    ordered = [*tags.cpython_tags((3, minor), [abi], platforms), *tags.compatible_tags((3, minor), abi, platforms)]
    return {tag: rank for rank, tag in reversed(list(enumerate(ordered)))}
