from types import SimpleNamespace

import pytest

from bot.engine.dispatcher import MAX_LOSSES, RETRY_DELAYS, RETURN_LEASES, Dispatcher
from bot.engine.turns import FairQueue, Turn
from runners.contract import Environment, Heartbeat, Package, Probe, Progress, Result

LEASE = 15


class Fleet:
    """Records what it is given; the test says which runners are alive."""

    def __init__(self):
        self.alive, self.sent, self.cancelled = [], [], []

    def heartbeats(self):
        return self.alive

    def submit(self, probe, runner):
        self.sent.append(runner)

    def release(self, run_id):
        pass

    def cancel(self, probe_id):
        self.cancelled.append(probe_id)


def runner(name, running=None, devices=("cpu",)):
    progress = running and Progress(probe_id=running, stage="running")
    return Heartbeat(name=name, host=name, devices=dict.fromkeys(devices, ""), progress=progress)


def probe(name="p", run_id="r"):
    wheel = Package(name="lib", version="1.0", url="http://index/lib.whl")
    return Probe(id=name, run_id=run_id, environment=Environment(wheel=wheel))


@pytest.fixture
def dispatcher():
    return Dispatcher(Fleet(), LEASE)


@pytest.fixture
def after(dispatcher, monkeypatch):
    """Lets seconds pass, then reviews the leases with these runners alive."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    for module in ("dispatcher", "turns"):
        monkeypatch.setattr(f"bot.engine.{module}.time", clock)

    def after(seconds, *alive):
        clock.now += seconds
        dispatcher.fleet.alive = list(alive)
        return dispatcher.review()

    return after


def test_heartbeats_renew_a_lease_and_silence_ends_it(dispatcher, after):
    after(0, runner("a"))
    dispatcher.send(probe())
    assert not dispatcher.idle("cpu")
    for _ in range(3):
        after(LEASE - 1, runner("a", running="p"), runner("b"))
    after(LEASE - 1, runner("b"))
    assert dispatcher.fleet.sent == ["a"]
    after(2, runner("b"))
    assert dispatcher.fleet.sent == ["a", "b"]


def test_a_probe_that_keeps_losing_its_runner_is_given_up(dispatcher, after):
    after(0, runner("first"))
    dispatcher.send(probe())
    assert not any(after(LEASE + 1, runner(str(number))) for number in range(MAX_LOSSES - 1))
    (result,) = after(LEASE + 1, runner("last"))
    assert (result.status, len(dispatcher.fleet.sent)) == ("unavailable", MAX_LOSSES)
    assert dispatcher.accept(result) and not dispatcher.leases


def test_a_transient_failure_is_retried_after_each_delay_and_then_stands(dispatcher, after):
    failure = Result(probe_id="p", status="unavailable", transient=True, runner="a")
    after(0, runner("a"))
    dispatcher.send(probe())
    for tries, delay in enumerate(RETRY_DELAYS, 1):
        assert not dispatcher.accept(failure)
        after(delay - 0.5, runner("a", running="p"))  # a heartbeat from before the result
        assert len(dispatcher.fleet.sent) == tries
        after(0.5, runner("a"))
        assert len(dispatcher.fleet.sent) == tries + 1
    assert dispatcher.accept(failure) and not dispatcher.leases


@pytest.mark.parametrize(("running", "sent"), [("p", []), (None, ["a"])])
def test_after_a_restart_a_probe_is_sent_again_only_if_no_runner_has_it(dispatcher, after, running, sent):
    dispatcher.adopt(probe())
    after(1, runner("a"))
    assert not dispatcher.fleet.sent
    after(LEASE, runner("a", running), runner("b"))
    assert dispatcher.fleet.sent == sent


def test_a_probe_goes_where_its_build_is_and_else_spares_the_accelerator(dispatcher, after):
    gpu = runner("gpu", devices=("cpu", "cuda"))
    after(0, gpu, runner("plain"))
    dispatcher.send(probe("first"))
    dispatcher.send(probe("second"))
    assert dispatcher.accept(Result(probe_id="second", status="exited"))
    after(0, runner("new"), gpu)
    dispatcher.send(probe("third"))
    assert dispatcher.fleet.sent == ["plain", "gpu", "gpu"]


def test_cancelling_a_run_leaves_the_probes_of_others(dispatcher, after):
    after(0, runner("a"), runner("b"))
    dispatcher.send(probe("ours"))
    dispatcher.send(probe("theirs", run_id="other"))
    dispatcher.cancel("r")
    assert (dispatcher.fleet.cancelled, list(dispatcher.leases)) == (["ours"], ["theirs"])


def test_a_long_queue_in_one_repository_does_not_starve_another():
    queue = FairQueue()
    for number in range(50):
        queue.join("busy/repository", f"long-{number}")
    queue.join("other/repository", "quick")
    assert [queue.next().run_id for _ in range(3)] == ["long-0", "quick", "long-1"]


def test_joining_again_keeps_a_runs_place_and_its_waiting_time(after):
    queue = FairQueue()
    queue.join("repository", "early")
    after(5)
    queue.join("repository", "late")
    queue.join("repository", "early")
    assert [queue.next() for _ in range(3)] == [Turn("early", 5), Turn("late", 0), None]


def test_a_device_is_absent_only_after_a_long_silence(dispatcher, after):
    def offered(device):
        offer = dispatcher.offer(device, 3)
        return offer and offer.offered

    after(1, runner("gpu", devices=("cpu", "cuda")), runner("plain"))
    assert offered("cuda") is None
    after(4, runner("gpu", devices=("cpu", "cuda")), runner("plain"))
    assert (offered("cuda"), offered("tpu")) == (True, None)
    after(LEASE, runner("plain"))
    assert (offered("cuda"), offered("tpu")) == (None, False)
    after(RETURN_LEASES * LEASE, runner("plain"))
    assert offered("cuda") is False


def test_a_probe_for_two_cards_waits_for_a_runner_that_has_them_and_others_spare_it(dispatcher, after):
    small, large = (
        runner(name, devices=("cuda",)).model_copy(update={"gpus": gpus}) for name, gpus in (("small", 1), ("large", 2))
    )
    after(1, small, large)
    assert dispatcher.offer("cuda", 0).gpus == 2
    assert [each.name for each in dispatcher.idle("cuda", 2)] == ["large"]
    dispatcher.send(probe().model_copy(update={"device": "cuda"}))
    assert dispatcher.leases["p"].runner == "small"
