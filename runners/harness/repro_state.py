"""An outline of what a script has changed without holding it in a variable: a package's own data, and files."""

import os
import sys
from typing import Any, List, Set

MAX_DEPTH = 3
MAX_ITEMS = 200
MAX_SETTING = 100  # a larger number, like a longer text, may be a time or a process's id
MAX_SETTING_CHARS = 12


def of(package: str) -> List[Any]:
    seen: Set[int] = set()
    names = sorted(name for name in list(sys.modules) if name.partition(".")[0] == package)
    modules = [_attributes(sys.modules[name], package, MAX_DEPTH, seen) for name in names]
    files = sorted(os.lstat(os.path.join(top, name)).st_size for top, _, own in os.walk(".") for name in own)
    return [modules, files]


def _attributes(owner: Any, package: str, depth: int, seen: Set[int]) -> List[Any]:
    """Read past any `__getattr__`: a lazy module imports things when it is asked."""
    try:
        own = dict((type if issubclass(type(owner), type) else object).__getattribute__(owner, "__dict__"))
    except (AttributeError, TypeError):
        return []
    names = sorted(name for name in own if isinstance(name, str) and not name.startswith("__"))
    return [_outline(own[name], package, depth, seen) for name in names]


def _outline(value: Any, package: str, depth: int, seen: Set[int]) -> Any:
    """Only what is the same in every process: sizes, switches and short settings."""
    kind = type(value)
    if value is None or kind is bool:
        return value
    if kind in (int, float, str):
        return value if (len(value) <= MAX_SETTING_CHARS if kind is str else abs(value) <= MAX_SETTING) else "..."
    if not depth or id(value) in seen:
        return "..."
    seen.add(id(value))
    if issubclass(kind, (set, list)):
        return len(value)
    if issubclass(kind, dict):
        items = list(dict.values(value))
        small = items if len(items) <= MAX_ITEMS else []
        return len(items), sorted(repr(_outline(each, package, depth - 1, seen)) for each in small)
    module = type.__getattribute__(value if issubclass(kind, type) else kind, "__module__")
    return _attributes(value, package, depth - 1, seen) if str(module).partition(".")[0] == package else "..."
