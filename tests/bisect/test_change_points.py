import math

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.bisect.change_points import find_change_points
from bot.bisect.policy import Policy
from bot.bisect.samples import Samples
from tests.support.samples import sample


def search(count, culprit, broken, width):
    samples, seen_broken = {0: [0.0], count - 1: [1.0]}, set()
    while (estimate := find_change_points(Samples(samples, seen_broken), Policy(width=width, max_broken=999))).requests:
        for ask in estimate.requests:
            if ask.position in broken:
                seen_broken.add(ask.position)
            else:
                samples[ask.position] = [float(ask.position >= culprit)] * ask.runs
    return estimate.change_points, len(samples)


@given(st.integers(2, 2000), st.floats(0, 0.999))
def test_a_deterministic_history_takes_the_fewest_builds(count, share):
    culprit = 1 + int(share * (count - 1))
    (step,), builds = search(count, culprit, set(), 1)
    assert (step.before, step.after) == (culprit - 1, culprit)
    assert builds <= math.ceil(math.log2(count)) + 2


@given(st.integers(1, 59), st.sets(st.integers(1, 58)), st.integers(1, 8))
def test_broken_builds_give_the_tightest_range_that_holds_the_culprit(culprit, broken, width):
    (step,), _ = search(60, culprit, broken, width)
    assert step.before < culprit <= step.after
    assert set(range(step.before + 1, step.after)) <= broken


@settings(max_examples=sample(200))
@given(
    st.dictionaries(st.integers(0, 30), st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=5), min_size=1),
    st.integers(1, 5),
)
def test_any_samples_give_sound_asks_and_steps(samples, width):
    estimate = find_change_points(Samples(samples, metric=True), Policy(width=width))
    assert all(min(samples) <= ask.position <= max(samples) for ask in estimate.requests)
    assert all(ask.runs > len(samples.get(ask.position, ())) for ask in estimate.requests)
    assert all(step.before < step.after and 0 <= step.confidence <= 1 for step in estimate.change_points)


def test_a_second_step_shows_in_many_builds_that_ran_once():
    timings = [[1.6, 2.5], [1.7, 1.8], [134, 172], [177], [147], [170], [154], [174], [155], [161]]
    timings += [[78], [84], [85], [102], [104], [90, 112]]
    samples = {position: [math.log(value) for value in values] for position, values in enumerate(timings)}
    steps = find_change_points(Samples(samples, metric=True), Policy(tolerance=0.47)).change_points
    assert [(step.after, step.rising) for step in steps] == [(2, True), (10, False)]


def asked(policy, **facts):
    estimate = find_change_points(Samples({0: [0.0], 16: [1.0]}, **facts), policy)
    return [request.position for request in estimate.requests]


def test_a_spare_runner_tries_the_cached_build_that_splits_best():
    assert asked(Policy(spare=True, quick=True), cached={1, 12, 20}) == [8, 12]
    assert asked(Policy(spare=True, quick=True), cached={1, 12}, pending={8, 12}) == [8, 12]


def test_a_spare_runner_repeats_a_candidate_that_is_likely_to_be_on_the_boundary():
    for end, spare, runs in ((2, True, 2), (3, True, 2), (4, True, 1), (2, False, 1)):
        estimate = find_change_points(Samples({0: [0.0], end: [1.0]}), Policy(spare=spare, quick=True))
        assert max((request.position, request.runs) for request in estimate.requests) == (end // 2, runs)


def test_a_spare_runner_installs_nothing_and_starts_no_slow_run():
    assert asked(Policy(spare=True, quick=True)) == [8]
    assert asked(Policy(spare=True), cached={12}) == [8]
    assert asked(Policy(quick=True), cached={12}) == [8]
