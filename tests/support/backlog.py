"""A sweep through the real coordinator and store, on runners and releases that are made up."""

import random
from functools import partial

from bot.api import Session
from bot.builds.model import Catalog
from bot.campaigns.sweep.admission import Admission
from bot.campaigns.sweep.backlog import Backlog
from bot.campaigns.sweep.sources import Item
from bot.engine.coordinator import Coordinator
from bot.engine.dispatcher import Dispatcher
from bot.engine.renewal import Renewal
from bot.engine.tasks import make_task
from bot.reading.reader import assemble, read_markdown
from bot.store.database import Database
from bot.store.runs import Runs
from runners.contract import Heartbeat, Result
from tests.support.simulation import PASS, raises, release


class SimulatedFleet:
    """Two runners on one machine, whose cache holds `room` builds. A script names the first release that fails."""

    def __init__(self, releases, room):
        self.catalog = Catalog(releases=tuple(release(f"1.{minor}") for minor in range(releases)))
        self.room, self.cache, self.installs, self.probes = room, {}, 0, 0

    def answer(self, lookup, scope, activity=None):
        return self.catalog

    def start(self, deliver):
        self.deliver = deliver

    def release(self, run_id):
        pass

    def heartbeats(self):
        return [Heartbeat(name=name, host="machine", devices={"cpu": ""}) for name in "ab"]

    def submit(self, probe, runner):
        wheel = probe.environment.wheel
        self.probes += 1
        self.installs += not self.cache.pop(wheel.url, False)
        self.cache[wheel.url] = True
        evicted = list(self.cache)[: -self.room]
        self.cache = {url: True for url in self.cache if url not in evicted}
        fails = int(wheel.version.split(".")[1]) >= int(probe.script.split()[-1])
        ran = {"status": "exited", "exit_code": 0, "python": "3.11.0", "packages": (wheel,), "evicted": evicted}
        self.deliver(Result(probe_id=probe.id, **{**ran, **(raises() if fails else PASS)}))

    def close(self):
        pass


def simulated_issue(number, releases):
    """With the first release that fails."""
    first_bad = random.Random(number).randrange(1, releases)
    return f"It fails.\n```python\nimport lib\nassert lib.minor < {first_bad}\n```", f"1.{first_bad}"


def simulated_items(count, releases):
    def read(number):
        draft = read_markdown(simulated_issue(number, releases)[0])
        return make_task(assemble(draft, overrides={"package": "lib", "versions": ">=1"}))

    return [Item(number, "", partial(read, number)) for number in range(count)]


def sweep(home, items, fleet):
    """Each entry, as it comes."""
    home.mkdir(exist_ok=True)
    runs = Runs(Database(home))
    session = Session(runs, Coordinator(runs, Dispatcher(fleet), fleet, "sweep", gather_seconds=0))
    backlog = Backlog(items, Admission(session, Renewal(fleet, ""), "backlog", ""))
    try:
        yield from filter(None, backlog.entries(0.01))
    finally:
        backlog.close()
        session.close()
