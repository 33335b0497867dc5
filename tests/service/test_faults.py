import json
import os
import subprocess
import sys

from rq import Queue
from rq.serializers import JSONSerializer

from benchmarks import faults
from bot.engine.dispatcher import FairQueue
from tests.support.index import DOUBLES
from tests.support.loopback import eventually
from tests.support.processes import REPROBOT, ROOT, Process, Redis


def test_the_short_fault_run(tmp_path):
    report = faults.run(tmp_path, 10, seed=0, rounds=1, seconds_between_faults=2, lease_seconds=4)
    assert report["wrong, missing or doubled"] == {}
    assert set(faults.FAULTS) <= set(report["faults"])


def test_a_full_disk_is_retried_and_never_a_verdict(index, home, write):
    for minor in range(2):
        index.add("lib", f"1.{minor}", "double = abs", files={"ballast": os.urandom(3_000_000)})
    (home / "cache").mkdir(parents=True)
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "1000000", "--tmpfs", home / "cache"]
    arguments = ["run", write("bug.py", DOUBLES), "--package", "lib", "--versions", "1.0,1.1", "--json", "--no-sandbox"]
    done = subprocess.run([*small_disk, *REPROBOT, *arguments], capture_output=True, text=True)
    finding = json.loads(done.stdout)
    assert finding["verdict"]["kind"] == "inconclusive"
    assert {row["outcome"] for row in finding["rows"]} == {"unavailable"}


def test_a_signal_at_the_end_of_the_coordinators_wait_does_not_hang_it(tmp_path):
    program = """
import pathlib, signal, sys, time
from benchmarks.service import InstantFleet, OneCatalog, Coordinator, Database, Dispatcher, Runs
coordinator = Coordinator(Runs(Database(pathlib.Path(sys.argv[1]))), Dispatcher(InstantFleet()), OneCatalog(), "test")
signal.signal(signal.SIGALRM, lambda *_: time.sleep(0.6))
signal.setitimer(signal.ITIMER_REAL, 0.1)
coordinator.step(0.5)
"""
    assert subprocess.run([sys.executable, "-c", program, tmp_path], cwd=ROOT, timeout=30).returncode == 0


def test_a_long_queue_in_one_repository_does_not_starve_another():
    turns = FairQueue()
    for number in range(50):
        turns.join("busy/repository", f"long-{number}")
    turns.join("other/repository", "quick")
    assert [turns.next()[0] for _ in range(3)] == ["long-0", "quick", "long-1"]


def test_a_job_in_redis_cannot_make_a_worker_call_another_function(tmp_path):
    redis = Redis(tmp_path)
    worker = Process(
        [*REPROBOT, "worker", "--device", "CPU"], {"REPROBOT_REDIS_URL": redis.url}, tmp_path / "worker.log"
    )
    try:
        heartbeat = json.loads(eventually(lambda: redis.client.hvals("reprobot:heartbeats"))[0])
        assert list(heartbeat["devices"]) == ["cpu"]
        queue = Queue(f"cpu.{heartbeat['name']}", connection=redis.client, serializer=JSONSerializer)
        job = queue.enqueue("os.mkdir", str(tmp_path / "canary"))
        eventually(lambda: job.get_status() in ("failed", "finished"))
        assert not (tmp_path / "canary").exists()
        assert worker.stop() == 0
    finally:
        worker.kill()
        redis.kill()
