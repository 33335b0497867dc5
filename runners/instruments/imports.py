"""What a script loaded: the heavy modules, and the packages that it did without."""

import functools
from pathlib import Path

from runners.install import bytecode
from runners.install.installed import Installed
from runners.instruments.bench import Bench, Ending, Fields
from runners.instruments.events import last_event


def set_up(bench: Bench) -> None:
    """The launcher always tells."""


def read(bench: Bench, ending: Ending) -> Fields:
    installed, end = bench.installed, last_event(ending.events, "end")
    site = f"{installed.seen(installed.site)}/"

    def texts(name: str) -> list[str]:
        return [str(each) for each in end[name]] if isinstance(end.get(name), list) else []

    bytecode.remember(installed, [file.replace(site, f"{installed.site}/") for file in texts("uncompiled")])
    fields: Fields = {"heavy_modules": tuple(name for name in bench.probe.heavy_modules if name in texts("modules"))}
    if end and installed.entry and len(installed.packages) > 1 and not bench.probe.command:
        tops = {file.removeprefix(site).partition("/")[0] for file in texts("loaded")}
        fields["unused"] = tuple(name for name, own in _tops(installed).items() if own and not own & tops)
    return fields


@functools.lru_cache(maxsize=64)
def _tops(installed: Installed) -> dict[str, set[str]]:
    """What each package has put directly into site-packages. Nothing, for one that may work without an import."""
    found = {}
    for package in installed.packages:
        files = installed.files_of(package.name)
        is_program = any(file.startswith("../") for file in files) and not any(map(_is_module, files))
        acts_at_start = any(file.endswith(".pth") for file in files)
        found[package.name] = set() if is_program or acts_at_start else {file.partition("/")[0] for file in files}
    return found


def _is_module(file: str) -> bool:
    return Path(file).suffix in (".py", ".so") and not file.startswith("../")
