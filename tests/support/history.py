"""Real git repositories."""

import os
import subprocess

from tests.support.index import day

# A backend of the project's own, so that building a wheel needs nothing from any index.
BACKEND = """\
import os, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    compile(open("lib.py").read(), "lib.py", "exec")
    name = "lib-9.0-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.write("lib.py")
        wheel.writestr("lib-9.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: lib\\nVersion: 9.0\\n")
        wheel.writestr("lib-9.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("lib-9.0.dist-info/RECORD", "lib.py,,\\nlib-9.0.dist-info/RECORD,,\\n")
    return name
"""
PROJECT = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": BACKEND,
}
CODE = {".": "def double(x):\n    return x * 2\n", "x": "def double(x):\n    return x * 3\n", "!": "def double(:\n"}


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        when = f"{day(0)}T12:00:00Z"
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "protocol.file.allow=always"]
        return subprocess.run(
            ["git", "-C", self.path, *identity, *arguments],
            env={**os.environ, "GIT_COMMITTER_DATE": when, "GIT_AUTHOR_DATE": when},
            check=True,
            capture_output=True,
            text=True,
        ).stdout.strip()

    def commit(self, subject, files=None):
        for name, text in (files or {}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def commits(self, pattern, name="Change"):
        """`.` works, `x` has the bug, `!` does not build."""
        return [
            self.commit(f"{name} {number} (#{100 + number})", {**PROJECT, "lib.py": CODE[mark]})
            for number, mark in enumerate(pattern)
        ]
