import pytest

from tests.support.simulation import MARKS, Repository, answer, installed, simulate


def breaks_from(**versions):
    def world(position, probe, _):
        broken = all(int(installed(probe, name)) >= version for name, version in versions.items())
        return MARKS["x" if broken else "."]

    return world


@pytest.mark.parametrize("seconds", [0.1, 60])
def test_the_one_dependency_that_matters_is_narrowed_to_two_releases(seconds):
    finding = simulate(breaks_from(b=5), 2, seconds=seconds, dependencies={"a": [1, 2], "b": [1, 9], "c": [3, 4]})
    culprit = finding.culprit
    assert (culprit.kind, culprit.package, culprit.good, culprit.bad) == ("dependency", "b", "4", "5")
    assert [change.package for change in finding.environment_difference] == ["a", "b", "c", "lib"]


def test_on_the_cpu_the_libraries_of_a_gpu_count_as_unused():
    task = {"profile": {"bundled": ["nvidia-"]}}
    finding = simulate(".x", task=task, dependencies={"numpy": [1, 2], "nvidia-cublas": [1, 2]})
    assert [each.package for each in finding.environment_difference if each.unused] == ["nvidia-cublas"]


def test_two_dependencies_that_must_both_move_are_named_together():
    culprit = simulate(breaks_from(a=2, c=4), 2, dependencies={"a": [1, 2], "b": [1, 9], "c": [3, 4]}).culprit
    assert (culprit.package, culprit.together_with) == ("a", ("c 4",))


def test_dependencies_are_not_blamed_for_the_packages_own_change():
    finding = simulate(".x", dependencies={"a": [1, 2]})
    assert (finding.verdict.kind, finding.culprit) == ("regression", None)


@pytest.mark.parametrize(("slots", "overlaps"), [(1, False), (2, True)])
def test_a_spare_runner_swaps_dependencies_during_the_last_repeats(slots, overlaps):
    plans = []
    finding = simulate(breaks_from(a=2), 2, dependencies={"a": [1, 2]}, slots=slots, plans=plans)
    purposes = [[each.record.purpose.code for each in plan.probes] for plan in plans]
    assert any(each[:1] == ["confirms"] and "swap" in each for each in purposes) == overlaps
    assert (finding.culprit.package, finding.culprit.bad) == ("a", "2")


def test_todays_dependencies_are_tried_before_not_reproduced():
    finding = simulate(breaks_from(a=3), 2, dependencies={"a": [1, 1, 4]})
    assert (finding.verdict.kind, finding.verdict.reason.code) == ("regression", "fails_another_day")
    assert (finding.culprit.good, finding.culprit.bad) == ("2", "3")


def test_an_earlier_day_is_tried_before_always_fails():
    finding = simulate(breaks_from(a=3), 1, dependencies={"a": [4, 5]}, earlier={"a": 1})
    assert (finding.verdict.kind, finding.culprit.good, finding.culprit.bad) == ("regression", "2", "3")


def test_a_wide_range_finds_the_one_release_that_another_days_dependency_breaks():
    def world(position, probe, _):
        return MARKS["x" if position == 2 and installed(probe, "a") == "2" else "."]

    finding = simulate(world, 6, dependencies={"a": [1] * 6 + [2]}, reported="2024-06-01")
    assert (finding.verdict.kind, finding.culprit.package) == ("regression", "a")


def test_environments_with_no_order_are_compared_with_the_better_one_as_the_good_one():
    environments = {"pinned": {"requires": "a==2"}, "plain": {}}
    finding = simulate(breaks_from(a=2), 1, dependencies={"a": [1]}, versions="1.0", environments=environments)
    assert answer(finding) == ("regression", "plain", "pinned", None)


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("newer", [{"commit": "main"}, {"version": "1.1"}])
def test_a_bug_that_the_newer_environment_lacks_is_fixed(order, newer):
    environments = dict(order([("release", {"version": "1.0"}), ("newer", newer)]))
    finding = simulate("x.", repository=Repository("x.", tags={"main": 1}), environments=environments)
    assert answer(finding) == ("fixed", None, None, "newer")


def test_environments_that_agree_are_no_answer_while_one_gives_no_evidence():
    verdict = simulate("..-", environments={f"e{at}": {"version": f"1.{at}"} for at in range(3)}).verdict
    assert (verdict.kind, verdict.reason.code) == ("inconclusive", "absent_environments")
