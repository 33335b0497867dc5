"""Foresees which source files a script will import, without running anything."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

# Only those at the margin: they always run, whereas the rest would reach most of a package.
IMPORT = re.compile(rb"\n(?:from ([.\w]+) import (\([^)]*|.*)|import (.*))")
MAX_FILES = 5000


def imported_by(script: str, locate: Callable[[str], Path]) -> list[str]:
    """Paths below site-packages. `locate` says where such a path is on disk."""
    found: list[str] = []
    waiting, seen = list(_modules(script.encode(errors="replace"), [])), set()
    while waiting and len(found) < MAX_FILES:
        if (module := waiting.pop()) in seen or not module:
            continue
        seen.add(module)
        waiting.append(module.rpartition("/")[0])
        for path in (f"{module}/__init__.py", f"{module}.py"):
            try:
                waiting += _modules(locate(path).read_bytes(), path.split("/")[:-1])
            except OSError:
                continue
            found.append(path)
            break
    return found


def _modules(source: bytes, package: list[str]) -> Iterator[str]:
    for match in IMPORT.findall(b"\n" + source):
        origin, names, plain = (part.decode(errors="replace") for part in match)
        level = len(origin) - len(origin.lstrip("."))
        parts = [*(package[: len(package) - level + 1] if level else []), *filter(None, origin.split("."))]
        yield "/".join(parts)
        for name in re.findall(r"(?:^|[(,])\s*(\w+(?:\.\w+)*)", re.sub(r"#.*", "", names or plain)):
            yield "/".join([*parts, *name.split(".")])
