"""Finds, or installs, the Python that a build needs."""

import functools
import glob
import json
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from runners.activity import Activity
from runners.cache.entries import Cache
from runners.errors import Unavailable
from runners.fetch import conda
from runners.tools import run_tool

HOST_PYTHON = "{}.{}".format(*sys.version_info)
# The imports rule out a Python that was compiled without them: torch would fail on it for no fault of its own.
DESCRIBE = (
    "import bz2, ctypes, json, lzma, os, platform, ssl, sys;"
    "print(json.dumps([os.path.realpath(sys.executable), platform.python_version(), sys.base_prefix]))"
)


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    version: str
    prefix: Path


def describe(executable: str | Path) -> Interpreter | None:
    """`-I -S` keeps any `.pth` file from running."""
    try:
        answer = run_tool([executable, "-I", "-S", "-c", DESCRIBE])
    except OSError:
        return None
    if answer.returncode:
        return None
    path, version, prefix = json.loads(answer.stdout)
    return Interpreter(Path(path), version, Path(prefix))


@functools.cache
def on_host(version: str) -> Interpreter | None:
    minor = ".".join(version.split(".")[:2])
    own = Interpreter(Path(os.path.realpath(sys.executable)), platform.python_version(), Path(sys.base_prefix))
    if f"{own.version}.".startswith(f"{version}.") and all(map(find_spec, ("_bz2", "_ctypes", "_lzma", "_ssl"))):
        return own
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates = [
        # Not `Path.glob`, which raises on a folder that we may not read.
        *sorted(glob.glob(f"{pyenv}/versions/{minor}.*/bin/python{minor}"), reverse=True),
        shutil.which(f"python{minor}"),
    ]
    for candidate in filter(None, candidates):
        found = describe(candidate)
        if found and f"{found.version}.".startswith(f"{version}."):
            return found
    return None


@functools.cache
def in_prefix(prefix: Path) -> Interpreter:
    if found := describe(prefix / "bin" / "python"):
        return found
    raise Unavailable("the conda-forge environment holds no working Python")


@contextmanager
def interpreter(version: str | None, cache: Cache, activity: Activity) -> Iterator[Interpreter]:
    version = version or HOST_PYTHON
    if found := on_host(version):
        yield found
        return

    def install(prefix: Path) -> None:
        activity.report(f"installing Python {version}")
        conda.install([f"python={version}"], prefix)

    with cache.use(f"python-{version}", install, activity) as prefix:
        yield in_prefix(prefix)
