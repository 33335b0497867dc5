"""The examples of docs/internals/extending.md."""

import json
import re
import shutil
import subprocess

from tests.support.processes import REPROBOT, ROOT

EXAMPLE = re.compile(r"```\w+\n# (\S+)\n(.*?)```", re.DOTALL)  # its path, and its text


def finding_with(example, folder, *arguments):
    """From a copy of the source, to which that one file is added."""
    for package in ("bot", "runners"):
        shutil.copytree(ROOT / package, folder / package)
    for path, text in EXAMPLE.findall((ROOT / "docs/internals/extending.md").read_text()):
        if path.endswith(example):
            (folder / path).write_text(text)
    done = subprocess.run([*REPROBOT, *arguments, "--json"], cwd=folder, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)
