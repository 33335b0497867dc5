"""Lends a build pytest, beside its own packages and without changing them."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from runners.contract import Environment
from runners.install.environments import Environments
from runners.install.installed import Installed
from runners.sandbox.bubblewrap import Sandbox

MODULES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")  # all are pure Python


def lend(environments: Environments, wanted: Environment, installed: Installed, sandbox: Sandbox) -> None:
    """Ours needs no index, and serves any Python that is as new as ours. An older one gets its own."""
    major, minor = map(int, installed.python.split(".")[:2])
    if any(package.name == "pytest" for package in installed.packages):
        paths = []
    elif (major, minor) >= sys.version_info[:2]:
        paths = _our_own()
    else:
        alone = Environment(python=f"{major}.{minor}", requires=("pytest",), indexes=wanted.indexes[-1:])
        paths = list(environments.install(alone).site.iterdir())
    mounted = [sandbox.mount(path, f"/repro/pytest/{path.name}") for path in paths]
    sandbox.env["REPRO_PYTEST"] = os.pathsep.join(dict.fromkeys(map(os.path.dirname, mounted)))


def _our_own() -> list[Path]:
    files = [Path(spec.origin) for spec in map(find_spec, MODULES) if spec and spec.origin]
    return [file.parent if file.name == "__init__.py" else file for file in files]
