"""Foresees which source files a script will import, without running anything."""

import functools
import os
import re
from collections.abc import Callable, Iterator

# Only those at the margin: they always run, whereas the rest would reach most of a package.
IMPORT = re.compile(rb"\n(?:from ([.\w]+) import (\([^)]*|.*)|import (.*))")
NAME = re.compile(rb"(?:^|[(,])(?:\s|#.*\n)*(\w[\w.]*)")
MAX_FILES = 5000
HEAD_BYTES = 1 << 14  # imports stand at the top, but for a few at the very end


def imported_by(script: str, root_of: Callable[[str], object]) -> list[str]:
    """Paths below site-packages. `root_of` gives the folder that holds a top-level name."""

    @functools.cache
    def entries(package: str, top: str) -> set[str]:
        folder = f"{root_of(top)}/{package}"
        return set(os.listdir(folder)) if os.path.isdir(folder) else set()

    found: list[str] = []
    waiting, seen = list(_modules(script.encode(errors="replace"), "")), {""}
    while waiting and len(found) < MAX_FILES:
        if (module := waiting.pop()) in seen:
            continue
        seen.add(module)
        (package, _, name), top = module.rpartition("/"), module.partition("/")[0]
        waiting.append(package)
        if name in entries(package, top) and "__init__.py" in entries(module, top):
            found.append(f"{module}/__init__.py")
        elif f"{name}.py" in entries(package, top):
            found.append(f"{module}.py")
        else:
            continue
        with open(f"{root_of(top)}/{found[-1]}", "rb") as file:
            source = file.read(HEAD_BYTES)
            file.seek(max(len(source), file.seek(0, os.SEEK_END) - HEAD_BYTES // 4))
            waiting += _modules(source + file.read(), found[-1].rpartition("/")[0])
    return found


def _modules(source: bytes, package: str) -> Iterator[str]:
    for origin, names, plain in IMPORT.findall(b"\n" + source):
        level, parts = len(origin) - len(origin.lstrip(b".")), package.split("/")
        start = "/".join(
            [*(parts[: len(parts) - level + 1] if level else []), origin[level:].decode().replace(".", "/")]
        )
        for name in [b"", *NAME.findall(names or plain)]:
            yield f"{start.rstrip('/')}/{name.decode().replace('.', '/')}".strip("/")
