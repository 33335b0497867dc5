import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.present.sentences import say
from tests.support.samples import sample
from tests.support.simulation import MARKS, PASS, answer, measures, prints, raises, release, simulate

COSTLY = 10**9


@pytest.mark.parametrize(
    ("world", "expected"),
    [
        ("..xx", ("regression", "1.1", "1.2", None)),
        ("xxxx", ("always_fails", None, None, None)),
        ("xx..", ("fixed", None, None, "1.2")),
        (".xx.", ("fixed", "1.0", "1.1", "1.3")),
        ("....", ("not_reproduced", None, None, None)),
        ("----", ("inconclusive", None, None, None)),
        ("????", ("inconclusive", None, None, None)),
        ("??xx", ("always_fails", None, None, None)),
        ("..-x", ("regression", "1.1", "1.3", None)),
        ("..x-", ("regression", "1.1", "1.2", None)),
        (".x.x", ("regression", "1.2", "1.3", None)),
        (".......x....", ("fixed", "1.6", "1.7", "1.8")),
        ("?" * 20 + "..." + "x" * 30, ("regression", "1.22", "1.23", None)),
        ("." * 30 + "xx" + "-" * 5, ("regression", "1.29", "1.30", None)),
    ],
)
def test_kinds_and_boundaries(world, expected):
    assert answer(simulate(world)) == expected


@settings(max_examples=sample(100))
@given(st.text(".x-?", min_size=1, max_size=12), st.sampled_from([1000, COSTLY]), st.integers(1, 4), st.integers(0, 99))
def test_a_small_range_always_gets_the_verdict_of_the_interface(world, size, slots, seed):
    evidence = [(f"1.{position}", mark) for position, mark in enumerate(world) if mark in ".x"]
    marks = "".join(mark for _, mark in evidence)
    end = marks.rfind("x")
    start = len(marks[: end + 1].rstrip("x"))
    if "x" in marks and "." in marks:
        broke = (evidence[start - 1][0], evidence[start][0]) if start else (None, None)
        expected = ("regression", *broke, None) if marks.endswith("x") else ("fixed", *broke, evidence[end + 1][0])
    else:
        expected = ({"": "inconclusive", "x": "always_fails", ".": "not_reproduced"}[marks[:1]], None, None, None)
    assert answer(simulate(world, size=size, slots=slots, seed=seed)) == expected


@settings(max_examples=sample(30))
@given(st.integers(13, 200), st.floats(0, 0.999), st.integers(0, 99))
def test_costly_builds_are_searched_and_both_sides_confirmed(count, share, seed):
    first_bad = 1 + int(share * (count - 1))
    finding = simulate("." * first_bad + "x" * (count - first_bad), size=COSTLY, seed=seed)
    runs = {row.build: row.runs for row in finding.rows}
    assert answer(finding) == ("regression", f"1.{first_bad - 1}", f"1.{first_bad}", None)
    assert len(runs) <= math.ceil(math.log2(count)) + 2
    assert min(runs[finding.verdict.last_good], runs[finding.verdict.first_bad]) >= 3


def test_an_error_that_is_never_inferred_to_be_the_symptom_comes_with_advice():
    assert "fails_with" in say(simulate("..??").verdict.limits[-1])
    assert "fails_with" not in say(simulate("..--").verdict.limits[-1])


def test_a_bug_in_one_costly_patch_release_is_found_in_a_small_range():
    assert answer(simulate(".......x....", size=COSTLY)) == ("fixed", "1.6", "1.7", "1.8")
    assert answer(simulate("..x.x", size=COSTLY)) == ("regression", "1.3", "1.4", None)


def test_a_bug_in_one_release_of_many_is_found_when_the_report_names_it():
    finding = simulate("." * 37 + "x" + "." * 40, prose="lib==1.37", size=COSTLY)
    assert answer(finding) == ("fixed", "1.36", "1.37", "1.38")


def test_the_fields_describe_the_stretch_that_holds_the_reported_build():
    assert answer(simulate(".x..x", prose="lib==1.1")) == ("regression", "1.0", "1.1", "1.2")


def test_with_no_versions_the_search_moves_outward_from_the_newest():
    finding = simulate("." * 40 + "x" * 10, versions=None, size=COSTLY)
    assert answer(finding) == ("regression", "1.39", "1.40", None)
    assert "1.0" not in {row.build for row in finding.rows}


