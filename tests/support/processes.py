"""The product as its users start it, and a real Redis."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import redis
import requests

from runners.fetch import conda
from tests.support import forks
from tests.support.github import APP_ID, PEM, SECRET
from tests.support.loopback import eventually, free_port

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
REPROBOT = [sys.executable, "-m", "bot"]


def put_programs_on_path():
    """Once for all homes, where the host has no bubblewrap or Redis of its own."""
    for name in conda.PROGRAM_PACKAGES:
        link = ROOT / ".programs" / "bin" / name
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(conda.program(name, ROOT / ".programs"))
    os.environ["PATH"] += f"{os.pathsep}{ROOT / '.programs' / 'bin'}"


def reprobot(*arguments, env=None, input="", check=False, fresh=False):
    """With `fresh` it starts from a new interpreter, and pays for its imports as a user's command does."""
    arguments, env = [*map(str, arguments)], {**os.environ, **(env or {})}
    if fresh:
        done = subprocess.run([*REPROBOT, *arguments], env=env, input=input, capture_output=True, text=True)
    else:
        done = forks.run(arguments, env, input)
    assert not (check and done.returncode), done.stderr
    return done


def finding_of(*arguments, **options):
    done = reprobot(*arguments, "--json", **options)
    assert done.returncode in (0, 1, 3), done.stderr
    return {**json.loads(done.stdout), "exit": done.returncode}


def answer(finding):
    return tuple(finding["verdict"][field] for field in ("kind", "last_good", "first_bad", "first_fixed"))


def app_settings(github, folder):
    (folder / "key.pem").write_bytes(PEM)
    return {
        "REPROBOT_WEBHOOK_SECRET": SECRET,
        "REPROBOT_GITHUB_API_URL": github.address,
        "REPROBOT_GITHUB_APP_ID": APP_ID,
        "REPROBOT_GITHUB_PRIVATE_KEY": str(folder / "key.pem"),
    }


class Process:
    def __init__(self, argv, env, log):
        self.argv, self.env, self.log = argv, {**os.environ, **env}, log
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.popen = subprocess.Popen(self.argv, env=self.env, stdout=log, stderr=log, stdin=subprocess.DEVNULL)

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self):
        self.popen.terminate()
        try:
            return self.popen.wait(40)
        except subprocess.TimeoutExpired:
            self.kill()
            raise

    def family(self):
        process = psutil.Process(self.popen.pid)
        return [process, *process.children(recursive=True)]


class Redis(Process):
    def __init__(self, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}"
        argv = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", str(folder)]
        super().__init__(argv, {}, folder / "redis.log")
        self.client = redis.Redis.from_url(self.url)
        eventually(self.answers)

    def answers(self):
        with suppress(redis.RedisError):
            return self.client.ping()


class Service(Process):
    def __init__(self, github, folder, env=None, options=()):
        port = free_port()
        self.address = f"http://127.0.0.1:{port}"
        settings = {**app_settings(github, folder), "REPROBOT_PUBLIC_URL": self.address, **(env or {})}
        super().__init__([*REPROBOT, "serve", "--port", str(port), *options], settings, folder / "serve.log")
        github.hook_into(self.address)
        eventually(lambda: (self.health() or {}).get("status") == "ok")

    def health(self):
        assert self.popen.poll() is None, self.log.read_text()
        with suppress(requests.RequestException):
            return requests.get(f"{self.address}/healthz", timeout=10).json()
