"""Look-ups that hang or fail, through the coordinator."""

import signal
import subprocess
import threading

import psutil
import pytest

from bot.builds.releases.listing import Listing
from bot.engine.coordinator import Coordinator
from bot.engine.dispatcher import Dispatcher
from bot.engine.errands import THREADS_PER_SCOPE
from bot.engine.fleet.local import LocalFleet
from bot.engine.lookups.answers import Lookups
from bot.engine.plan import Plan, plan
from bot.engine.tasks import make_task
from bot.model.lookups import Builds, HubModel, Traced, head_of
from bot.present.sentences import say
from bot.reading.reader import Draft, assemble
from bot.store.database import Database
from bot.store.runs import SERVICE, Runs
from runners.activity import Activity
from runners.errors import Cancelled
from runners.runner import Runner
from runners.settings import RunnerSettings
from tests.support.index import DOUBLES
from tests.support.loopback import eventually
from tests.support.processes import REPROBOT, reprobot


@pytest.fixture
def coordinator(index):
    index.add_releases("lib", ".x")
    index.hanging.add("hangs")
    settings = RunnerSettings.from_environment()
    dispatcher = Dispatcher(LocalFleet(Runner(settings), 2))
    started = Coordinator(Runs(Database(settings.home)), dispatcher, Lookups(settings), SERVICE, gather_seconds=0)
    yield started
    started.close()


def start(coordinator, package, scope="a/b", fields=None, **options):
    recipe = assemble(Draft({"script": DOUBLES, "package": package, **(fields or {})}))
    return coordinator.runs.create(make_task(recipe, **options), SERVICE, scope=scope)


def finish(coordinator, run_id):
    eventually(lambda: coordinator.step(0.02) or coordinator.runs.get(run_id).state != "open")
    return coordinator.runs.finding(run_id)


def test_a_hanging_index_holds_up_only_its_own_repository_and_only_until_it_is_cancelled(coordinator, index):
    hung = [start(coordinator, "hangs") for _ in range(3 * THREADS_PER_SCOPE)]
    assert finish(coordinator, start(coordinator, "lib", "other/repository")).verdict.kind == "regression"
    assert len(index.hung) >= THREADS_PER_SCOPE and len(coordinator.runs.open_ids(SERVICE)) == len(hung)
    for run_id in hung:
        coordinator.runs.close(run_id, "cancelled")
    assert finish(coordinator, start(coordinator, "lib")).verdict.kind == "regression"


def test_a_look_up_has_a_deadline(coordinator, monkeypatch):
    monkeypatch.setattr("bot.engine.errands.LISTING_SECONDS", 1)
    verdict = finish(coordinator, start(coordinator, "hangs")).verdict
    assert verdict.kind == "inconclusive" and "no answer in 1 s" in say(verdict.reason)


def test_cancelling_ends_a_listing_that_hangs(coordinator, index):
    activity = Activity()
    threading.Thread(target=lambda: eventually(lambda: index.hung) and activity.cancelled.set(), daemon=True).start()
    with pytest.raises(Cancelled):
        coordinator.lookups.answer(Builds(listing=Listing(package="hangs", index=index.url)), "a/b", activity)


def test_a_repository_that_fails_is_asked_three_times_and_the_cause_is_the_answer(coordinator, index):
    asked = []
    index.respond = lambda method, path, *_: asked.append(path) or (503, {}, b"")
    history = coordinator.lookups.answer(head_of(f"{index.address}/repository"), "a/b")
    assert "cannot be fetched" in history.problem and len(asked) == 3


def test_cancelling_ends_a_fetch_that_hangs(coordinator, index):
    index.hanging.add("info/refs?service=git-upload-pack")
    ends = {"repo": f"{index.address}/repository", "good": "old", "bad": "new"}
    run_id = start(coordinator, "lib", fields=ends, mode="bisect")
    eventually(lambda: coordinator.step(0.02) or index.hung)
    (fetch,) = [child for child in psutil.Process().children() if child.name() == "git"]
    coordinator.runs.close(run_id, "cancelled")
    eventually(lambda: coordinator.step(0.02) or not fetch.is_running())


@pytest.fixture
def late_failure(coordinator, monkeypatch):
    answer = coordinator.lookups.answer
    failing = lambda lookup, *rest: answer(lookup, *rest) if isinstance(lookup, Builds) else 1 / 0  # noqa: E731
    monkeypatch.setattr(coordinator.lookups, "answer", failing)


def test_a_history_that_fails_leaves_the_verdict(coordinator, late_failure):
    finding = finish(coordinator, start(coordinator, "lib", fields={"repo": "/nowhere"}, auto_bisect=True))
    assert (finding.verdict.first_bad, [remark.code for remark in finding.remarks]) == ("1.1", ["no_history"])


def test_a_comparison_of_layers_that_fails_leaves_the_verdict(coordinator, late_failure, monkeypatch):
    def then_layers(evidence, run_id):
        planned = plan(evidence, run_id)
        unfinished = planned.finding.model_copy(update={"done": False})
        return Plan(unfinished, [], [Traced(reference="a", suspect="b")], evidence) if planned.finding.done else planned

    monkeypatch.setattr("bot.engine.coordinator.plan_with_drafts", then_layers)
    finding = finish(coordinator, start(coordinator, "lib"))
    assert (finding.verdict.first_bad, finding.verdict.limits[-1].code, len(finding.rows)) == ("1.1", "cut_short", 2)


def test_a_model_that_cannot_be_looked_up_is_answered_with_the_problem(coordinator, late_failure):
    run_id, lookup = start(coordinator, "hangs"), HubModel(name="acme/tiny", revision="main")
    coordinator._look_up(coordinator.runs.get(run_id), lookup)
    answer = eventually(lambda: coordinator.step(0.02) or coordinator.runs.answers(run_id).get(lookup.key))
    assert (answer.name, "an error in reprobot" in answer.problem) == ("acme/tiny", True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, None])
def test_a_command_that_waits_for_an_index_can_be_ended_and_is_then_cancelled(index, write, home, number):
    index.hanging.add("hangs")
    argv = [*REPROBOT, "run", write("bug.py", DOUBLES), "--package", "hangs"]
    process = subprocess.Popen(argv, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    try:
        eventually(lambda: index.hung)
        runs = Runs(Database(home))
        runs.cancel_abandoned()
        (run,) = runs.recent(1)
        assert run.state == "open"
        process.send_signal(number) if number else runs.close(run.id, "cancelled")
        assert process.wait(25) == (-9 if number == signal.SIGKILL else 130)  # before the request's own time-out
    finally:
        process.kill()
    assert reprobot("show", run.id).stdout.startswith("Cancelled.")
