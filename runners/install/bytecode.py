"""Keeps bytecode for the modules that probes import. uv writes none, and a read-only build never gains any."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path

from runners.activity import Activity
from runners.cache.entries import Cache
from runners.cache.locks import lock
from runners.install.installed import Installed
from runners.tools import run_tool

WANTED = "uncompiled.txt"
MAX_FILES = 20_000
FILES_PER_PROCESS = 8
WORTH_WAITING_FOR = 30  # files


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
    """It waits for a build's second use, since most builds of a search are used once."""
    if not installed.entry or not installed.compiler:
        return
    with lock(installed.entry / "compiling", activity):  # a probe that went ahead would only compile it all again
        if (wanted := installed.entry / WANTED).exists():
            listed = Path(wanted.rename(wanted.with_suffix(".taken")))
            files = set(listed.read_text().splitlines())
            # Two new environments mostly share their dependencies, so one waits for the other's work.
            with (
                lock(cache.root / "locks" / "compiling", activity) if len(files) >= WORTH_WAITING_FOR else nullcontext()
            ):
                compiled = compile_files(files, installed, activity)
                _share(compiled, _wheels_by_top_folder(installed, cache), cache)
            cache.extend(installed.entry, compiled)
            listed.unlink()


def compile_files(files: Iterable[str], installed: Installed, activity: Activity) -> list[Path]:
    """Those that have no bytecode yet, on all cores. It executes nothing, and `-I -S` keeps `.pth` files out of it."""
    targets = {file: target for file in files if not os.path.exists(target := cached(file, installed))}
    if not targets:
        return []
    activity.report("compiling bytecode")
    count = min(os.cpu_count() or 1, len(targets) // FILES_PER_PROCESS + 1)
    by_size = sorted(filter(os.path.isfile, targets), key=os.path.getsize)  # so that all cores get as much
    argv = [str(installed.compiler), "-I", "-S", "-m", "compileall", "-qq", "-i", "-"]
    with ThreadPoolExecutor(count) as threads:
        list(threads.map(lambda at: run_tool(argv, activity, stdin="\n".join(by_size[at::count])), range(count)))
    return [Path(target) for target in targets.values() if os.path.exists(target)]


def cached(file: str, installed: Installed) -> str:
    """Where that Python looks for a source file's bytecode."""
    folder, name = os.path.split(file.removesuffix(".py"))
    return f"{folder}/__pycache__/{name}.cpython-{''.join(installed.python.split('.')[:2])}.pyc"


def _append(listing: Path, lines: list[str]) -> None:
    if lines:
        with listing.open("a") as file:
            file.write("".join(f"{line}\n" for line in lines))


def link(pairs: Iterable[tuple[str, str]]) -> list[Path]:
    """Each from where it is to where it is wanted."""
    linked = []
    for origin, target in pairs:
        with suppress(FileNotFoundError, FileExistsError):  # it has a syntax error, or another probe was quicker
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.link(origin, target)
            linked.append(Path(target))
    return linked


def _wheels_by_top_folder(installed: Installed, cache: Cache) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = defaultdict(list)
    for wheel in cache.wheels_of((package.name, package.version) for package in installed.packages):
        for top in wheel.iterdir():
            found[top.name].append(wheel)
    return found


def _share(compiled: Iterable[Path], by_top_folder: Mapping[str, list[Path]], cache: Cache) -> None:
    """Puts bytecode beside its source in uv's unpacked wheel, from where later environments get both."""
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
