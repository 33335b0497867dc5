"""What the host lacks, from conda-forge and without root."""

import asyncio
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from runners.cache.locks import lock
from runners.contract import Package
from runners.errors import Unavailable
from runners.settings import Variables

PROGRAM_PACKAGES = {"bwrap": "bubblewrap", "redis-server": "redis-server"}


def install(specs: Sequence[str], prefix: Path) -> list[Package]:
    import rattler  # slow to import, and most probes never need it

    async def solve_and_install(downloads: str) -> list[Package]:
        channel = Variables.from_environment().conda_channel
        records = await rattler.solve([channel], list(specs), virtual_packages=rattler.VirtualPackage.detect())
        # Link scripts stay off: they would run a package's code outside the sandbox.
        await rattler.install(
            records, prefix, cache_dir=Path(downloads), show_progress=False, execute_link_scripts=False
        )
        return [
            Package(
                name=record.name.normalized,
                version=str(record.version),
                url=record.url,
                sha256=record.sha256.hex() if record.sha256 else None,
                conda=True,
            )
            for record in records
        ]

    prefix.parent.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=prefix.parent.parent) as downloads:
            return asyncio.run(solve_and_install(downloads))
    except Exception as error:  # rattler's errors share no base class
        wanted = ", ".join(specs[:5])
        transient = "Solver" not in type(error).__name__ and "MatchSpec" not in type(error).__name__
        raise Unavailable(f"conda-forge could not supply {wanted}", log=str(error), transient=transient) from error


def exact_spec(package: Package) -> str:
    checksum = f"[sha256={package.sha256}]" if package.sha256 else ""
    return f"{package.name}=={package.version}{checksum}"


def program(name: str, home: Path) -> str:
    """The host's own `bwrap` or `redis-server`, else one installed under `home`."""
    if found := shutil.which(name):
        return found
    prefix = home / "programs" / name
    with lock(home / "locks" / name):
        if not (prefix / "ready").exists():
            install([PROGRAM_PACKAGES[name]], prefix)
            (prefix / "ready").touch()
    return str(prefix / "bin" / name)
