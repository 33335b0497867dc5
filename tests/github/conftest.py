import pytest

from bot.config import Config
from bot.engine.coordinator import Coordinator
from bot.engine.dispatcher import Dispatcher
from bot.engine.fleet.local import LocalFleet
from bot.engine.lookups.answers import Lookups
from bot.github.context import GitHubContext
from bot.github.inbox import Inbox
from bot.github.publisher import Publisher
from bot.github.watch import Watcher
from bot.store.database import Database
from bot.store.runs import SERVICE
from bot.web.app import create_app
from runners.runner import Runner
from runners.settings import RunnerSettings
from tests.support.index import DOUBLES
from tests.support.loopback import eventually
from tests.support.processes import app_settings


class Bot:
    """The service's parts in one thread, so that a test decides when each one acts."""

    def __init__(self, github):
        config, settings = Config.from_environment(), RunnerSettings.from_environment()
        self.context = GitHubContext(config, Database(config.home))
        self.web = create_app(config).test_client()
        self.inbox, self.publisher = Inbox(self.context), Publisher(self.context)
        self.watcher = Watcher(self.context, Lookups(settings))
        dispatcher = Dispatcher(LocalFleet(Runner(settings), 2))
        self.coordinator = Coordinator(self.context.runs, dispatcher, Lookups(settings), SERVICE, gather_seconds=0)
        github.send = lambda headers, body: self.web.post("/webhook", data=body, headers=headers).status_code

    def answer(self):
        """Handles deliveries and publishes, without running anything."""
        self.inbox.work()
        self.publisher.work()

    def settle(self):
        def quiet():
            self.inbox.work()
            self.coordinator.step(0.02)
            running = self.context.runs.open_ids(SERVICE)
            self.watcher.conclude_runs()
            self.publisher.work()
            return not (running or self.inbox.deliveries.waiting() or self.context.posts.waiting())

        eventually(quiet)


@pytest.fixture
def start_bot(github, index, tmp_path, monkeypatch):
    started = []

    def start_bot(**settings):
        for name, value in {**app_settings(github, tmp_path), "REPROBOT_PUBLIC_URL": "http://bot", **settings}.items():
            monkeypatch.setenv(name, value)
        started.append(Bot(github))
        return started[-1]

    yield start_bot
    for bot in started:
        bot.coordinator.close()


@pytest.fixture
def bot(start_bot):
    return start_bot()


@pytest.fixture
def issue(github, index):
    index.add_releases("lib", ".x")
    return github.open_issue(f"It triples.\n```python\n{DOUBLES}```")
