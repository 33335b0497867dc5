"""What the operator is told when the disk, the store or a part of the service fails."""

import json
import os
import subprocess
import sys
import threading

import pytest

from bot.service.chores import Chore, stuck
from bot.store.database import Database
from bot.web.app import HEALTH_FILE, create_app
from tests.support.github import SECRET, TOKEN
from tests.support.index import DOUBLES
from tests.support.loopback import eventually
from tests.support.processes import REPROBOT, ROOT, reprobot

ON_A_DISK_THAT_FILLS = """
import contextlib, json, os, pathlib
from bot.web.app import HEALTH_FILE, create_app
from tests.support.github import signed
web, home = create_app().test_client(), pathlib.Path(os.environ["REPROBOT_HOME"])
(home / HEALTH_FILE).write_text("{}")
body = json.dumps({"action": "created", "comment": {"body": "/repro" + " " * 50_000}})
def statuses():
    posted = web.post("/webhook", data=body, headers=signed("issue_comment", body.encode(), "id"))
    return web.get("/healthz").status_code, posted.status_code, "Free space" in posted.text
with contextlib.suppress(OSError):
    (home / "ballast").write_bytes(bytes(10**7))
full = statuses()
(home / "ballast").unlink()
print(json.dumps([full, statuses()]))
"""


def test_health_fails_while_the_coordinator_or_the_inbox_is_stuck(home):
    web, file = create_app().test_client(), home / HEALTH_FILE
    file.write_text(json.dumps({"stuck": []}))
    assert web.get("/healthz").status_code == 200
    file.write_text(json.dumps({"stuck": ["inbox"]}))
    assert (web.get("/healthz").status_code, web.get("/healthz").json["problems"]) == (503, ["The inbox is stuck."])
    os.utime(file, (0, 0))
    assert (web.get("/healthz").status_code, web.get("/healthz").json["coordinator"]) == (503, False)


def test_a_chore_is_stuck_when_it_hangs_or_keeps_failing(monkeypatch):
    monkeypatch.setattr("bot.service.chores.STUCK_SECONDS", 0.5)
    stopping = threading.Event()
    jobs = {"hangs": stopping.wait, "fails": lambda: 1 / 0, "idles": lambda: False}
    chores = [Chore(name, job, 0.01, stopping) for name, job in jobs.items()]
    try:
        assert eventually(lambda: stuck(chores) == ["fails", "hangs"])
    finally:
        stopping.set()


def mounted(home, mount, *argv, **env):
    home.mkdir(exist_ok=True)
    options = {"capture_output": True, "text": True, "cwd": ROOT, "env": {**os.environ, **env}}
    return subprocess.run(["bwrap", "--dev-bind", "/", "/", *mount, home, *argv], **options)


def test_health_fails_as_long_as_the_disk_is_full(home):
    small = ["--size", "2000000", "--tmpfs"]
    done = mounted(home, small, sys.executable, "-c", ON_A_DISK_THAT_FILLS, REPROBOT_WEBHOOK_SECRET=SECRET)
    assert json.loads(done.stdout) == [[503, 503, True], [200, 202, False]], done.stderr


def test_a_read_only_home_is_named_and_not_blamed_on_the_sandbox(home, write):
    run = mounted(home, ["--ro-bind", home], *REPROBOT, "run", write("bug.py", DOUBLES), "--package", "lib")
    assert (run.returncode, "REPROBOT_HOME" in run.stderr, "sandbox" in run.stderr) == (2, True, False)
    assert "FAIL  home" in mounted(home, ["--ro-bind", home], *REPROBOT, "doctor").stdout


@pytest.mark.slow
def test_a_truncated_store_is_named_with_its_mend(home):
    Database(home).execute("PRAGMA wal_checkpoint(TRUNCATE)")
    os.truncate(home / "store.sqlite", 10_000)
    listed = reprobot("list")
    assert (listed.returncode, "from a backup" in listed.stderr, "Traceback" in listed.stderr) == (2, True, False)
    assert "FAIL  store" in reprobot("doctor").stdout


@pytest.mark.parametrize(("can_push", "options", "line"), [(False, [], "FAIL"), (True, ["--repo", "acme/lib"], "ok  ")])
def test_doctor_checks_that_a_token_can_push(github, can_push, options, line):
    github.token_can_push = can_push
    env = {"REPROBOT_GITHUB_TOKEN": TOKEN, "REPROBOT_GITHUB_API_URL": github.address, "REPROBOT_WEBHOOK_SECRET": SECRET}
    assert f"{line}  rights" in reprobot("doctor", *options, env=env).stdout
