"""Requests through the whole service while its parts are killed and GitHub misbehaves. Seeded and bounded."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import psutil
import redis

from runners import channel
from tests.support.github import GitHub
from tests.support.index import Index
from tests.support.loopback import eventually
from tests.support.processes import REPROBOT, ROOT, Process, Redis, Service

ANSWERS = {
    "..x": "**Regression in {} 1.2.** Passes on 1.1.",
    "xx.": "**Fixed in {} 1.2: upgrade.**",
    "xx": "**Fails on every build tried.**",
    ".x": "**Regression in {} 1.1.** Passes on 1.0.",
}
FAULTS = (
    *("kill the web process", "kill the coordinator", "kill a worker", "kill Redis", "wipe Redis", "fail the index"),
    *("fill the disk", "damage the cache", "hang an index", "post hostile comments"),
)
HOSTILE = (
    "/repro\n" + ">#\nb\n" * 13_000,
    "/repro " + "a" * 65_000,
    "/repro\n" + "```python\nimport lib0 (\n```\n" * 2000,
    f"/repro\n```yaml\nscript: &a {'x' * 30_000}\nrequires: [{'*a, ' * 7000}]\n```",
)
DISK_BYTES = 1000**3
FULL_SECONDS = 5
HUNG_RUNS = 5
GITHUB_FAULTS = (502, 429, "lose", "stall")  # the last two accept the request first
GITHUB_FAULT_SHARE = 0.04
WORKERS = 3
MAX_SECONDS = 1800


class World:
    def __init__(self, folder, stack, lease_seconds):
        self.github, self.index, self.redis = GitHub(), Index(), Redis(folder)
        self.disk, self.damaged = folder / "disk", 0
        self.seen = Counter()  # the faults that were seen to strike as they were inflicted
        self.index.hanging.add("hangs")
        env = {
            "REPROBOT_HOME": str(self.disk / "server"),
            "REPROBOT_REDIS_URL": self.redis.url,
            "REPROBOT_DEFAULT_INDEX": self.index.url,
            "REPROBOT_GITHUB_TIMEOUT": "2",
            **({"REPROBOT_LEASE_SECONDS": str(lease_seconds)} if lease_seconds else {}),
        }
        for part in (self.github.close, self.index.close, self.redis.kill):
            stack.callback(part)
        self.service = Service(self.github, folder, env)
        worker_env = {**env, "REPROBOT_HOME": str(self.disk / "workers")}
        self.workers = [Process([*REPROBOT, "worker"], worker_env, folder / "workers.log") for _ in range(WORKERS)]
        for process in (self.service, *self.workers):
            stack.callback(process.kill)

    def inflict(self, fault, chance):
        if fault == "kill the web process":
            eventually(self.service.health)  # a service that has just been started has none yet
            with suppress(psutil.Error):
                for process in self.service.family()[1:]:
                    process.kill()
                    self.seen[fault] += bool(eventually(partial(_has_ended, process)))
        elif fault == "wipe Redis":
            with suppress(redis.RedisError):
                self.redis.client.set("before the wipe", 1)
                self.redis.client.flushall()
                self.seen[fault] += not self.redis.client.exists("before the wipe")
        elif fault == "fail the index":
            self.index.failures = 2
        elif fault == "fill the disk":
            eventually(self.has_started)  # nothing starts on a full disk, and nothing here would start it again
            self.fill_the_disk()
        elif fault == "damage the cache":
            self.damage_the_cache(chance)
        elif fault == "hang an index":
            self.elsewhere("maintainer", ["/repro package=hangs\n```python\nimport hangs\n```"] * HUNG_RUNS)
        elif fault == "post hostile comments":
            for by in ("stranger", "maintainer"):
                self.elsewhere(by, HOSTILE)
        else:
            process = {"kill the coordinator": self.service, "kill Redis": self.redis}.get(fault)
            process = process or chance.choice(self.workers)
            process.kill()
            self.seen[fault] += process.popen.returncode == -signal.SIGKILL  # and not by itself, earlier
            time.sleep(chance.uniform(0, 1))
            process.start()

    def harmless(self):
        """The faults of which nothing shows that they struck."""
        # The service may have been down for these, and has then asked for them again.
        taken = [each["payload"] for each in self.github.deliveries if each["status_code"] in range(200, 300)]
        effects = {
            **self.seen,
            "fail the index": self.index.failed,
            "damage the cache": self.damaged,
            "hang an index": self.index.hung,
            "post hostile comments": set(HOSTILE) <= {event["comment"]["body"] for event in taken},
        }
        return [fault for fault in FAULTS if not effects.get(fault)]

    def fill_the_disk(self):
        """To the last byte, and again whenever something is deleted."""
        with (self.disk / "ballast").open("ab", buffering=0) as ballast:
            for _ in range(FULL_SECONDS * 20):
                # In pieces, since a request for all that is free fails whole if anyone writes meanwhile.
                with suppress(OSError):
                    while free := shutil.disk_usage(self.disk).free:
                        os.posix_fallocate(ballast.fileno(), ballast.seek(0, 2), min(free, DISK_BYTES // 100))
                self.seen["fill the disk"] += not shutil.disk_usage(self.disk).free
                time.sleep(0.05)
        (self.disk / "ballast").unlink()

    def damage_the_cache(self, chance):
        """As a power cut would: the workers die, and installed files are cut short or gone."""
        for worker in self.workers:
            worker.kill()
        for file in sorted((self.disk / "workers" / "cache" / "entries").glob("**/lib[0-9].py")):
            self.damaged += 1
            file.unlink() if chance.random() < 0.5 else os.truncate(file, 0)
        for worker in self.workers:
            worker.start()

    def elsewhere(self, by, comments):
        """On another owner's repository. Only what they do to the counted requests is judged."""
        issue = self.github.open_issue()
        for body in comments:
            event = self.github.comment_event(issue, body, by=by)
            other = {"repository": {"id": 6, "full_name": "other/lib"}, "installation": {"id": 2}}
            self.github.deliver("issue_comment", event | other)

    def heartbeats(self):
        """By the worker's process id."""
        heartbeats = map(json.loads, self.redis.client.hvals(channel.HEARTBEATS))
        return {int(each["name"].split("-")[-2]): each for each in heartbeats}

    def has_started(self):
        return self.service.health() and {worker.popen.pid for worker in self.workers} <= self.heartbeats().keys()

    def running(self):
        """Each busy worker's process id and its probe."""
        return {pid: each["progress"]["probe_id"] for pid, each in self.heartbeats().items() if each["progress"]}


