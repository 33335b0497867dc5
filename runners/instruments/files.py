"""Files that one run leaves for another, or for the bundle."""

import io
import os
import zipfile
from pathlib import Path

from runners.errors import Unavailable
from runners.instruments.bench import Bench, Ending, Fields

MAX_BYTES = 100 * 1000**2
MAX_FILES = 1000
SCRIPT = "script.py"


def set_up(bench: Bench) -> None:
    if not (name := bench.probe.environment.files):
        return
    if not (content := bench.blobs.get(name)):
        raise Unavailable("the files that the other build saved are no longer kept")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        archive.extractall(bench.file("work"))


def read(bench: Bench, ending: Ending) -> Fields:
    """Only once the sandbox has ended, and never through a link."""
    work = bench.file("work")
    if not bench.probe.keeps or (folder := work / bench.probe.keeps).is_symlink():
        return {}
    found = (Path(parent, name) for parent, _, names in os.walk(folder) for name in sorted(names))
    files = [each for each in found if not each.is_symlink() and each.is_file() and each != work / SCRIPT]
    files = [each for each in files if not each.relative_to(folder).parts[0].startswith(".")]  # it is the home too
    if not 0 < len(files) <= MAX_FILES or sum(each.stat().st_size for each in files) > MAX_BYTES:
        return {}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in files:
            archive.write(file, file.relative_to(folder))
    return {"files": bench.blobs.put(packed.getvalue())}
