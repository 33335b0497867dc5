import psutil
import pytest

from runners.activity import Activity
from runners.contract import Environment, Fork, Package, Probe, WarmUp
from runners.runner import Runner
from runners.settings import RunnerSettings
from tests.support.index import day
from tests.support.loopback import eventually

LIBRARY = "import os\nIMPORT = DRAW = os.urandom(4).hex()\ndef seed():\n    global DRAW\n    DRAW = os.urandom(4).hex()"
FORK = Fork(preload=("import lib",), reseeds={"lib": "lib.seed()"})
WHO = "import lib\nprint(lib.IMPORT)"


class Forking:
    def __init__(self, index, **settings):
        wheel = index.add("lib", "1.0", LIBRARY)
        file = Package(name="lib", version="1.0", url=wheel["url"], sha256=wheel["hashes"]["sha256"], size=1000)
        self.environment = Environment(package="lib", wheel=file, as_of=f"{day(0)}T23:00:00Z", indexes=(index.url,))
        self.runner = Runner(RunnerSettings.from_environment(**settings))

    def __call__(self, script, **fields):
        fields = {"id": "p", "run_id": "r", "fork": FORK, **fields}
        return self.runner.run(Probe(script=script, environment=self.environment, **fields), Activity())


@pytest.fixture
def forking(index):
    made = []
    yield lambda **settings: made.append(Forking(index, **settings)) or made[-1]
    for each in made:
        each.runner.warm_processes.release()


def sandboxes():
    """Those of this test, which has a home of its own."""
    started = [each for each in psutil.Process().children() if each.name() == "bwrap"]
    return [each for each in started if str(RunnerSettings.from_environment().home) in " ".join(each.cmdline())]


def test_forks_share_their_imports_and_nothing_else(forking):
    script = (
        "import lib, os\nplaces = ['left', '/tmp/left', '/dev/shm/left']\n"
        "print(lib.IMPORT, lib.DRAW, os.environ['REPRO_SEED'], any(map(os.path.exists, places)), hasattr(lib, 'left'))\n"
        "lib.left = [open(place, 'w') for place in places]"
    )
    run = forking()
    results = [run(script, seed=seed) for seed in (5, 6)]
    first, second = (each.stdout.split() for each in results)
    assert all(each.forked for each in results)
    assert first[0] == second[0] and first[1] != second[1]
    assert (first[2:], second[2:]) == (["5", "False", "False"], ["6", "False", "False"])


def test_each_fork_has_its_own_ending(forking):
    run = forking()
    parent = run(WHO).stdout
    raised, crashed = run("1 / 0"), run("import ctypes\nctypes.string_at(0)")
    assert (raised.exit_code, raised.raised.type, crashed.signal) == (1, "ZeroDivisionError", "SIGSEGV")
    assert 'script.py", line 2' in crashed.stderr
    after = run(WHO)
    assert (after.stdout, after.stderr, after.exit_code) == (parent, "", 0)


def test_another_run_gets_another_process(forking):
    run = forking()
    assert run(WHO).stdout != run(WHO, run_id="other").stdout


def test_a_fork_that_leaves_a_process_behind_is_the_last(forking):
    run = forking()
    first = run(f"{WHO}\nimport subprocess\nsubprocess.Popen(['sleep', '60'], start_new_session=True)")
    assert not sandboxes()
    assert run(WHO).stdout != first.stdout


def test_a_fork_is_held_to_its_time(forking):
    assert forking()("import time\ntime.sleep(60)", timeout=1).status == "timeout"
    assert not sandboxes()


def test_the_parents_memory_counts_against_the_limit(forking):
    heavy = Fork(preload=("import lib; lib.TABLES = b'x' * 90_000_000",))
    script = "import time\nown = b'x' * 90_000_000\ntime.sleep(0.5)"
    run = forking(memory_gb=0.15)
    assert (run(script, fork=None).status, run(script, fork=heavy).status) == ("exited", "limit")


@pytest.mark.parametrize(
    "preload",
    ["import absent", "import threading, time; threading.Thread(target=time.sleep, args=(9,), daemon=True).start()"],
)
def test_imports_that_cannot_be_forked_give_a_fresh_process(forking, preload):
    result = forking()("print('ran')", fork=Fork(preload=(preload,)))
    assert (result.stdout, result.stderr, result.forked) == ("ran\n", "", False)


def test_it_ends_with_its_run(forking):
    run = forking()
    run(WHO)
    inside = [each for sandbox in sandboxes() for each in sandbox.children(recursive=True)]
    run.runner.warm_processes.release("other")
    assert inside and all(each.status() == psutil.STATUS_STOPPED for each in inside)
    run.runner.warm_processes.release("r")
    eventually(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in inside))


def test_each_fork_gets_the_warm_cache_anew(forking):
    warm_ups = (WarmUp(package="lib", script="open('/tmp/header', 'w').write('built')"),)
    run, script = forking(), "print(open('/tmp/header').read())\nopen('/tmp/header', 'w').write('spoilt')"
    assert [(each.stdout, each.forked) for each in (run(script, warm_ups=warm_ups) for _ in range(2))] == [
        ("built\n", True)
    ] * 2
