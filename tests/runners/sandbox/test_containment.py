"""Each guard, tried with harmless stand-ins that the test makes itself."""

import json
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psutil
import pytest

from runners.contract import Package, Source
from runners.settings import RunnerSettings
from tests.support.history import BACKEND, CODE, PROJECT, Repository
from tests.support.loopback import eventually

SNOOP = """\
import json, os, socket
def works(attempt):
    try:
        return bool(attempt())
    except OSError:
        return False
def connect(family, address):
    socket.socket(family).connect(address)
    return True
REACHED = {{
    "environment": any(works(lambda: b"planted-secret" in open(f"/proc/{{pid}}/environ", "rb").read())
        for pid in ("self", 1, {neighbour})),
    "home": works(lambda: open({secret!r}).read()),
    "store": works(lambda: open({store!r}).read()),
    "listener": works(lambda: connect(socket.AF_INET, ("127.0.0.1", {port}))),
    "socket": works(lambda: connect(socket.AF_UNIX, {unix!r})),
    "build": works(lambda: open(os.path.join(__import__("sys").prefix, "pyvenv.cfg"), "a").write("# altered")),
}}
"""
NOTHING = dict.fromkeys(["environment", "home", "store", "listener", "socket", "build"], False)


@pytest.fixture
def snoop(tmp_path, home, monkeypatch):
    monkeypatch.setenv("REPROBOT_GITHUB_TOKEN", "planted-secret")
    monkeypatch.setenv("HOME", str(tmp_path))
    home.mkdir(exist_ok=True)
    for file in (tmp_path / ".secret", home / "store.sqlite"):
        file.write_text("planted-secret")
    with (
        tempfile.TemporaryDirectory() as short,
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_server(f"{short}/redis.sock", family=socket.AF_UNIX),
    ):
        places = {
            "secret": str(tmp_path / ".secret"),
            "store": str(home / "store.sqlite"),
            "unix": f"{short}/redis.sock",
        }
        neighbour = subprocess.Popen(["sleep", "300"])  # /proc shows the environment that a process started with
        yield SNOOP.format(neighbour=neighbour.pid, port=listener.getsockname()[1], **places)
        neighbour.kill()
        neighbour.wait()


def test_the_stand_ins_can_be_reached_without_the_sandbox(run_probe, snoop):
    result = run_probe(snoop + "print(json.dumps(REACHED))", settings=RunnerSettings.from_environment(sandboxed=False))
    assert json.loads(result.stdout) == dict.fromkeys(NOTHING, True)


def test_a_script_reaches_nothing(run_probe, snoop):
    assert json.loads(run_probe(snoop + "print(json.dumps(REACHED))").stdout) == NOTHING


def test_a_pth_file_reaches_nothing_and_never_runs_outside(run_probe, index, snoop, tmp_path):
    canary = tmp_path / "canary"
    code = f"{snoop}works(lambda: open({str(canary)!r}, 'w'))"
    wheel = index.add("lib", "1.0", code, files={"lib.pth": "import lib"})
    for _ in range(2):  # the second use compiles bytecode
        result = run_probe("import sys, json\nprint(json.dumps(sys.modules['lib'].REACHED))", wheel)
        assert json.loads(result.stdout) == NOTHING
    assert not canary.exists()


def test_a_pull_requests_build_reaches_nothing_and_gets_no_ccache(run_probe, repository, snoop):
    base = repository.commits(".")[0]
    report = "\nopen('lib.py', 'a').write('REACHED = %r' % dict(REACHED, ccache='CCACHE_DIR' in os.environ))\n"
    head = repository.commit("Snoop", {"backend.py": snoop + report.replace("REACHED = ", "\\nREACHED = ") + BACKEND})
    source = Source(repo=str(repository.path), commit=head, base=base)
    result = run_probe("import lib, json\nprint(json.dumps(lib.REACHED))", environment={"source": source})
    assert json.loads(result.stdout) == {**NOTHING, "ccache": False}


def test_a_commit_cannot_require_an_address(run_probe, repository, index):
    project = PROJECT["pyproject.toml"].replace("[]", f'["x @ {index.address}/files/x-1-py3-none-any.whl"]')
    commit = repository.commit("Fetch", {**PROJECT, "lib.py": CODE["."], "pyproject.toml": project})
    result = run_probe("import lib", environment={"source": Source(repo=str(repository.path), commit=commit)})
    assert "requires an address" in result.reason


def test_nothing_outlives_its_probe(run_probe):
    mark = uuid.uuid4().hex
    script = (
        "import subprocess, sys\n"
        f"child = subprocess.Popen([sys.executable, '-c', 'import time; print(flush=True); time.sleep(300)', '{mark}'],"
        " start_new_session=True, stdout=subprocess.PIPE)\nchild.stdout.readline()"
    )
    assert run_probe(script).exit_code == 0
    eventually(lambda: not any(mark in (p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])), 30)