def _has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def storm(world, count, seed, rounds, seconds_between_faults):
    chance, github = random.Random(seed), world.github
    githubs_chance = random.Random(seed + 1)  # drawn from on other threads
    inflicted = Counter()

    def github_fault(method, path):
        fault = githubs_chance.choice(GITHUB_FAULTS) if githubs_chance.random() < GITHUB_FAULT_SHARE else None
        inflicted[f"GitHub {fault}"] += bool(fault)
        return fault

    def request(package, pattern):
        issue = github.open_issue(f"```python\nimport {package}\nassert {package}.double(2) == 4\n```")
        expected[issue] = ANSWERS[pattern].format(package)
        return github.comment_event(issue, f"/repro package={package} versions=>=1"), f"delivery-{issue}"

    expected, deliveries = {}, []
    for number, pattern in enumerate(ANSWERS):
        world.index.add_releases(f"lib{number}", pattern)
    for _ in range(count):
        number = chance.randrange(len(ANSWERS))
        deliveries += [request(f"lib{number}", list(ANSWERS)[number])] * chance.choice([1, 1, 2])
    chance.shuffle(deliveries)
    inflicted["duplicate deliveries"] = len(deliveries) - count
    github.fault = github_fault
    started = time.monotonic()

    def unfinished():
        return sum(not github.issues[issue]["labels"] for issue in expected) * (
            time.monotonic() - started < MAX_SECONDS
        )

    for _ in range(rounds):
        for fault in chance.sample(FAULTS, len(FAULTS)):
            for _ in range(10):
                if deliveries:
                    status = github.deliver("issue_comment", *deliveries.pop())
                    inflicted["deliveries that found no listener"] += not status
                time.sleep(seconds_between_faults / 10)
            if fault == "damage the cache" and not world.damaged:  # there must be something in it
                eventually(lambda: any(github.issues[issue]["labels"] for issue in expected), MAX_SECONDS)
            inflicted[fault] += 1
            world.inflict(fault, chance)
    inflicted["requests unfinished after the last kill"] = unfinished()
    if not world.index.failed:  # all wheels were cached by then
        world.index.add_releases("late", ".x")
        deliveries.append(request("late", ".x"))
    for delivery in deliveries:
        github.deliver("issue_comment", *delivery)
    world.service.kill()
    world.service.start()  # it then asks for the deliveries that it missed
    while unfinished():
        time.sleep(0.2)
    github.fault = lambda *_: None
    with suppress(AssertionError):  # what found no listener may still be on its way
        eventually(lambda: not world.harmless(), 60)
    wrong = {
        issue: github.bodies(issue)
        for issue, answer in expected.items()
        if [answer in body for body in github.bodies(issue)] != [True]
    }
    writes = Counter(
        path.split("/")[5] if "/comments/" not in path else str(github.comments[int(path.split("/")[-1])]["issue"])
        for _, path, _, _ in github.writes()
        if path.startswith("/repos/acme/lib/issues/")
    )
    return {
        "requests": len(expected),
        "wrong, missing or doubled": wrong,
        "seconds": round(time.monotonic() - started),
        "most writes for one run, retries included": max(writes.values()),
        "requests that the index left hanging": len(world.index.hung),
        "cached files damaged": world.damaged,
        "faults that never struck": world.harmless(),
        "faults": {fault: times for fault, times in sorted(inflicted.items()) if times},
    }


