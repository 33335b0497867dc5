"""Requests through the whole service while its parts are killed and GitHub misbehaves. Seeded and bounded."""

import json
import random
import time
from collections import Counter
from contextlib import ExitStack, suppress

import psutil
import redis

from runners import channel
from tests.support.github import GitHub
from tests.support.index import Index
from tests.support.loopback import eventually
from tests.support.processes import REPROBOT, Process, Redis, Service

ANSWERS = {
    "..x": "**Regression in {} 1.2.** Passes on 1.1.",
    "xx.": "**Fixed in {} 1.2: upgrade.**",
    "xx": "**Fails on every build tried.**",
    ".x": "**Regression in {} 1.1.** Passes on 1.0.",
}
FAULTS = ("kill the web process", "kill the coordinator", "kill a worker", "kill Redis", "wipe Redis", "fail the index")
GITHUB_FAULTS = (502, 429, "lose", "stall")  # the last two accept the request first
GITHUB_FAULT_SHARE = 0.04
WORKERS = 3
MAX_SECONDS = 1800


class World:
    def __init__(self, folder, stack, lease_seconds):
        self.github, self.index, self.redis = GitHub(), Index(), Redis(folder)
        env = {
            "REPROBOT_HOME": str(folder / "server"),
            "REPROBOT_REDIS_URL": self.redis.url,
            "REPROBOT_DEFAULT_INDEX": self.index.url,
            "REPROBOT_GITHUB_TIMEOUT": "2",
            **({"REPROBOT_LEASE_SECONDS": str(lease_seconds)} if lease_seconds else {}),
        }
        for part in (self.github.close, self.index.close, self.redis.kill):
            stack.callback(part)
        self.service = Service(self.github, folder, env)
        worker_env = {**env, "REPROBOT_HOME": str(folder / "workers")}
        self.workers = [Process([*REPROBOT, "worker"], worker_env, folder / "workers.log") for _ in range(WORKERS)]
        for process in (self.service, *self.workers):
            stack.callback(process.kill)

    def inflict(self, fault, chance):
        if fault == "kill the web process":
            with suppress(psutil.Error):
                for process in self.service.family()[1:]:
                    process.kill()
        elif fault == "wipe Redis":
            with suppress(redis.RedisError):
                self.redis.client.flushall()
        elif fault == "fail the index":
            self.index.failures = 2
        else:
            process = {"kill the coordinator": self.service, "kill Redis": self.redis}.get(fault)
            process = process or chance.choice(self.workers)
            process.kill()
            time.sleep(chance.uniform(0, 1))
            process.start()

    def running(self):
        """Each busy worker's process id and its probe."""
        heartbeats = map(json.loads, self.redis.client.hvals(channel.HEARTBEATS))
        return {int(a["name"].split("-")[-2]): a["progress"]["probe_id"] for a in heartbeats if a["progress"]}


def storm(world, count, seed, rounds, seconds_between_faults):
    chance, github = random.Random(seed), world.github
    githubs_chance = random.Random(seed + 1)  # drawn from on other threads
    inflicted = Counter()

    def github_fault(method, path):
        fault = githubs_chance.choice(GITHUB_FAULTS) if githubs_chance.random() < GITHUB_FAULT_SHARE else None
        inflicted[f"GitHub {fault}"] += bool(fault)
        return fault

    expected, deliveries = {}, []
    for number, pattern in enumerate(ANSWERS):
        world.index.add_releases(f"lib{number}", pattern)
    for _ in range(count):
        number = chance.randrange(len(ANSWERS))
        issue = github.open_issue(f"```python\nimport lib{number}\nassert lib{number}.double(2) == 4\n```")
        expected[issue] = list(ANSWERS.values())[number].format(f"lib{number}")
        event = github.comment_event(issue, f"/repro package=lib{number} versions=>=1")
        deliveries += [(event, f"delivery-{issue}")] * chance.choice([1, 1, 2])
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
            inflicted[fault] += 1
            world.inflict(fault, chance)
    inflicted["requests unfinished after the last kill"] = unfinished()
    for delivery in deliveries:
        github.deliver("issue_comment", *delivery)
    world.inflict("kill the coordinator", chance)  # at its start it asks for the deliveries that it missed
    while unfinished():
        time.sleep(0.2)
    github.fault = lambda *_: None
    wrong = {
        issue: github.bodies(issue)
        for issue, answer in expected.items()
        if [answer in body for body in github.bodies(issue)] != [True]
    }
    writes = Counter(
        path.split("/")[5] if "/comments/" not in path else str(github.comments[int(path.split("/")[-1])]["issue"])
        for _, path, _, _ in github.writes()
        if "/issues/" in path
    )
    return {
        "requests": count,
        "wrong, missing or doubled": wrong,
        "seconds": round(time.monotonic() - started),
        "most writes for one run, retries included": max(writes.values()),
        "faults": {fault: times for fault, times in sorted(inflicted.items()) if times},
    }


def lose_a_runner(world):
    """Seconds from killing a busy worker until another one runs its probe."""
    issue = world.github.open_issue("```python\nimport lib0, time\ntime.sleep(600)\n```")
    eventually(world.service.health)
    eventually(
        lambda: world.github.deliver(
            "issue_comment", world.github.comment_event(issue, "/repro package=lib0 versions=1.0")
        )
    )
    alive = {worker.popen.pid: worker for worker in world.workers}
    time.sleep(3)
    pid, probe = eventually(
        lambda: next(((pid, probe) for pid, probe in world.running().items() if pid in alive), None)
    )
    alive.pop(pid).kill()
    killed = time.monotonic()
    eventually(lambda: any(world.running().get(other) == probe for other in alive))
    return round(time.monotonic() - killed, 1)


def run(folder, count, seed, rounds=8, seconds_between_faults=6.0, lease_seconds=None):
    with ExitStack() as stack:
        world = World(folder, stack, lease_seconds)
        report = storm(world, count, seed, rounds, seconds_between_faults)
        return {**report, "seconds until a lost runner's probe ran again": lose_a_runner(world)}
