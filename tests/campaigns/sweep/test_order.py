from bot.campaigns.sweep import backlog
from bot.campaigns.sweep.sources import Item
from bot.engine.turns import FairQueue
from tests.support.backlog import SimulatedFleet, simulated_issue, simulated_items, sweep

RELEASES = 20


def right(entries):
    return [entry.answer == f"Regression in lib {simulated_issue(entry.source, RELEASES)[1]}" for entry in entries]


def test_a_small_cache_costs_few_installs_beyond_one_for_each_release(home):
    fleet = SimulatedFleet(RELEASES, room=3)
    assert right(sweep(home, simulated_items(40, RELEASES), fleet)) == [True] * 40
    assert fleet.installs <= 60


def test_with_room_each_release_is_installed_once_and_verdicts_come_from_the_start(home):
    fleet = SimulatedFleet(RELEASES, room=RELEASES)
    probes_before = [fleet.probes for _ in sweep(home, simulated_items(20, RELEASES), fleet)]
    assert fleet.installs == len(fleet.cache) and probes_before[0] < fleet.probes / 4


def test_only_a_batch_is_open_at_a_time(home, monkeypatch):
    monkeypatch.setattr(backlog, "BATCH", 4)
    monkeypatch.setattr(backlog, "FEW", 1)
    read = []

    def counted(item):
        return Item(item.source, "", lambda: read.append(item) or item.read())

    entries = sweep(home, list(map(counted, simulated_items(12, RELEASES))), SimulatedFleet(RELEASES, RELEASES))
    ahead = [len(read) - ended for ended, _ in enumerate(entries, 1)]
    assert len(ahead) == 12 and max(ahead) <= 5


def test_an_interrupted_sweep_keeps_its_results(home):
    whole, fleet = SimulatedFleet(RELEASES, 3), SimulatedFleet(RELEASES, 3)
    list(sweep(home.with_name("other"), simulated_items(8, RELEASES), whole))
    interrupted = sweep(home, simulated_items(8, RELEASES), fleet)
    first = next(interrupted)
    interrupted.close()
    before, entries = fleet.probes, list(sweep(home, simulated_items(8, RELEASES), fleet))
    assert all(right(entries)) and first.run_id in [entry.run_id for entry in entries if entry.unchanged]
    assert fleet.probes - before < whole.probes - before / 2


def test_each_sweep_lists_releases_once_and_an_unchanged_report_keeps_its_run(home):
    fleet, asked = SimulatedFleet(RELEASES, RELEASES), []
    fleet.answer = lambda lookup, *_: asked.append(lookup.key) or fleet.catalog
    first, second = (list(sweep(home, simulated_items(4, RELEASES), fleet)) for _ in range(2))
    assert {entry.run_id for entry in first} == {entry.run_id for entry in second if entry.unchanged}
    assert [asked.count(key) for key in set(asked)] == [2]


def test_a_listing_that_hangs_ends_at_the_engines_deadline(home, monkeypatch):
    monkeypatch.setattr("bot.engine.errands.LISTING_SECONDS", 0.1)
    fleet = SimulatedFleet(RELEASES, RELEASES)
    fleet.answer = lambda lookup, scope, activity: activity.cancelled.wait() and activity.check()
    (entry,) = sweep(home, simulated_items(1, RELEASES), fleet)
    assert entry.group == "inconclusive" and "no answer in" in entry.detail


def test_an_error_of_ours_in_one_report_leaves_the_others(home):
    items = [Item("odd.md", "", lambda: 1 / 0), *simulated_items(1, RELEASES)]
    groups = {entry.source: entry.group for entry in sweep(home, items, SimulatedFleet(RELEASES, 3))}
    assert groups == {"odd.md": "inconclusive", 0: "regression"}


def test_a_sweep_starves_no_command_in_its_repository():
    queue = FairQueue()
    for number in range(50):
        queue.join("repository", f"swept-{number}", created=number, builds=["1.0"])
    queue.join("repository", "command")
    assert [queue.next().run_id for _ in range(3)] == ["swept-0", "command", "swept-1"]
