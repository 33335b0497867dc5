"""Starts everything, keeps it running, and stops it in order."""

import logging
import os
import signal
import socket
import sqlite3
import sys
import tempfile
import threading
import time
from contextlib import ExitStack

from bot.config import Config
from bot.engine.coordinator import Coordinator
from bot.engine.dispatcher import Dispatcher
from bot.engine.fleet.remote import RemoteFleet
from bot.engine.lookups.answers import Lookups
from bot.github.context import GitHubContext
from bot.github.inbox import Inbox
from bot.github.publisher import Publisher
from bot.github.redelivery import ask_for_missed
from bot.github.watch import Watcher
from bot.service.children import GRACE_SECONDS, Child
from bot.service.chores import Chore, stuck
from bot.service.metrics import Metrics
from bot.service.retention import remove_expired
from bot.store.database import Database, explain
from bot.store.runs import SERVICE
from runners.cache.locks import try_lock
from runners.fetch import conda
from runners.retries import retried
from runners.settings import RunnerSettings, SettingError

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.1
METRICS_SECONDS = 2
STORE_RETRY_SECONDS = 2
INBOX_THREADS = 4  # each takes one repository at a time
HOUR = 3600
SECRET_VARIABLES = ("REPROBOT_GITHUB", "REPROBOT_WEBHOOK", "REPROBOT_DRAFT")  # which no runner gets
WEB_APP = "bot.web.app:create_app()"
GUNICORN_OPTIONS = ("--threads", "8", "--log-level", "warning", "--graceful-timeout", "3", "--no-control-socket")


def serve(config: Config, settings: RunnerSettings, host: str, port: int, local_runners: int) -> None:
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with ExitStack() as stack:
        if not stack.enter_context(try_lock(config.home / "locks" / "serve")):
            raise SettingError(f"Another `reprobot serve` is using {config.home}.")
        context = GitHubContext(config, Database(config.home))
        redis_url, children = _start_children(config, host, port, local_runners, stack)

        def credentials(scope: str) -> dict[str, str]:
            repository = context.watches.repository(scope)
            return context.client.git_environment(repository) if repository and repository.private else {}

        lookups, metrics = Lookups(settings, credentials), Metrics(context)
        fleet = RemoteFleet(redis_url, lookups.blobs)
        coordinator = Coordinator(
            context.runs, Dispatcher(fleet, config.lease_seconds), lookups, SERVICE, metrics.observer
        )
        stack.callback(coordinator.close)
        chores = _start_chores(context, lookups, coordinator, stopping)
        log.info("serving on %s:%s", host, port)
        next_metrics, in_doubt = 0.0, False
        while not stopping.is_set():
            try:
                for child in children:
                    child.keep_alive()
                if in_doubt:
                    coordinator.start_over()
                coordinator.step()
                if time.monotonic() >= next_metrics:
                    next_metrics = time.monotonic() + METRICS_SECONDS
                    metrics.write(coordinator.dispatcher, fleet.reachable, stuck(chores))
                in_doubt = False
            except (sqlite3.DatabaseError, OSError) as error:  # a full disk, most likely
                log.error("%s", explain(error) if isinstance(error, sqlite3.Error) else error)
                in_doubt = True
                stopping.wait(STORE_RETRY_SECONDS)
        log.info("stopping; open runs go on at the next start")
        deadline = time.monotonic() + GRACE_SECONDS
        for chore in chores:
            chore.thread.join(max(0, deadline - time.monotonic()))


def _start_children(
    config: Config, host: str, port: int, local_runners: int, stack: ExitStack
) -> tuple[str, list[Child]]:
    children = []
    plain = {name: value for name, value in os.environ.items() if not name.upper().startswith(SECRET_VARIABLES)}

    def start(name: str, argv: list[str], env: dict[str, str]) -> None:
        children.append(Child(name, argv, env))
        stack.callback(children[-1].stop)

    _wait_for_port(host, port)
    redis_url = config.redis_url
    if not redis_url:
        path = f"{stack.enter_context(tempfile.TemporaryDirectory())}/redis.sock"  # a socket's path must be short
        redis_url = f"unix://{path}"
        options = ["--port", "0", "--unixsocket", path, "--save", "", "--logfile", os.devnull]
        start("Redis", [conda.program("redis-server", config.home), *options], plain)
        for _ in range(local_runners):
            start("a runner", [sys.executable, "-m", "bot", "worker"], {**plain, "REPROBOT_REDIS_URL": redis_url})
    gunicorn = [sys.executable, "-m", "gunicorn", "--bind", f"{host}:{port}", *GUNICORN_OPTIONS, WEB_APP]
    start("the web process", gunicorn, {**plain, "REPROBOT_WEBHOOK_SECRET": config.webhook_secret})
    return redis_url, children


def _wait_for_port(host: str, port: int) -> None:
    """After a crash the old web process takes a moment to notice."""
    try:
        retried(lambda: socket.create_server((host, port)).close(), attempts=30, pause=0.1)
    except OSError as error:
        raise SettingError(f"{host}:{port} cannot be used ({error.strerror}). Choose another with --port.") from None


def _start_chores(
    context: GitHubContext, lookups: Lookups, coordinator: Coordinator, stopping: threading.Event
) -> list[Chore]:
    """Returns those that commands depend on."""
    inbox, watcher, config = Inbox(context), Watcher(context, lookups), context.config

    def handle_deliveries() -> bool:
        if busy := inbox.work():
            coordinator.wake()
        return busy

    def catch_up() -> None:
        if context.client.is_app and (count := ask_for_missed(context.client, inbox.deliveries)):
            log.info("asked again for %d missed deliveries", count)

    Chore("redelivery", catch_up, HOUR, stopping, after=3)  # once the web process is listening
    Chore("look for nightlies", watcher.look_for_nightlies, config.watch_seconds, stopping)
    Chore("watch", watcher.conclude_runs, min(5, config.watch_seconds), stopping)
    Chore("retention", lambda: remove_expired(lookups.blobs, inbox.deliveries, config.log_days), HOUR, stopping)
    Chore("look for killed commands", context.runs.cancel_abandoned, 60, stopping)
    return [
        *(Chore("inbox", handle_deliveries, IDLE_SECONDS, stopping) for _ in range(INBOX_THREADS)),
        Chore("outbox", Publisher(context).work, IDLE_SECONDS, stopping),
    ]
