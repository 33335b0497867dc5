from dataclasses import replace

from bot.bisect.policy import SECONDS_TO_BELIEVE, SECONDS_TO_GIVE_UP, Costs, policy_for
from tests.support.histories import Scenario, trial

FLAKY = Scenario("flaky", rates=(0, 0.3), commits=20, said_to_differ=False)


def test_a_rare_symptom_is_placed_however_long_a_run_takes():
    for seconds in (0.1, 6):
        scenario = replace(FLAKY, run_seconds=seconds, build_cost=1 / seconds)
        assert sum(trial(scenario, seed).right for seed in range(30)) >= 27


def test_a_symptom_that_is_flaky_everywhere_names_nothing():
    assert not any(trial(Scenario("everywhere", rates=(0.3, 0.3), steps=0), seed).named for seed in range(20))


def test_a_history_too_long_to_list_is_searched():
    assert trial(replace(FLAKY, rates=(0, 0.5), commits=10**9, said_to_differ=True), 0).right


def test_only_the_time_budget_lowers_the_runs_that_are_asked_for():
    quick, minute, slow = (policy_for(Costs(seconds), said_to_differ=True) for seconds in (0.1, 60, 300))
    assert (quick.min_runs, quick.max_runs, quick.give_up_runs) == (20, 30, 120)
    assert (minute.min_runs, minute.max_runs, minute.give_up_runs) == (20, 30, 120)
    assert 300 * slow.min_runs == 300 * slow.max_runs == SECONDS_TO_BELIEVE
    assert 300 * slow.give_up_runs == SECONDS_TO_GIVE_UP
