"""A runner that takes its probes from RQ."""

import itertools
import logging
import os
import secrets
import signal
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from redis import RedisError
from rq import Queue, SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer

from runners import channel
from runners.activity import Activity
from runners.cache.blobs import Blobs
from runners.contract import Device, Heartbeat, Probe, Result
from runners.errors import Cancelled
from runners.retries import retried
from runners.runner import Runner
from runners.sandbox.supervisor import scratch_folder
from runners.settings import RunnerSettings, SettingError

log = logging.getLogger(__name__)

DELIVERY_ATTEMPTS = 60  # a second apart; by then the coordinator has given the probe to another runner
INTRODUCTORY_BEATS = 30
IDLE_POLL_SECONDS = 2


class Worker:
    def __init__(self, settings: RunnerSettings, redis_url: str, devices: Sequence[Device] = ()) -> None:
        self.runner = Runner(settings, f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}")
        offered = self.runner.hardware.offers()
        if missing := [device for device in devices if device not in offered]:
            raise SettingError(f"this machine has no {missing[0]} device; it offers {', '.join(offered)}")
        self.devices = {device: offered[device] for device in devices or offered}
        self.redis = channel.connect(redis_url)
        self.activity: Activity | None = None

    def work(self) -> None:
        """Until SIGTERM or SIGINT, after which the probe in hand is finished. Outlives Redis."""
        worker, stopping = self, threading.Event()

        class ProbeJob(Job):
            """Whoever can write to Redis can name any function, callback and webhook; this only runs a probe."""

            def perform(self) -> None:
                worker.run_probe(Probe.model_validate_json(self.args[0]))

            def send_webhooks(self, *_: Any, **__: Any) -> None:
                pass

            success_callback = failure_callback = stopped_callback = None

        class Loop(SimpleWorker):
            dequeue_timeout = IDLE_POLL_SECONDS

            def handle_warm_shutdown_request(self) -> None:
                stopping.set()

        threading.Thread(target=self._beat, daemon=True).start()
        options: dict[str, Any] = {"connection": self.redis, "serializer": JSONSerializer, "job_class": ProbeJob}
        while True:
            queues = [Queue(channel.queue_name(device, self.runner.name), **options) for device in self.devices]
            try:
                loop = Loop(queues, log_job_description=False, **options)
                loop.max_connection_wait_time = IDLE_POLL_SECONDS
                loop.work(logging_level="WARNING")
            except RedisError as error:
                log.warning("Redis cannot be reached: %s", type(error).__name__)
            if stopping.is_set():
                break
            signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the handler that is left belongs to the loop that ended
            time.sleep(1)
        self.runner.warm_processes.release()
        with suppress(RedisError):
            self.redis.hdel(channel.HEARTBEATS, self.runner.name)

    def run_probe(self, probe: Probe) -> None:
        self.activity = Activity(probe.id)
        log.info("running probe %s", probe.id, extra={"run_id": probe.run_id})
        try:
            with scratch_folder(self.runner.settings) as folder:  # blobs only pass through a worker
                self.runner.blobs = Blobs(folder)
                for name in probe.blobs:
                    if isinstance(content := self.redis.get(channel.blob_key(name)), bytes):
                        self.runner.blobs.put(content)
                result = self.runner.run(probe, self.activity)
                retried(lambda: self._deliver(result), attempts=DELIVERY_ATTEMPTS)
        except Cancelled:
            log.info("probe %s was cancelled", probe.id, extra={"run_id": probe.run_id})
        except RedisError:
            log.warning("probe %s is lost, since Redis cannot be reached", probe.id, extra={"run_id": probe.run_id})
        finally:
            self.activity = None

    def _deliver(self, result: Result) -> None:
        with self.redis.pipeline() as transaction:
            for name in result.blobs:
                transaction.set(channel.blob_key(name), self.runner.blobs.get(name) or b"", ex=channel.KEEP_SECONDS)
            transaction.rpush(channel.RESULTS, result.model_dump_json())
            transaction.execute()

    def _beat(self) -> None:
        host = f"{socket.gethostname()}:{self.runner.settings.home}"  # runners that share it share their builds
        for beat in itertools.count():
            activity = self.activity
            heartbeat = Heartbeat(
                name=self.runner.name,
                host=host,
                devices=self.devices,
                cuda_driver=self.runner.hardware.cuda_driver,
                gpus=self.runner.hardware.gpus,
                progress=activity.progress if activity else None,
                beat=beat,
                builds=self.runner.holdings.at_start if beat < INTRODUCTORY_BEATS else (),
            )
            with suppress(RedisError):
                self.redis.hset(channel.HEARTBEATS, heartbeat.name, heartbeat.model_dump_json())
                if activity and self.redis.exists(channel.cancel_key(activity.progress.probe_id)):
                    activity.cancelled.set()
                for run_id in self.runner.warm_processes.run_ids:
                    if self.redis.exists(channel.cancel_key(run_id)):
                        self.runner.warm_processes.release(run_id)
            self.runner.warm_processes.trim()
            time.sleep(channel.HEARTBEAT_SECONDS)
