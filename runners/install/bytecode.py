"""Keeps bytecode for the modules that probes import. uv writes none, and a read-only build never gains any."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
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
    if not installed.entry or not installed.compiler:
        return
    with lock(installed.entry / "compiling", activity):  # a probe that went ahead would only compile it all again
        if (wanted := installed.entry / WANTED).exists():
            activity.report("compiling bytecode")
            listed = Path(wanted.rename(wanted.with_suffix(".taken")))
            run_tool([installed.compiler, "-I", "-S", "-m", "compileall", "-qq", "-i", listed], activity)
            folders = {Path(line).with_name("__pycache__") for line in listed.read_text().splitlines()}
            compiled = [file for folder in folders for file in folder.glob("*.pyc")]
            cache.seals.add(installed.entry, compiled)
            _share(compiled, installed, cache)
            listed.unlink()
            cache.measure(installed.entry)


def _share(compiled: Iterable[Path], installed: Installed, cache: Cache) -> None:
    """Puts bytecode beside its source in uv's unpacked wheel, from where later environments get both."""
    wheels = cache.wheels_of((package.name, package.version) for package in installed.packages)
    by_top_folder: dict[str, list[Path]] = defaultdict(list)
    for wheel in wheels:
        for top in wheel.iterdir():
            by_top_folder[top.name].append(wheel)
    shared: dict[Path, list[Path]] = defaultdict(list)
    for file in compiled:
        relative = Path(str(file).partition("/site-packages/")[2])
        name = f"{file.name.partition('.')[0]}.py"
        source = relative.parent.parent / name
        for wheel in by_top_folder.get(source.parts[0], ()):
            with suppress(OSError):
                # With two links it came out of a wheel, maybe one that wants its bytecode run in another's place.
                if file.stat().st_nlink == 1 and (wheel / source).samefile(file.parent.parent / name):
                    (wheel / relative).parent.mkdir(exist_ok=True)
                    (wheel / relative).hardlink_to(file)
                    shared[wheel].append(wheel / relative)
    for wheel, files in shared.items():
        cache.extend_wheel(wheel, files)
