"""Installs pip into an environment that has none, by running it from its own wheel."""

import json
import subprocess
import sys
import tempfile
import urllib.request

request = urllib.request.Request(
    "https://pypi.org/simple/pip/", headers={"Accept": "application/vnd.pypi.simple.v1+json"}
)
with urllib.request.urlopen(request) as page:
    wheel = next(file for file in json.load(page)["files"] if file["filename"] == "pip-25.0.1-py3-none-any.whl")
with tempfile.TemporaryDirectory() as folder:
    path, _ = urllib.request.urlretrieve(wheel["url"], f"{folder}/{wheel['filename']}")
    subprocess.run([sys.executable, f"{path}/pip", "install", "--quiet", path], check=True)
