"""Figures for `/metrics` and `/healthz`. They live in this process, so the web process reads them from files."""

import json

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, write_to_textfile

from bot.engine.coordinator import Observer
from bot.engine.dispatcher import Dispatcher
from bot.github.context import GitHubContext
from bot.store.deliveries import Deliveries
from bot.web.app import HEALTH_FILE, METRICS_FILE
from runners.contract import SCRIPT_DEVICES

SECONDS = (0.1, 1, 10, 60, 300, 1800, 7200)


class Metrics:
    def __init__(self, context: GitHubContext) -> None:
        self.context = context
        self.registry = registry = CollectorRegistry()
        self.queued = Gauge("reprobot_queue_depth", "Runs that wait for a runner", ["device"], registry=registry)
        self.runners = Gauge("reprobot_runners", "Runners that are alive", ["device"], registry=registry)
        self.runs = Gauge("reprobot_runs", "Stored runs, by verdict or state", ["outcome"], registry=registry)
        self.backlog = Gauge("reprobot_backlog", "Deliveries and posts not yet done", ["box"], registry=registry)
        waits = Histogram(
            "reprobot_queue_wait_seconds", "From wanted to started", ["device"], registry=registry, buckets=SECONDS
        )
        probes = Counter("reprobot_probes", "Results, by how the probe ended", ["status"], registry=registry)
        self.observer = Observer(
            on_dispatch=lambda device, waited: waits.labels(device).observe(waited),
            on_result=lambda result: probes.labels(result.status).inc(),
        )

    def write(self, dispatcher: Dispatcher, redis_reachable: bool, stuck: list[str]) -> None:
        for device in SCRIPT_DEVICES:
            self.queued.labels(device).set(len(dispatcher.turns[device]))
            self.runners.labels(device).set(len(dispatcher.serving(device)))
        for outcome, count in {"open": 0, **self.context.runs.count_by_kind()}.items():
            self.runs.labels(outcome).set(count)
        self.backlog.labels("inbox").set(Deliveries(self.context.database).waiting())
        self.backlog.labels("outbox").set(self.context.posts.waiting())
        home = self.context.config.home
        write_to_textfile(str(home / METRICS_FILE), self.registry)
        partial = home / f"{HEALTH_FILE}.partial"
        partial.write_text(
            json.dumps({"redis": redis_reachable, "runners": len(dispatcher.heartbeats), "stuck": stuck})
        )
        partial.replace(home / HEALTH_FILE)