def test_an_unreachable_nightly_is_a_row_and_a_limit():
    finding = simulate("..x", versions=None, catalog={"nightly_problem": "the index cannot be reached"})
    assert answer(finding) == ("regression", "1.1", "1.2", None)
    assert (finding.rows[-1].build, finding.rows[-1].outcome) == ("nightly", "unavailable")
    assert "covers releases only" in say(finding.verdict.limits[0])


def test_a_regression_in_the_nightlies_is_narrowed_to_the_night():
    nightlies = tuple(release(f"1.3.dev{night}", kind="nightly") for night in range(30))

    def world(position, probe, _):
        return MARKS["x"] if int((probe.environment.wheel.version + ".dev0").split(".dev")[1]) >= 17 else PASS

    finding = simulate(world, 3, versions=None, catalog={"nightlies": nightlies})
    assert answer(finding) == ("regression", "1.3.dev16", "1.3.dev17", None)


def test_a_gap_at_the_boundary_is_named():
    assert "1.2, at the boundary" in say(simulate("..-x").verdict.limits[0])


def test_a_spent_budget_gives_the_range_reached_and_says_so():
    finding = simulate("." * 100 + "x" * 100, size=COSTLY, task={"max_probes": 6})
    assert finding.verdict.kind == "regression"
    assert int(finding.verdict.last_good[2:]) < 100 <= int(finding.verdict.first_bad[2:])
    assert "ran out of budget" in " ".join(map(say, finding.verdict.limits))


def test_a_budget_too_small_to_confirm_gives_no_verdict():
    assert simulate(".x", task={"max_probes": 2}).verdict.kind == "inconclusive"


def test_a_device_with_no_runner_says_so_and_the_others_go_on():
    finding = simulate(".x", devices="tpu,cpu")
    assert answer(finding) == ("regression", "1.0", "1.1", None)
    assert {say(row.detail) for row in finding.rows if row.device == "tpu"} == {"no runner offers tpu"}


