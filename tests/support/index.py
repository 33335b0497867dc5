"""Real wheels, built here and served from a package index on loopback."""

import hashlib
import io
import json
import sys
import tarfile
import threading
import zipfile
from collections import defaultdict
from datetime import timedelta

from packaging.utils import canonicalize_name

from bot.builds.pythons import released
from tests.support.loopback import Loopback

FIRST_DAY = released(sys.version_info.minor) + timedelta(days=61)  # so that builds get the tests' own Python


def day(number):
    return FIRST_DAY + timedelta(days=number)


def build_wheel(name, version, files, requires=(), tag="py3-none-any"):
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        **files,
        f"{stem}.dist-info/METADATA": metadata + "".join(f"Requires-Dist: {line}\n" for line in requires),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    record = f"{stem}.dist-info/RECORD"
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in {**files, record: "".join(f"{path},,\n" for path in [*files, record])}.items():
            archive.writestr(path, content)
    return f"{stem}-{tag}.whl", packed.getvalue()


class Index(Loopback):
    """Speaks PEP 691 with upload times, or, with `dated=False`, bare PEP 503."""

    def __init__(self, dated=True):
        super().__init__()
        self.url = f"{self.address}/simple"
        self.dated = dated
        self.projects = defaultdict(dict)
        self.files = {}
        self.asked = []  # the name of each page and file
        self.cache_control = "no-cache"
        self.failures = 0  # the next requests for files that get a 503
        self.failed = 0  # those that have
        self.hanging, self.hung = set(), []  # the projects whose pages never come, and the requests for them
        self.closed = threading.Event()

    def close(self):
        self.closed.set()
        super().close()

    def add(self, name, version, code="", *, on=0, requires=(), yanked=False, module=None, files=None, **options):
        files = {f"{module or name.replace('-', '_')}.py": code, **(files or {})}
        filename, content = build_wheel(name, version, files, requires, **options)
        return self._list(name, filename, content, on, yanked)

    def add_sdist(self, name, version, code="", *, on=0, requires=(), while_building=""):
        """It brings its own back end, so that no build tool has to be on the index."""
        wheel, built = build_wheel(name, version, {f"{name}.py": code}, requires)
        files = {
            "pyproject.toml": b'[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
            "backend.py": f"import shutil\n{while_building}\nbuild_wheel = lambda to: shutil.copy('built', to + '/{wheel}')".encode(),
            "built": built,
        }
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for path, content in files.items():
                member = tarfile.TarInfo(f"{name}-{version}/{path}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return self._list(name, f"{name}-{version}.tar.gz", packed.getvalue(), on, False)

    def _list(self, name, filename, content, on, yanked):
        self.files[filename] = content
        self.projects[canonicalize_name(name)][filename] = {
            "filename": filename,
            "url": f"{self.address}/files/{filename}",
            "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
            "size": len(content),
            "upload-time": f"{day(int(on))}T{12 + round(on % 1 * 24)}:00:00Z",
            "yanked": yanked,
        }
        return self.projects[canonicalize_name(name)][filename]

    def add_releases(self, name, pattern):
        """1.0, 1.1 and so on, a day apart. In `pattern`, `.` works and `x` has the bug."""
        for minor, mark in enumerate(pattern):
            self.add(name, f"1.{minor}", f"def double(x):\n    return x * {2 if mark == '.' else 3}\n", on=minor)

    def respond(self, method, path, headers, body):
        kind, _, name = path.strip("/").replace("%2B", "+").partition("/")
        self.asked.append(name)
        if name in self.hanging:
            self.hung.append(name)
            self.closed.wait(600)
            return None
        if kind == "files" and self.failures:
            self.failures -= 1
            self.failed += 1
            return 503, {}, b""
        if kind == "files" and name in self.files:
            return 200, {"Cache-Control": self.cache_control}, self.files[name]
        if kind != "simple" or name not in self.projects:
            return 404, {}, b""
        files = list(self.projects[name].values())
        if self.dated:
            page = {"meta": {"api-version": "1.1"}, "name": name, "versions": [], "files": files}
            return 200, {"Content-Type": "application/vnd.pypi.simple.v1+json"}, json.dumps(page).encode()
        links = "".join(f'<a href="{file["url"]}">{file["filename"]}</a>' for file in files)
        return 200, {"Content-Type": "text/html"}, f"<html><body>{links}</body></html>".encode()


DOUBLES = "import lib\nassert lib.double(2) == 4, f'got {lib.double(2)}'\n"
