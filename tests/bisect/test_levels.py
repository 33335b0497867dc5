"""Small seeded forms of the benchmark's rows, and the edges of the search along a metric."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.bisect.change_points import find_change_points
from bot.bisect.policy import Policy, metric_tolerance
from bot.bisect.samples import Samples
from tests.support.histories import NO_CLEAN_STEP, Scenario, trial
from tests.support.samples import sample

VARIES, STEP_AND_VARIES, DRIFT, STEP_ON_DRIFT, RAMP, NOISIER, FIXED_SEED = NO_CLEAN_STEP


def trials(scenario, count=8):
    return [trial(scenario, seed) for seed in range(count)]


def estimate_of(levels, noise=0.0, runs=30, **facts):
    chance = random.Random(0)
    values = {at: [level + chance.gauss(0, noise) for _ in range(runs)] for at, level in enumerate(levels)}
    return find_change_points(Samples(values, metric=True, **facts), Policy(tolerance=metric_tolerance(values)))


def steps(estimate):
    return sorted((point.before, point.after, point.rising) for point in estimate.change_points)


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario("plain", 2),
        Scenario("heavy tails", 2, heavy_tails=True),
        Scenario("broken builds", 2, broken=0.1),
        Scenario("two steps", 4, steps=2),
        Scenario("cheap builds", 2, build_cost=1),
        Scenario("a fixed seed, and a step that dwarfs its luck", 20, variation=1, fixed_seed=True),
        STEP_ON_DRIFT,
        NOISIER,
    ],
    ids=lambda scenario: scenario.name,
)
def test_a_step_is_placed(scenario):
    found = trials(scenario)
    assert not any(each.wrong for each in found)
    assert sum(each.right for each in found) >= 7


def test_no_change_names_no_culprit():
    assert not any(each.named or each.unexplained for each in trials(Scenario("flat", steps=0), 20))


@pytest.mark.parametrize("scenario", [VARIES, FIXED_SEED], ids=lambda scenario: scenario.name)
def test_builds_that_merely_vary_name_nothing_and_are_said_to_vary(scenario):
    found = trials(scenario)
    assert sum(each.named for each in found) <= (scenario is VARIES)  # their luck can look just like a step
    assert sum(each.unexplained for each in found) >= 4  # the others' ends happen to agree


def test_a_step_among_builds_that_vary_is_held_in_a_narrow_range():
    found = trials(STEP_AND_VARIES)
    assert not any(each.wrong for each in found)
    assert sum(each.narrow for each in found) >= 6


@pytest.mark.parametrize("scenario", [DRIFT, RAMP], ids=lambda scenario: scenario.name)
def test_a_gradual_change_is_called_so_and_its_range_holds_it(scenario):
    assert all(each.gradual and not each.wrong for each in trials(scenario))


def test_a_metric_without_noise_takes_a_plain_bisects_builds():
    assert all(each.right and each.builds <= 9 for each in trials(Scenario("exact", 0.5, fixed_seed=True)))


def test_a_history_too_long_to_list_is_searched():
    assert trial(Scenario("long", 4, commits=10**9, build_cost=5), 0).right


@pytest.mark.parametrize("noise", [0, 0.5])
def test_more_steps_than_any_shape_has_are_all_found(noise):
    estimate = estimate_of([10, 10, 10, 50, 50, 50, 10, 10, 10, 50, 50, 30, 30], noise)
    assert steps(estimate) == [(2, 3, True), (5, 6, False), (8, 9, True), (10, 11, False)]
    assert not estimate.requests


def test_a_line_of_many_builds_keeps_its_steps():
    assert steps(estimate_of([0] * 70 + [8] * 61 + [4] * 69, 1, runs=4)) == [(69, 70, True), (130, 131, False)]


def test_a_hint_of_a_second_step_beside_a_huge_one_is_followed():
    values = {0: [0.9, 0.6], 1: [0.9, 0.5, 0.6], 2: [5.2, 5.2, 4.9], 3: [5.1], 7: [5.3], 15: [4.6, 4.6]}
    assert find_change_points(Samples(values, metric=True), Policy(tolerance=0.46)).requests
    values[15] = [5.0, 5.2]
    assert not find_change_points(Samples(values, metric=True), Policy(tolerance=0.46)).requests


def test_one_diverged_run_is_repeated_and_then_hides_nothing():
    values = {0: [0.1, -0.2, 0.0, 0.2], 1: [0.0, 900.0], 2: [5.1, 4.9, 5.0, 5.2], 3: [4.8, 5.1]}
    asks = find_change_points(Samples(values, metric=True), Policy()).requests
    assert (1, 3, "outlier") in [(ask.position, ask.runs, ask.purpose) for ask in asks]
    values[1].append(-0.1)
    assert steps(find_change_points(Samples(values, metric=True), Policy())) == [(1, 2, True)]


def test_a_small_difference_between_two_builds_is_a_change_only_where_the_two_are_the_question():
    assert estimate_of([0, 1], 1, runs=120).unexplained == "few_builds"
    assert steps(estimate_of([0, 1], 1, runs=120, paired=True)) == [(0, 1, True)]


def test_a_large_difference_between_two_builds_is_a_change_that_says_what_it_rests_on():
    (point,) = estimate_of([0, 6], 1, runs=120).change_points
    assert point.few_builds and 0.9 < point.confidence < 0.98


@pytest.mark.parametrize("paired", [False, True])
def test_one_draw_a_side_is_no_change_unless_it_is_trusted_or_huge(paired):
    assert estimate_of([90, 91], paired=paired).unexplained == "one_draw"
    assert steps(estimate_of([90, 91], paired=paired, trust_identical=True)) == [(0, 1, True)]
    assert steps(estimate_of([11, 91], paired=paired)) == [(0, 1, True)]


def test_builds_that_give_the_very_same_value_show_that_they_draw_none_of_their_own():
    assert steps(estimate_of([90, 90, 91])) == [(1, 2, True)]


@settings(max_examples=sample(150))
@given(
    st.dictionaries(st.integers(0, 40), st.lists(st.integers(0, 9).map(float), min_size=1, max_size=6), min_size=2),
    st.booleans(),
    st.booleans(),
)
def test_change_points_never_overlap(values, paired, exact):
    values = {at: runs[:1] * len(runs) if exact else runs for at, runs in values.items()}
    policy = Policy(tolerance=metric_tolerance(values))
    found = steps(find_change_points(Samples(values, paired=paired, metric=True), policy))
    edges = [edge for before, after, _ in found for edge in (before, after)]
    assert edges == sorted(edges) and set(edges) <= set(values)