def test_the_verdict_is_the_gravest_devices_for_the_first_variant():
    def world(position, probe, _):
        return MARKS["x"] if probe.device == "xla-cpu" and not probe.env else PASS

    finding = simulate(world, 2, devices="cpu,xla-cpu", variants={"plain": {}, "cure": {"env": {"CURE": "1"}}})
    assert (finding.verdict.kind, finding.verdict.device, finding.verdict.variant) == (
        "always_fails",
        "xla-cpu",
        "plain",
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_flaky_symptom_gets_its_boundary_and_its_rate(seed):
    finding = simulate(lambda at, _, chance: MARKS["x"] if at >= 3 and chance.random() < 0.4 else PASS, 6, seed=seed)
    assert answer(finding) == ("regression", "1.2", "1.3", None)
    assert finding.verdict.reason.code == "flaky"


@pytest.mark.parametrize("seed", range(5))
def test_a_symptom_that_is_flaky_everywhere_is_inconclusive_with_its_rate(seed):
    finding = simulate(lambda at, _, chance: MARKS[chance.choice(".x")], 4, seed=seed)
    assert finding.verdict.kind == "inconclusive"
    assert "runs (" in say(finding.verdict.reason)


ACCURACY = {"script": "import lib", "metrics": {"accuracy": {"pattern": "(.+)"}}}


@pytest.mark.parametrize("seed", range(5))
def test_a_noisy_metric_needs_no_threshold(seed):
    finding = simulate(
        lambda at, _, chance: measures(accuracy=chance.gauss(90 - 3 * (at >= 9), 1)), 20, seed=seed, **ACCURACY
    )
    assert answer(finding) == ("regression", "1.8", "1.9", None)
    assert next(row for row in finding.rows if row.build == "1.9").outcome == "fail"


@pytest.mark.parametrize("seed", range(5))
def test_noise_alone_is_no_regression(seed):
    finding = simulate(lambda at, _, chance: measures(accuracy=chance.gauss(90, 1)), 6, seed=seed, **ACCURACY)
    assert finding.verdict.kind == "not_reproduced"


def test_a_partial_recovery_is_two_steps_and_no_fix():
    def world(at, _, chance):
        return measures(cost=(2, 2, 120, 120, 120, 40, 40)[at] * chance.lognormvariate(0, 0.05))

    finding = simulate(world, 7, script="import lib", metrics={"cost": {"pattern": "(.+)"}})
    assert answer(finding) == ("regression", "1.1", "1.2", None)
    assert [(boundary.kind, boundary.after) for boundary in finding.boundaries] == [("worse", "1.2"), ("better", "1.5")]


def test_a_metric_that_becomes_nan_fails():
    finding = simulate(lambda at, *_: measures(accuracy=math.nan if at else 90), 2, **ACCURACY)
    assert answer(finding) == ("regression", "1.0", "1.1", None)


def test_a_run_that_prints_no_metric_is_no_pass():
    assert simulate("..", **ACCURACY).verdict.kind == "inconclusive"


def test_a_metric_is_compared_between_devices():
    def world(at, probe, chance):
        return measures(accuracy=chance.gauss(90 if probe.device == "cpu" else 60, 1))

    verdict = simulate(world, 2, devices="cpu,xla-cpu", **ACCURACY).verdict
    assert (verdict.kind, verdict.device) == ("always_fails", "xla-cpu")


def test_printed_output_that_differs_is_a_change():
    finding = simulate(lambda at, *_: prints(f"ones: {at >= 2}\n"), 4, script="print(1)")
    assert answer(finding) == ("changed", "1.1", "1.2", None)
    assert finding.outputs == ("ones: False\n", "ones: True\n")


@pytest.mark.parametrize(
    "line",
    ["<object at 0x7f{at}0a0>", "took {at}.5 ms", "lib 1.{at}", "x.py:{at}: UserWarning: old", "tensor([{random}])"],
)
def test_addresses_timings_versions_warnings_and_random_values_are_no_change(line):
    def world(at, _, chance):
        return prints("same\n" + line.format(at=at, random=chance.gauss()))

    assert simulate(world, 3, script="print(1)").verdict.reason.code == "checks_nothing"


def test_a_script_that_asserts_is_never_changed():
    assert simulate(lambda at, *_: prints(str(at)), 3).verdict.kind == "not_reproduced"


def test_bisect_refuses_ends_that_are_the_wrong_way_round():
    verdict = simulate("xx..", good="1.0", bad="1.3", task={"mode": "bisect"}).verdict
    assert verdict.kind == "inconclusive"
    assert "swap" in say(verdict.reason)


def test_bisect_finds_a_fix():
    assert answer(simulate("xx..", good="1.3", bad="1.0", task={"mode": "bisect"})) == ("fixed", None, None, "1.2")


def test_every_repeat_has_another_seed():
    seeds = []
    simulate(lambda at, probe, _: seeds.append(probe.seed) or raises(), 3)
    assert len(set(seeds)) == len(seeds) > 3


def test_a_pass_is_repeated_before_not_reproduced_even_where_the_newest_build_is_unavailable():
    assert [row.runs for row in simulate("..-").rows] == [1, 12, 1]


@pytest.mark.parametrize(("world", "versions"), [("..-.", ">=1"), ("xx-x", ">=1"), ("....", "1.0,1.3")])
def test_without_evidence_from_the_reported_release_there_is_no_verdict(world, versions):
    verdict = simulate(world, prose="lib==1.2", versions=versions).verdict
    assert verdict.kind == "inconclusive"
    assert "1.2" in say(verdict.reason)


@pytest.mark.parametrize("bug", [raises(), raises("ValueError", "shapes do not match")])
def test_an_unrelated_error_on_the_oldest_builds_does_not_stop_the_search(bug):
    def world(at, *_):
        return raises("KeyError", "'axis'") if at < 5 else PASS if at < 14 else bug

    assert answer(simulate(world, 20)) == ("regression", "1.13", "1.14", None)


def test_a_script_that_checks_nothing_is_shown_with_the_assertion_to_add():
    finding = simulate(lambda *_: prints("7\n"), 2, script="import lib\nprint(lib.total())")
    assert (finding.verdict.kind, say(finding.shown.observed[0].value)) == ("inconclusive", "7")
    assert finding.assertion.startswith("assert lib.total() == ")


@pytest.mark.parametrize("ending", ["exit()", "sys.exit(0)", "sys.exit(main())"])
def test_a_script_that_only_leaves_is_still_compared_by_its_output(ending):
    assert simulate(lambda at, *_: prints(str(at)), 2, script=f"print(1)\n{ending}").verdict.kind == "changed"
