"""Keeps bytecode for the modules that probes import. uv writes none, and a read-only build never gains any."""

from collections.abc import Iterable
from pathlib import Path

from runners.activity import Activity
from runners.cache.entries import Cache
from runners.cache.locks import lock
from runners.install.installed import Installed
from runners.tools import run_tool

WANTED = "uncompiled.txt"
MAX_FILES = 20_000


def remember(installed: Installed, files: Iterable[object]) -> None:
    """The list comes from a stranger's script, so only source files inside the environment count."""
    if installed.entry and installed.compiler:
        prefix = f"{installed.entry}/"
        sources = [
            file
            for file in map(str, files)
            if file.startswith(prefix) and file.endswith(".py") and file.isprintable() and "/../" not in file
        ]
        if sources:
            (installed.entry / WANTED).write_text("\n".join(sources[:MAX_FILES]))


def compile_remembered(installed: Installed, cache: Cache, activity: Activity) -> None:
    """A light build waits for its second use, since most builds of a search are used once.

    Compiling executes nothing, and `-I -S` keeps the environment's `.pth` files out of it.
    """
    if installed.entry and installed.compiler and (wanted := installed.entry / WANTED).exists():
        with lock(installed.entry / "compiling", activity):
            if wanted.exists():
                activity.report("compiling bytecode")
                listed = Path(wanted.rename(wanted.with_suffix(".taken")))
                run_tool([installed.compiler, "-I", "-S", "-m", "compileall", "-qq", "-i", listed], activity)
                folders = {Path(line).with_name("__pycache__") for line in listed.read_text().splitlines()}
                cache.seals.add(installed.entry, [file for folder in folders for file in folder.glob("*.pyc")])
                listed.unlink()
                cache.measure(installed.entry)
