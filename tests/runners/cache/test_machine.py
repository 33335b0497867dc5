from concurrent.futures import ThreadPoolExecutor

import pytest

from runners.activity import Activity
from runners.cache.machine import Cores
from runners.contract import Source
from runners.errors import Cancelled
from tests.support.loopback import eventually

BUILD = "while [ ! -e finish ]; do echo >> ticks; sleep 0.02; done"


def test_a_source_build_stands_still_for_a_timed_probe_and_then_goes_on(run_probe, repository, home):
    source = Source(repo=str(repository.path), commit=repository.commits(".")[0], build=BUILD)
    with ThreadPoolExecutor(2) as threads:
        # The second waits for the first one's build, and must not hold the machine meanwhile.
        builds = [threads.submit(run_probe, "pass", environment={"source": source}) for _ in range(2)]
        ticks = eventually(lambda: next(home.glob("cache/entries/commit-*/tree/ticks"), None))
        script = "import os, time\nsize = lambda: os.path.getsize('/data/tree/ticks')\nwas = size()\ntime.sleep(0.5)\nprint(size() - was)"
        try:
            timed = run_probe(script, timed=True, data={"tree": {"folder": str(ticks.parent)}})
        finally:
            ticks.with_name("finish").touch()
    assert timed.stdout == "0\n"
    assert [build.result().exit_code for build in builds] == [0, 0]


def test_a_script_waits_for_a_free_core_and_can_be_cancelled_meanwhile():
    cores, patient, cancelled = Cores(1), Activity(), Activity()

    def run(activity):
        with cores.one(activity):
            return "ran"

    with ThreadPoolExecutor(2) as threads, cores.one(Activity()):
        waiting = [threads.submit(run, each) for each in (patient, cancelled)]
        eventually(lambda: patient.progress.stage == "waiting for a free core")
        cancelled.cancelled.set()
        with pytest.raises(Cancelled):
            waiting[1].result()
        assert not waiting[0].done()
    assert waiting[0].result() == "ran" and patient.queued_seconds > 0
