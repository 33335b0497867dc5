"""Keeps bytecode for the modules that probes import. uv writes none, and a read-only build never gains any."""

import os
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from runners.activity import Activity
from runners.cache.entries import Cache
from runners.cache.locks import lock
from runners.install.imports import imported_by
from runners.install.installed import Installed
from runners.tools import run_tool

WANTED = "uncompiled.txt"
MAX_FILES = 20_000
FILES_PER_PROCESS = 8
WORTH_FORESEEING_BYTES = 1000**2
COMPILE = Path(__file__).parents[1] / "harness" / "compile_files.py"


def foresee(installed: Installed, script: str) -> None:
    """On an environment's first use. Else the first run compiles it all for itself, and we do so again for the next."""
    if installed.entry and installed.compiler and not (done := installed.entry / "foreseen").exists():
        done.touch()
        files = [installed.site / path for path in imported_by(script, installed.site.joinpath)]
        if sum(file.stat().st_size for file in files) > WORTH_FORESEEING_BYTES:
            remember(installed, files)


def remember(installed: Installed, files: Iterable[object]) -> None:
    """The list comes from a stranger's script, so only source files inside the environment count."""
    if not installed.entry or not installed.compiler:
        return
    prefix, overlay = f"{installed.site}/", installed.overlay
    sources = [
        file
        for file in map(str, files)
        if file.startswith(prefix) and file.endswith(".py") and file.isprintable() and "/../" not in file
    ][:MAX_FILES]
    if overlay:
        tops = {top.name for top in overlay.tree.iterdir()}
        own = {file: path for file in sources if (path := file.removeprefix(prefix)).partition("/")[0] in tops}
        _append(overlay.imported, list(own.values()))
        sources = [file for file in sources if file not in own]
    _append(installed.entry / WANTED, [file for file in sources if not os.path.exists(cached(file, installed))])


def compile_remembered(installed: Installed, cache: Cache, activity: Activity) -> None:
    """What was not foreseen waits for a build's second use, since most builds of a search are used once."""
    if not installed.entry or not installed.compiler:
        return
    with lock(installed.entry / "compiling", activity):  # a probe that went ahead would only compile it all again
        if (wanted := installed.entry / WANTED).exists():
            listed = Path(wanted.rename(wanted.with_suffix(".taken")))
            if compiled := compile_files(listed.read_text().splitlines(), installed, activity):
                cache.seals.add(installed.entry, compiled)
                _share(compiled, installed, cache)
                cache.measure(installed.entry)
            listed.unlink()


def compile_files(files: Iterable[str], installed: Installed, activity: Activity) -> list[Path]:
    """Those that have no bytecode yet, on all cores. It executes nothing, and `-I -S` keeps `.pth` files out of it."""
    targets = {file: target for file in files if not os.path.exists(target := cached(file, installed))}
    if not targets:
        return []
    activity.report("compiling bytecode")
    count = min(os.cpu_count() or 1, len(targets) // FILES_PER_PROCESS + 1)
    argv = [str(installed.compiler), "-I", "-S", str(COMPILE)]
    with ThreadPoolExecutor(count) as threads:
        list(threads.map(lambda at: run_tool(argv, activity, stdin="\n".join([*targets][at::count])), range(count)))
    return [Path(target) for target in targets.values() if os.path.exists(target)]


def cached(file: str, installed: Installed) -> str:
    """Where that Python looks for a source file's bytecode."""
    folder, name = os.path.split(file.removesuffix(".py"))
    return f"{folder}/__pycache__/{name}.cpython-{''.join(installed.python.split('.')[:2])}.pyc"


def _append(listing: Path, lines: list[str]) -> None:
    if lines:
        with listing.open("a") as file:
            file.write("".join(f"{line}\n" for line in lines))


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
