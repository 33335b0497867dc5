"""A build's caches, which only our own warm-up writes. Each probe gets a copy."""

import functools
import platform
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from runners.cache.entries import digest
from runners.contract import Environment, Probe, WarmUp
from runners.errors import Unavailable
from runners.install.installed import Installed
from runners.sandbox.bubblewrap import Sandbox
from runners.tools import run_tool

ALIAS = "/repro/env"
WARM_UP_SECONDS = 600
AFTER_IMPORT = "after-import"  # what the warm-up found out, for libraries that keep no note of it themselves


def at_one_path(installed: Installed) -> Installed:
    """A compiler's cache names the headers that it was made from, and is to serve all environments of a build."""
    is_venv = installed.entry and (installed.entry / "pyvenv.cfg").exists()
    return replace(installed, alias=ALIAS) if is_venv else installed


def name_of(warm_up: WarmUp, probe: Probe, installed: Installed) -> str:
    """Caches are shared only among environments that hold the same published wheel."""
    alone = _alone(warm_up, probe.environment, installed)
    own = [*map(str, installed.folders), installed.overlay and str(installed.overlay.tree), repr(installed.packages)]
    build = [alone.wheel.sha256 or alone.wheel.url, str(installed.compiler)] if alone and alone.wheel else own
    return f"warm-{digest(build, warm_up.script, probe.device, _kind_of_cpu())}"


def probe_for(warm_up: WarmUp, probe: Probe, installed: Installed) -> Probe:
    """With nothing of the recipe's: neither its variables nor, where the caches are shared, its packages."""
    wanted = _alone(warm_up, probe.environment, installed) or probe.environment
    environment = wanted.model_copy(update={"variables": {}, "models": (), "files": None, "pytest": False})
    fields = {"id": probe.id, "run_id": probe.run_id, "device": probe.device, "timeout": WARM_UP_SECONDS}
    return Probe.model_validate({**fields, "environment": environment, "script": warm_up.script})


def keep(sandbox: Sandbox, folder: Path) -> None:
    """What the warm-up left in /tmp, without the folders that were only made to mount something on."""
    for entry in (sandbox.scratch / "tmp").iterdir():
        if f"/tmp/{entry.name}" not in sandbox.mounted_below("/tmp"):
            shutil.move(entry, folder)


def announce(caches: Sequence[Path], sandbox: Sandbox) -> None:
    if any((folder / AFTER_IMPORT).is_dir() for folder in caches):
        sandbox.env["REPRO_AFTER_IMPORT"] = f"/tmp/{AFTER_IMPORT}"


def copy(caches: Sequence[Path], to: Path) -> None:
    """On write, where the file system can."""
    for folder in caches:
        if (done := run_tool(["cp", "-a", "--reflink=auto", f"{folder}/.", str(to)])).returncode:
            raise Unavailable("the build's caches cannot be copied", log=done.stderr, transient=True)


def _alone(warm_up: WarmUp, wanted: Environment, installed: Installed) -> Environment | None:
    """The library's wheel with what it asks for itself. A stranger may have chosen the others, and they run too."""
    wheel = next((each for each in installed.packages if each.name == warm_up.package), None)
    overlaid = wanted.template and installed.overlay and wanted.package == warm_up.package
    if not wheel or not (wheel.url or "").startswith("http") or not installed.alias or overlaid:
        return None
    where = wanted.model_dump(include={"python", "as_of", "indexes", "own_index", "from_own_index", "links"})
    return Environment(package=wheel.name, wheel=wheel, optional=warm_up.requires, **where)


@functools.cache
def _kind_of_cpu() -> list[str]:
    features = re.search(r"^(flags|Features)\b.*", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return [platform.machine(), features[0] if features else ""]
