"""A small wheel that needs no other is only unpacked. Resolving and installing it would take three times as long."""

import hashlib
import io
import re
import zipfile
from pathlib import Path

from runners.activity import Activity
from runners.contract import Environment, Package
from runners.install.interpreters import Interpreter

MAX_BYTES = 500_000
MAX_UNPACKED_BYTES = 20 * 1000**2
NEEDS_AN_INSTALLER = re.compile(r"^[^/]+\.data/|\.dist-info/entry_points\.txt$")
UNCONDITIONAL = re.compile(r"^Requires-Dist:(?!.*; *extra *== *\S+\s*$)", re.MULTILINE | re.IGNORECASE)


class NotAlone(Exception):
    pass


def may_be_alone(wanted: Environment) -> Package | None:
    wheel = wanted.wheel
    if not wheel or wanted.requires or wanted.optional or wanted.lock not in (None, (wheel,)) or not wheel.sha256:
        return None
    return wheel if 0 < wheel.size <= MAX_BYTES and re.fullmatch(r"http.*-none-any\.whl", wheel.url or "") else None


def fetch(wheel: Package, activity: Activity) -> zipfile.ZipFile:
    """Raises `NotAlone` for anything unusual, which uv then deals with or explains."""
    from runners.fetch import pages

    content = pages.get(str(wheel.url), activity, wheel.name)[1]
    if hashlib.sha256(content).hexdigest() != wheel.sha256 or not zipfile.is_zipfile(io.BytesIO(content)):
        raise NotAlone
    archive = zipfile.ZipFile(io.BytesIO(content))
    files = [member for member in archive.infolist() if not member.is_dir()]
    metadata = [file for file in files if re.fullmatch(r"[^/]+\.dist-info/METADATA", file.filename)]
    unusual = any(NEEDS_AN_INSTALLER.search(file.filename) or _is_program(file) for file in files)
    if unusual or len(metadata) != 1 or sum(file.file_size for file in files) > MAX_UNPACKED_BYTES:
        raise NotAlone
    if UNCONDITIONAL.search(archive.read(metadata[0]).decode(errors="replace")):
        raise NotAlone
    return archive


def make_environment(folder: Path, python: Interpreter) -> Path:
    """Returns its site-packages. uv would start that Python to learn what is known already."""
    minor = python.version.rpartition(".")[0]
    (folder / "pyvenv.cfg").write_text(f"home = {python.executable.parent}\ninclude-system-site-packages = false\n")
    (folder / "bin").mkdir(exist_ok=True)
    for name in ("python", "python3", f"python{minor}"):
        (folder / "bin" / name).symlink_to(python.executable)
    site = folder / f"lib/python{minor}/site-packages"
    site.mkdir(parents=True)
    return site


def _is_program(file: zipfile.ZipInfo) -> bool:
    return bool(file.external_attr >> 16 & 0o100) and Path(file.filename).suffix != ".py"
