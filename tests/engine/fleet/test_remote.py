"""The remote fleet, against a real Redis."""

from queue import SimpleQueue

import pytest

from bot.engine.fleet.remote import RemoteFleet
from runners import channel
from runners.cache.blobs import Blobs
from runners.contract import Environment, Heartbeat, Probe, Result
from tests.support.loopback import eventually


@pytest.fixture
def results():
    return SimpleQueue()


@pytest.fixture
def fleet(redis, results, tmp_path):
    started = RemoteFleet(redis.url, Blobs(tmp_path / "blobs"))
    started.start(results.put)
    yield started
    started.close()


def probe(name, script):
    return Probe(id=name, run_id="r", environment=Environment(), script=script)


def test_a_cancelled_probe_gives_no_result_and_the_next_comes_back_with_its_log(fleet, worker, results):
    (runner,) = eventually(fleet.heartbeats)
    fleet.submit(probe("endless", "import time\ntime.sleep(500)"), runner.name)
    eventually(lambda: any(heartbeat.progress for heartbeat in fleet.heartbeats()))
    fleet.cancel("endless")
    fleet.submit(probe("quick", "print('hello')"), runner.name)
    result = results.get(timeout=120)
    assert (result.probe_id, result.stdout) == ("quick", "hello\n")
    assert b"hello" in fleet.blobs.get(result.log)


def test_the_fleet_and_its_worker_outlive_redis(fleet, worker, redis, results):
    (runner,) = eventually(fleet.heartbeats)
    redis.kill()
    eventually(lambda: not fleet.reachable)
    fleet.submit(probe("lost", "pass"), runner.name)
    redis.start()
    eventually(lambda: fleet.reachable)
    fleet.submit(probe("later", "pass"), runner.name)
    assert results.get(timeout=120).probe_id == "later"


def test_a_runner_is_alive_only_while_its_beat_moves_and_a_malformed_one_hides_none(fleet, redis, monkeypatch):
    monkeypatch.setattr("bot.engine.fleet.remote.SILENT_SECONDS", 1)
    beats = iter(range(10**6))

    def beat(name):
        redis.client.hset(channel.HEARTBEATS, "a stranger", '{"name": "a stranger", "devices": {"npu": ""}}')
        heartbeat = Heartbeat(name=name, host="host", devices={"cpu": ""}, beat=next(beats))
        redis.client.hset(channel.HEARTBEATS, name, heartbeat.model_dump_json())
        return [heartbeat.name for heartbeat in fleet.heartbeats()]

    beat("left over")
    assert eventually(lambda: beat("alive")) == ["alive"]
    eventually(lambda: not fleet.heartbeats())


def test_a_malformed_result_and_one_whose_log_was_wiped_are_dropped(fleet, redis, results):
    wiped, whole = Result(probe_id="wiped", status="exited", log="0" * 64), Result(probe_id="whole", status="exited")
    redis.client.rpush(channel.RESULTS, "{", wiped.model_dump_json(), whole.model_dump_json())
    assert results.get(timeout=120) == whole
