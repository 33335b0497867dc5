import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from bot.libraries.profile import Profile
from runners.activity import Activity
from runners.contract import Environment, Package, Probe
from runners.runner import Runner
from runners.settings import RunnerSettings
from tests.support import samples
from tests.support.chat import Chat
from tests.support.compiled import Project
from tests.support.github import GitHub
from tests.support.history import Repository
from tests.support.index import Index, day
from tests.support.processes import REPROBOT, Process, Redis, put_programs_on_path

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="run the slow tests too, and draw whole samples")


def pytest_configure(config):
    if config.getoption("--slow"):
        os.environ[samples.WHOLE] = "1"
    put_programs_on_path()
    gc.set_threshold(100_000)  # as the command does; at Python's own, it keeps walking all that the tests import


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
    items.sort(key=lambda item: not item.get_closest_marker("waits"))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """The tests wait for processes, servers and timeouts about as long as they compute."""
    return 2 * len(os.sched_getaffinity(0))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("REPROBOT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("REPROBOT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("REPROBOT_DEFAULT_INDEX", "http://127.0.0.1:9/simple")  # no test reaches PyPI by accident
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    return tmp_path / "home"


@pytest.fixture
def index(home, monkeypatch):
    served = Index()
    monkeypatch.setenv("REPROBOT_DEFAULT_INDEX", served.url)
    yield served
    served.close()


@pytest.fixture
def chat(home, monkeypatch):
    served = Chat()
    for name, value in served.variables.items():
        monkeypatch.setenv(name, value)
    yield served
    served.close()


@pytest.fixture
def undated_index():
    served = Index(dated=False)
    yield served
    served.close()


@pytest.fixture
def github():
    served = GitHub()
    yield served
    served.close()


@pytest.fixture
def redis(tmp_path):
    served = Redis(tmp_path)
    yield served
    served.kill()


@pytest.fixture
def worker(home, redis, tmp_path):
    env = {"REPROBOT_REDIS_URL": redis.url, "REPROBOT_HOME": str(tmp_path / "worker")}
    started = Process([*REPROBOT, "worker", "--device", "CPU"], env, tmp_path / "worker.log")
    yield started
    started.kill()


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def run_probe(index):
    """Runs a script with the real runner, on a wheel that `index.add` returned or on a bare Python."""

    def run_probe(script=None, wheel=None, *, on=0, settings=None, hardware=None, environment=None, **fields):
        name, version = wheel["filename"].removesuffix(".tar.gz").split("-")[:2] if wheel else (None, None)
        file = wheel and Package(name=name, version=version, url=wheel["url"], sha256=wheel["hashes"]["sha256"])
        wanted = {"package": name, "wheel": file, "as_of": f"{day(on)}T23:00:00Z", "indexes": (index.url,)}
        probe = Probe(
            id="p", run_id="r", script=script, environment=Environment(**wanted | (environment or {})), **fields
        )
        return Runner(settings or RunnerSettings.from_environment(), hardware=hardware).run(probe, Activity())

    return run_probe


@pytest.fixture
def project(repository, index):
    return Project(repository, index)


@pytest.fixture
def never_built(monkeypatch):
    """As for torch. It holds only in this process."""
    monkeypatch.setattr("bot.engine.tasks.load_profile", lambda _: Profile(needs_build_line=True))
