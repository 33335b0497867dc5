"""Workers behind Redis and RQ. Redis may vanish, or come back empty, at any moment."""

import logging
import secrets
import threading
import time
from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from redis import RedisError
from rq import Queue
from rq.serializers import JSONSerializer

from bot.engine.fleet import Deliver
from runners import channel
from runners.cache.blobs import Blobs
from runners.contract import Heartbeat, Probe, Result
from runners.settings import SettingError

log = logging.getLogger(__name__)

SILENT_SECONDS = 4 * channel.HEARTBEAT_SECONDS  # such a runner gets no new work
FORGOTTEN_SECONDS = 600
RIVAL = "Another reprobot takes the results from REPROBOT_REDIS_URL. Run the sweep with that service's REPROBOT_HOME."


class RemoteFleet:
    def __init__(self, redis_url: str, blobs: Blobs) -> None:
        self.redis: Any = channel.connect(redis_url)
        self.blobs = blobs
        self.closed = threading.Event()
        self.reachable = False
        self.was_staffed = False
        self.contested = False  # another coordinator takes the same results
        self._name: bytes | None = None
        self._heard: dict[str, tuple[Heartbeat, float]] = {}
        self._first_seen: dict[str, tuple[int, float]] = {}

    def start(self, deliver: Deliver) -> None:
        threading.Thread(target=self._listen, args=(deliver,), daemon=True).start()

    def heartbeats(self) -> list[Heartbeat]:
        cut_off = time.monotonic() - SILENT_SECONDS
        return [heartbeat for heartbeat, heard in list(self._heard.values()) if heard > cut_off]

    def submit(self, probe: Probe, runner: str) -> None:
        try:
            for name in probe.blobs:
                if content := self.blobs.get(name):
                    self.redis.set(channel.blob_key(name), content, ex=channel.KEEP_SECONDS)
            queue = Queue(channel.queue_name(probe.device, runner), connection=self.redis, serializer=JSONSerializer)
            # The runner keeps the time itself: RQ's time-out would leave the sandbox running.
            queue.enqueue_call(
                channel.JOB_FUNCTION,
                args=(probe.model_dump_json(),),
                timeout=-1,
                ttl=FORGOTTEN_SECONDS,
                result_ttl=0,
                failure_ttl=FORGOTTEN_SECONDS,
                description=probe.id,
            )
        except RedisError as error:
            log.warning("a probe could not be queued: %s", type(error).__name__, extra={"run_id": probe.run_id})

    def cancel(self, probe_id: str) -> None:
        with suppress(RedisError):
            self.redis.set(channel.cancel_key(probe_id), "", ex=channel.KEEP_SECONDS)

    def release(self, run_id: str) -> None:
        with suppress(RedisError):
            self.redis.set(channel.cancel_key(run_id), "", ex=FORGOTTEN_SECONDS)

    def close(self) -> None:
        self.closed.set()

    def _listen(self, deliver: Deliver) -> None:
        next_roll_call = 0.0
        while not self.closed.is_set():
            try:
                if time.monotonic() >= next_roll_call:
                    next_roll_call = time.monotonic() + channel.HEARTBEAT_SECONDS / 2
                    self._roll_call()
                if popped := self.redis.blpop([channel.RESULTS], timeout=channel.HEARTBEAT_SECONDS / 2):
                    self._receive(Result.model_validate_json(popped[1]), deliver)
                self.reachable = True
            except RedisError as error:
                if self.reachable:
                    log.warning("Redis cannot be reached: %s", type(error).__name__)
                self.reachable = False
                self.closed.wait(0.5)
            except (ValidationError, OSError):
                log.exception("a message from a runner was dropped")

    def _roll_call(self) -> None:
        """Alive means that the beat has moved: the runners' clocks are not ours to trust."""
        now, signed_in, self._name = time.monotonic(), self._name, self._name or secrets.token_hex(8).encode()
        last = self.redis.getset(channel.COORDINATOR, self._name)
        self.contested |= bool(signed_in and last not in (None, self._name))
        for name, stored in self.redis.hgetall(channel.HEARTBEATS).items():
            try:
                heartbeat = Heartbeat.model_validate_json(stored)
                float(heartbeat.cuda_driver or 0)
            except ValueError:
                log.warning("the heartbeat of %r cannot be read; does it run this version of reprobot?", name[:100])
                self.redis.hdel(channel.HEARTBEATS, name)
                continue
            beat, since = self._first_seen.setdefault(heartbeat.name, (heartbeat.beat, now))
            if heartbeat.beat != beat:
                self._first_seen[heartbeat.name] = (heartbeat.beat, now)
                self._heard[heartbeat.name], self.was_staffed = (heartbeat, now), True
            elif now - since > FORGOTTEN_SECONDS:
                self.redis.hdel(channel.HEARTBEATS, name)
                self._first_seen.pop(heartbeat.name)
                self._heard.pop(heartbeat.name, None)

    def _receive(self, result: Result, deliver: Deliver) -> None:
        for name in result.blobs:
            if not self.blobs.path(name).exists():
                content = self.redis.get(channel.blob_key(name))
                if content is None:  # wiped; the lease will run the probe again
                    return
                self.blobs.put(content)
            self.blobs.path(name).touch()
            self.redis.expire(channel.blob_key(name), FORGOTTEN_SECONDS)
        deliver(result)


class BorrowedFleet(RemoteFleet):
    """For a command, which gives up where the service would wait."""

    def __init__(self, redis_url: str, blobs: Blobs, patience_seconds: float) -> None:
        super().__init__(redis_url, blobs)
        self.staffed_by = time.monotonic() + patience_seconds

    def heartbeats(self) -> list[Heartbeat]:
        if self.contested:
            raise SettingError(RIVAL)
        if not self.was_staffed and time.monotonic() > self.staffed_by:
            raise SettingError("No runner answers at REPROBOT_REDIS_URL. Start `reprobot worker`, or unset it.")
        return super().heartbeats()
