"""Which files take effect only through a compiler or a generator, so that no wheel can have them laid over it."""

import re
from collections.abc import Iterable
from fnmatch import fnmatch

from bot.builds.commits.weights import BESIDE_THE_CODE

COMPILED = re.compile(r"\.(c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hip|m|mm|metal|S|f|f90|rs|go|pyx|pxd|pxi|tp|proto|fbs|src)$")
BUILDS_IT = re.compile(r"(^|/)(CMakeLists\.txt|meson\.build|Cargo\.(toml|lock))$|\.cmake$|^(setup\.py$|third_party/)")
TEMPLATE = re.compile(r"(?<!\.pyi)(?<!MANIFEST)\.in$")  # stubs only serve type checkers


def native_files(paths: Iterable[str], generators: Iterable[str]) -> list[str]:
    """`generators` are the library's own patterns, for what its build makes code from."""
    return [path for path in paths if _is_native(path, generators) and not BESIDE_THE_CODE.search(path)]


def _is_native(path: str, generators: Iterable[str]) -> bool:
    by_name = any(pattern.search(path) for pattern in (COMPILED, BUILDS_IT, TEMPLATE))
    return by_name or any(fnmatch(path, pattern) for pattern in generators)
