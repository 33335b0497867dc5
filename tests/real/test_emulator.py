"""The comment and check flows against `emulate`, a GitHub emulator that we did not write."""

import json
import os
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import pytest
import requests

from bot.cli.init import EVENTS, PERMISSIONS
from runners.fetch import conda
from tests.support.github import APP_ID, PEM, SECRET, signed
from tests.support.index import DOUBLES
from tests.support.loopback import eventually, free_port
from tests.support.processes import Process, Service

pytestmark = pytest.mark.real

START = "import('emulate').then(module => module.createEmulator(JSON.parse(process.argv[1])))"


@pytest.fixture
def emulated(tmp_path, index, monkeypatch):
    conda.install(["nodejs=24"], tmp_path / "node" / "prefix")
    monkeypatch.setenv("PATH", str(tmp_path / "node/prefix/bin"), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    subprocess.run(["npm", "install", "--prefix", tmp_path, "--ignore-scripts", "emulate@0.12.2"], check=True)
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    service = Service(SimpleNamespace(address=address, hook_into=lambda _: None), tmp_path)
    app = {"app_id": int(APP_ID), "slug": "reprobot", "name": "reprobot", "private_key": PEM.decode()}
    app |= {
        "permissions": PERMISSIONS,
        "events": EVENTS,
        "webhook_url": f"{service.address}/webhook",
        "webhook_secret": SECRET,
    }
    app["installations"] = [{"installation_id": 1, "account": "maintainer", "repository_selection": "all"}]
    github = {
        "users": [{"login": "maintainer"}],
        "apps": [app],
        "repos": [{"owner": "maintainer", "name": "lib", "auto_init": True}],
    }
    seed = {"tokens": {"secret": {"login": "maintainer", "scopes": ["repo"]}}, "github": github}
    options = json.dumps({"service": "github", "port": port, "baseUrl": address, "seed": seed})
    emulator = Process(["node", "-e", START, options], {}, tmp_path / "emulator.log")

    def api(verb, path, **body):
        url = f"{address}/repos/maintainer/lib{path}"
        response = requests.request(verb, url, json=body or None, headers={"Authorization": "token secret"}, timeout=10)
        response.raise_for_status()
        return response.json()

    def is_up():
        with suppress(requests.ConnectionError):
            return api("GET", "")

    try:
        eventually(is_up)
        yield api, service
    finally:
        service.stop()
        emulator.kill()


def test_a_comment_and_a_check(emulated, index):
    api, service = emulated
    index.add_releases("lib", ".x")
    issue = api("POST", "/issues", title="It triples", body=f"```python\n{DOUBLES}```")["number"]
    api("POST", f"/issues/{issue}/comments", body="/repro")
    labels = eventually(lambda: api("GET", f"/issues/{issue}")["labels"], 60)
    assert [label["name"] for label in labels] == ["repro: regression"]
    assert ["Regression in lib 1.1" in comment["body"] for comment in api("GET", f"/issues/{issue}/comments")] == [
        False,
        True,
    ]

    api("POST", "/git/refs", ref="refs/heads/fix", sha=api("GET", "/branches/main")["commit"]["sha"])
    pull = api("POST", "/pulls", title="Fix", head="fix", base="main", body=f"Fixes #{issue}")
    # The emulator sends no `pull_request.labeled` and serves no git, so we send that, and the check cannot run.
    event = {"action": "labeled", "label": {"name": "repro"}, "pull_request": pull, "repository": api("GET", "")}
    body = json.dumps({**event, "sender": pull["user"], "installation": {"id": 1}}).encode()
    requests.post(f"{service.address}/webhook", body, headers=signed("pull_request", body, "1"), timeout=10)

    def completed():
        runs = api("GET", f"/commits/{pull['head']['sha']}/check-runs")["check_runs"]
        return [run for run in runs if run["status"] == "completed"]

    (check,) = eventually(completed, 60)
    assert (check["conclusion"], check["output"]["title"]) == ("action_required", "Could not run")
    assert "cannot be fetched" in check["output"]["summary"]