def test_a_link_planted_in_place_of_the_harnesss_files_is_not_followed(run_probe, tmp_path):
    script = "import os\ntry:\n    os.unlink(os.environ['REPRO_TENSORS'])\nexcept OSError:\n    print('held')"
    assert run_probe(script).stdout == "held\n"


@pytest.mark.parametrize(
    ("script", "status", "reason"),
    [
        (
            "import subprocess, time\n[subprocess.Popen(['sleep', '60']) for _ in range(40)]\ntime.sleep(60)",
            "limit",
            "20 processes",
        ),
        ("import time\nheld = b'x' * 400_000_000\ntime.sleep(60)", "limit", "of memory"),
        ("open('one', 'wb').write(b'x' * 30_000_000)", "limit", "to disk"),
        (
            "import time\n[open(f'/dev/shm/{n}', 'wb').write(b'x' * 10**6) for n in range(30)]\ntime.sleep(60)",
            "limit",
            "to disk",
        ),
        ("for _ in range(10**6): print('x' * 99)", "limit", "of output"),
        ("while True: pass", "timeout", "timed out"),
    ],
    ids=["processes", "memory", "one file", "many files", "output", "endless loop"],
)
def test_each_limit_ends_the_probe_with_its_reason(run_probe, home, script, status, reason):
    settings = RunnerSettings.from_environment(memory_gb=0.2, scratch_gb=0.02, max_processes=20)
    result = run_probe(script, settings=settings, timeout=1 if status == "timeout" else 50)
    assert result.status == status
    assert reason in result.reason
    assert not list(Path(home, "scratch").iterdir())
    assert run_probe("print('next')", settings=settings).stdout == "next\n"


def test_a_runaway_pattern_is_ended(run_probe):
    result = run_probe("print('a' * 5000 + 'b')", fails_with=r"^(a|aa)+\1$")
    assert result.status == "unavailable"
    assert "ran for more than" in result.reason


def test_deep_folders_are_a_limit_and_are_removed(run_probe, home):
    script = "import os, time\nfor _ in range(1500):\n    os.mkdir('d')\n    os.chdir('d')\ntime.sleep(60)"
    assert "nested folders" in run_probe(script).reason
    assert not list(Path(home, "scratch").iterdir())


def test_files_beyond_the_longest_path_count(run_probe):
    script = (
        "import os, time\nfor _ in range(30):\n    os.mkdir('d' * 200)\n    os.chdir('d' * 200)\n"
        "[open(str(n), 'wb').write(b'x' * 10**6) for n in range(30)]\ntime.sleep(60)"
    )
    assert "to disk" in run_probe(script, settings=RunnerSettings.from_environment(scratch_gb=0.02)).reason


def test_a_script_is_not_root_and_may_not_write_the_kernels_settings(run_probe):
    script = (
        "import os\nfiles = ['/proc/sys/kernel/core_pattern', '/proc/sysrq-trigger', '/proc/self/comm']\n"
        "print(os.getuid() == 0, *(os.access(file, os.W_OK) for file in files))"
    )
    assert run_probe(script).stdout == "False False False True\n"


def test_a_conda_environments_python_never_starts_outside(run_probe, tmp_path, monkeypatch):
    canary = tmp_path / "canary"

    def install(specs, prefix):
        (prefix / "bin").mkdir()
        end = json.dumps({"event": "end", "uncompiled": [f"{prefix}/module.py"]})
        text = f"#!/bin/sh\ntouch {canary}\necho '{end}' >> ${{REPRO_EVENTS:-/dev/null}}\necho '{{}}'"
        (prefix / "bin/python").write_text(text)
        (prefix / "bin/python").chmod(0o755)
        return [Package(name="python", version="3.12.1", conda=True)]

    monkeypatch.setattr("runners.fetch.conda.install", install)
    assert [run_probe("pass", environment={"conda": ("evil",)}).python for _ in range(2)] == ["3.12.1"] * 2
    assert not canary.exists()


def test_a_commit_on_no_branch_is_a_strangers(run_probe, repository, tmp_path):
    honest, forged = Repository(tmp_path / "honest"), Repository(tmp_path / "forged")
    honest.commit("Start", {"whose": "honest"})
    forged.commit("Start", {"whose": "forged"})
    repository.git("submodule", "add", honest.path, "part")
    trusted = repository.commits(".")[0]
    repository.git("checkout", "--detach")
    repository.git("config", "--file", ".gitmodules", "submodule.part.url", forged.path)
    forked = repository.commit("Point elsewhere")
    repository.git("update-ref", "refs/pull/1/head", forked)
    repository.git("checkout", "main")
    build = "echo ${CCACHE_DIR:-none} > cached"
    script = (
        "import os\nos.chdir(os.environ['REPRO_CHECKOUT'])\nprint(open('part/whose').read(), open('cached').read())"
    )
    seen = [
        run_probe(
            script, environment={"source": Source(repo=str(repository.path), commit=commit, build=build)}
        ).stdout.split()
        for commit in (trusted, forked)
    ]
    assert seen == [["honest", "/ccache" if shutil.which("ccache") else "none"], ["honest", "none"]]
