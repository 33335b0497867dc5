import json

import pytest
from rq import Callback, Queue
from rq.serializers import JSONSerializer
from rq.webhook import Webhook

from runners import channel
from runners.contract import Environment, Probe, Result
from tests.support.loopback import eventually

# A callback is given the connection to Redis, so calling this one would put that into the log.
CALLBACKS = {"on_success": Callback("builtins.print"), "on_failure": Callback("builtins.print")}


def probe(script):
    return Probe(id="p", run_id="r", environment=Environment(), script=script).model_dump_json()


def heartbeat(redis):
    return json.loads(eventually(lambda: redis.client.hvals(channel.HEARTBEATS))[0])


@pytest.fixture
def queue(redis, worker):
    name = channel.queue_name("cpu", heartbeat(redis)["name"])
    return Queue(name, connection=redis.client, serializer=JSONSerializer)


def test_a_job_in_redis_cannot_make_a_worker_call_anything_else(queue, worker, github, tmp_path):
    extras = {**CALLBACKS, "webhooks": [Webhook(github.address, status) for status in ("finished", "failed")]}
    failing = queue.enqueue("os.mkdir", str(tmp_path / "canary"), **extras)
    passing = queue.enqueue("os.mkdir", probe("pass"), **extras)
    eventually(lambda: (failing.get_status(), passing.get_status()) == ("failed", "finished"))
    assert worker.stop() == 0
    assert not (tmp_path / "canary").exists()
    assert "<redis." not in worker.log.read_text()
    assert not github.requests


def test_a_worker_that_is_told_to_stop_finishes_its_probe_and_signs_off(queue, worker, redis):
    assert list(heartbeat(redis)["devices"]) == ["cpu"]
    queue.enqueue(channel.JOB_FUNCTION, probe("import time\ntime.sleep(3)\nprint('done')"))
    eventually(lambda: heartbeat(redis)["progress"])
    assert worker.stop() == 0
    assert Result.model_validate_json(redis.client.lpop(channel.RESULTS)).stdout == "done\n"
    assert not redis.client.hvals(channel.HEARTBEATS)