def lose_a_runner(world):
    """Seconds from killing a busy worker until another one runs its probe."""
    issue = world.github.open_issue("```python\nimport lib0, time\ntime.sleep(600)\n```")
    eventually(world.service.health)
    event = world.github.comment_event(issue, "/repro package=lib0 versions=1.0")
    eventually(lambda: world.github.deliver("issue_comment", event, "once"))  # or each try would occupy a worker
    alive = {worker.popen.pid: worker for worker in world.workers}
    time.sleep(3)
    pid, probe = eventually(lambda: next((each for each in world.running().items() if each[0] in alive), None))
    alive.pop(pid).kill()
    killed = time.monotonic()
    eventually(lambda: any(world.running().get(other) == probe for other in alive))
    return round(time.monotonic() - killed, 1)


def run(folder, count, seed, **options):
    """In a process that has a small disk of its own, for the homes of the server and the workers."""
    disk = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--size", str(DISK_BYTES), "--tmpfs", folder / "disk"]
    (folder / "disk").mkdir()
    argv = [sys.executable, "-m", __name__, folder, json.dumps({"count": count, "seed": seed, **options})]
    return json.loads(subprocess.run([*disk, *argv], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)


def _run(folder, count, seed, rounds=8, seconds_between_faults=6.0, lease_seconds=None):
    with ExitStack() as stack:
        world = World(folder, stack, lease_seconds)
        report = storm(world, count, seed, rounds, seconds_between_faults)
        print(report, file=sys.stderr)  # so that it is not lost with what follows
        return {**report, "seconds until a lost runner's probe ran again": lose_a_runner(world)}


if __name__ == "__main__":
    print(json.dumps(_run(Path(sys.argv[1]), **json.loads(sys.argv[2]))))
