import json
import os
import subprocess
import sys

import pytest

from bot.engine.dispatcher import RETRY_DELAYS
from tests.support import faults
from tests.support.index import DOUBLES
from tests.support.processes import ROOT

# The command, with other pauses before a probe is tried again. Its own add up to 50 s.
WITH_DELAYS = """
from bot.cli import main
from bot.engine import dispatcher
dispatcher.RETRY_DELAYS = {}
main()
"""


@pytest.mark.slow
@pytest.mark.waits
def test_the_short_fault_run(tmp_path):
    report = faults.run(tmp_path, 10, seed=0, rounds=1, seconds_between_faults=2, lease_seconds=4)
    assert report["wrong, missing or doubled"] == {}
    assert report["faults that never struck"] == []
    assert report["requests that the index left hanging"] and report["cached files damaged"]


@pytest.mark.slow
def test_a_full_disk_is_retried_and_never_a_verdict(index, home, write):
    for minor in range(2):
        index.add("lib", f"1.{minor}", "double = abs", files={"ballast": os.urandom(3_000_000)})
    (home / "cache").mkdir(parents=True)
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "1000000", "--tmpfs", home / "cache"]
    arguments = ["run", write("bug.py", DOUBLES), "--package", "lib", "--versions", "1.0,1.1", "--json", "--no-sandbox"]

    def downloads(delays):
        index.asked.clear()
        command = [sys.executable, "-c", WITH_DELAYS.format(delays), *arguments]
        finding = json.loads(subprocess.run([*small_disk, *command], capture_output=True, text=True).stdout)
        assert finding["verdict"]["kind"] == "inconclusive"
        assert {row["outcome"] for row in finding["rows"]} == {"unavailable"}
        return index.asked.count("lib-1.1-py3-none-any.whl")

    assert downloads([delay / 100 for delay in RETRY_DELAYS]) > downloads([])


def test_a_signal_at_the_end_of_the_coordinators_wait_does_not_hang_it():
    program = """
import signal, time
from bot.engine.coordinator import Coordinator
from bot.engine.dispatcher import Dispatcher
from bot.engine.fleet.local import LocalFleet
from bot.engine.lookups.answers import Lookups
from bot.store.database import Database
from bot.store.runs import Runs
from runners.runner import Runner
from runners.settings import RunnerSettings
settings = RunnerSettings.from_environment()
dispatcher = Dispatcher(LocalFleet(Runner(settings), 1))
coordinator = Coordinator(Runs(Database(settings.home)), dispatcher, Lookups(settings), "test")
signal.signal(signal.SIGALRM, lambda *_: time.sleep(0.6))
signal.setitimer(signal.ITIMER_REAL, 0.1)
coordinator.step(0.5)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT, timeout=30).returncode == 0
