"""The cost of the service's own parts."""

import http.client
import json
import multiprocessing
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import flask
import psutil
import requests

from benchmarks.harness import median_seconds, report, timed
from bot.builds.model import Catalog
from bot.engine.coordinator import Coordinator
from bot.engine.dispatcher import Dispatcher
from bot.model.finding import Finding, Verdict
from bot.model.task import Task
from bot.reading.reader import Draft, assemble
from bot.store.database import Database
from bot.store.deliveries import Deliveries
from bot.store.runs import SERVICE, Runs
from runners.activity import Activity
from runners.contract import Environment, Heartbeat, Probe, Result
from runners.runner import Runner
from runners.settings import RunnerSettings
from tests.support.github import SECRET, GitHub, signed
from tests.support.index import DOUBLES, Index
from tests.support.loopback import eventually, free_port
from tests.support.processes import Process, Service
from tests.support.simulation import MARKS, release

PAYLOAD_BYTES = 16_000  # as large as GitHub's own example of a comment


def empty_app():
    app = flask.Flask(__name__)
    app.post("/webhook")(lambda: ("", 202))
    return app


def answers(port):
    with suppress(requests.ConnectionError):
        return requests.get(f"http://127.0.0.1:{port}/webhook", timeout=60).status_code


def webhook(folder, small):
    deliveries = 20 if small else 4000
    github = GitHub()
    event = github.comment_event(github.open_issue(), "/repro")
    padding = {f"field_{number}": "https://api.example/" + "x" * 40 for number in range(PAYLOAD_BYTES // 80)}
    body = json.dumps({**event, **padding}).encode()
    headers = signed("issue_comment", body, "")
    env = {"REPROBOT_HOME": str(folder / "webhook"), "REPROBOT_WEBHOOK_SECRET": SECRET}

    def rate(app):
        port = free_port()
        argv = [
            sys.executable,
            "-m",
            "gunicorn",
            "-b",
            f"127.0.0.1:{port}",
            "--threads",
            "8",
            "--no-control-socket",
            app,
        ]
        server = Process(argv, env, folder / "gunicorn.log")
        eventually(lambda: answers(port))
        connection = http.client.HTTPConnection("127.0.0.1", port)
        started = time.perf_counter()
        for number in range(deliveries):
            connection.request("POST", "/webhook", body, {**headers, "X-GitHub-Delivery": str(number)})
            with connection.getresponse() as response:
                assert response.status == 202
                response.read()
        seconds = time.perf_counter() - started
        connection.close()
        server.stop()
        return deliveries / seconds

    baseline, signed_and_stored = rate("benchmarks.service:empty_app()"), rate("bot.web.app:create_app()")
    assert Deliveries(Database(folder / "webhook")).waiting() == deliveries
    report("Webhook, signed and stored, none lost; an empty route", baseline, signed_and_stored, "/s")


class InstantFleet:
    """Stands in for runners, so that only the coordinator is measured."""

    results = 0

    def start(self, deliver):
        self.deliver = deliver

    def heartbeats(self):
        return [Heartbeat(name=str(number), host=str(number), devices={"cpu": ""}) for number in range(8)]

    def submit(self, probe, runner):
        outcome = MARKS["x" if int(probe.environment.wheel.version[2:]) >= 17 else "."]
        self.results += 1
        self.deliver(
            Result(**{"probe_id": probe.id, "status": "exited", "exit_code": 0, "python": "3.11.0", **outcome})
        )

    def release(self, run_id):
        pass

    def cancel(self, probe_id):
        pass


class OneCatalog:
    def answer(self, lookup, scope, activity):
        return Catalog(releases=tuple(release(f"1.{minor}") for minor in range(30)))


def drive(home, stored, still_open):
    """Milliseconds of processor time per result until all open runs are done, and megabytes at the end."""
    home.mkdir()
    runs, fleet = Runs(Database(home)), InstantFleet()
    task = Task(recipe=assemble(Draft({"package": "lib", "script": DOUBLES, "versions": ">=1"})))
    for number in range(stored + still_open):
        run_id = runs.create(task, SERVICE, scope=f"repository {number % 20}")
        if number < stored:
            runs.save_finding(Finding(run_id=run_id, verdict=Verdict(kind="fixed")))
    runs.take_notices(SERVICE)
    coordinator = Coordinator(runs, Dispatcher(fleet), OneCatalog(), SERVICE, gather_seconds=0)
    started, peak = time.process_time(), 0
    while runs.open_ids(SERVICE):
        for _ in range(50):
            coordinator.step(0.001)
        peak = max(peak, psutil.Process().memory_info().rss)
    assert runs.count_by_kind()["regression"] == still_open
    return (time.process_time() - started) / fleet.results * 1000, peak / 1000**2


def coordinator(folder, small):
    figures, most = [], 100 if small else 10_000
    for stored in (most // 10, most):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            figures.append(fresh.submit(drive, folder / f"store-{stored}", stored, stored // 10).result())
    (small_time, small_memory), (time_taken, memory) = figures
    report(f"Coordinator per result, {most:,} stored and {most // 10:,} open; a tenth", small_time, time_taken, "ms")
    report("Its memory; a tenth", small_memory, memory, "MB")


def overheads(folder, small):
    starts, probes = (1, 1) if small else (15, 31)

    def python(*arguments):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    bare, helped = (median_seconds(python(*each), starts) for each in (("-c", "import typer"), ("-m", "bot", "--help")))
    report("`reprobot --help`; Python importing Typer", bare * 1000, helped * 1000, "ms")

    runner = Runner(RunnerSettings.from_environment(home=folder))
    probe = Probe(id="p", run_id="r", environment=Environment(), script="pass")
    warm = statistics.median(timed(lambda: runner.run(probe, Activity()))[0] for _ in range(probes))
    plain = median_seconds(python("-I", "-S", "-c", "pass"), probes)
    report("A warm probe of an empty script; bare Python", plain * 1000, warm * 1000, "ms")

    github, index = GitHub(), Index()
    index.add_releases("lib", "." * 17 + "x" * 13)
    service = Service(github, folder, {"REPROBOT_HOME": str(folder / "idle"), "REPROBOT_DEFAULT_INDEX": index.url})
    try:
        issue = github.open_issue(f"```python\n{DOUBLES}```")
        github.comment(issue, "/repro versions=>=1")
        seconds, _ = timed(lambda: eventually(lambda: github.issues[issue]["labels"]))
        time.sleep(2)
        resident = sum(process.memory_info().rss for process in service.family()) / 1000**2
        print(f"| GitHub writes for a whole run of {seconds:.0f} s | | {len(github.writes())} | |")
        print(f"| The idle service, with its Redis and runner, resident | | {resident:.0f} MB | |")
    finally:
        service.stop()
