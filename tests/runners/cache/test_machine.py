from concurrent.futures import ThreadPoolExecutor

from runners.contract import Source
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
