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
from collections.abc import Callable
from contextlib import ExitStack

from tenacity import retry, stop_after_delay, wait_fixed

from bot.config import Config
from bot.engine.coordinator import Coordinator
from bot.engine.dispatcher import Dispatcher
from bot.engine.fleet.remote import RemoteFleet
from bot.engine.lookups.answers import Lookups
from bot.github.context import GitHubContext
from bot.github.inbox import Inbox
from bot.github.publisher import Publisher
from bot.github.watch import Watcher
from bot.service.children import GRACE_SECONDS, Child
from bot.service.metrics import Metrics
from bot.service.retention import remove_expired
from bot.store.database import Database
from bot.store.runs import SERVICE
from runners import conda
from runners.cache.locks import try_lock
from runners.settings import RunnerSettings, SettingError

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.1
METRICS_SECONDS = 2
HOUR = 3600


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
        threads = _start_threads(context, lookups, coordinator, stopping)
        log.info("serving on %s:%s", host, port)
        next_metrics = 0.0
        while not stopping.is_set():
            try:
                coordinator.step()
                for child in children:
                    child.keep_alive()
                if time.monotonic() >= next_metrics:
                    next_metrics = time.monotonic() + METRICS_SECONDS
                    metrics.write(coordinator.dispatcher, fleet.reachable)
            except (sqlite3.OperationalError, OSError):  # a full disk, most likely
                log.exception("the store cannot be written")
                stopping.wait(5)
                coordinator.start_over()
        log.info("stopping; open runs go on at the next start")
        for thread in threads:
            thread.join(GRACE_SECONDS)


def _start_children(
    config: Config, host: str, port: int, local_runners: int, stack: ExitStack
) -> tuple[str, list[Child]]:
    children = []
    # Runners hold no GitHub secret.
    plain = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(("REPROBOT_GITHUB", "REPROBOT_WEBHOOK"))
    }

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
    gunicorn = [
        sys.executable,
        "-m",
        "gunicorn",
        "--bind",
        f"{host}:{port}",
        "--threads",
        "8",
        "--log-level",
        "warning",
    ]
    options = ["--graceful-timeout", "3", "--no-control-socket", "bot.web.app:create_app()"]
    start("the web process", [*gunicorn, *options], {**plain, "REPROBOT_WEBHOOK_SECRET": config.webhook_secret})
    return redis_url, children


@retry(stop=stop_after_delay(3), wait=wait_fixed(0.1), reraise=True)
def _wait_for_port(host: str, port: int) -> None:
    """After a crash the old web process takes a moment to notice."""
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise SettingError(f"{host}:{port} cannot be used ({error.strerror}). Choose another with --port.") from None


def _start_threads(
    context: GitHubContext, lookups: Lookups, coordinator: Coordinator, stopping: threading.Event
) -> list[threading.Thread]:
    inbox, watcher, config = Inbox(context), Watcher(context, lookups), context.config

    def handle_deliveries() -> bool:
        if busy := inbox.work():
            coordinator.wake()
        return busy

    def ask_for_missed() -> None:
        if context.client.is_app and (count := inbox.ask_for_missed()):
            log.info("asked again for %d missed deliveries", count)

    def repeat(job: Callable[[], object], seconds: float, after: float = 0) -> threading.Thread:
        def loop() -> None:
            pause = after
            while not stopping.wait(pause):
                try:
                    pause = 0 if job() else seconds
                except Exception:
                    log.exception("%s failed", job.__name__)
                    pause = max(1, min(seconds, 10))

        thread = threading.Thread(target=loop, daemon=True)
        thread.start()
        return thread

    repeat(ask_for_missed, HOUR, after=3)  # once the web process is listening
    repeat(watcher.look_for_nightlies, config.watch_seconds)
    repeat(watcher.conclude_runs, min(5, config.watch_seconds))
    repeat(lambda: remove_expired(lookups.blobs, inbox.deliveries, config.log_days), HOUR)
    return [repeat(handle_deliveries, IDLE_SECONDS), repeat(Publisher(context).work, IDLE_SECONDS)]
