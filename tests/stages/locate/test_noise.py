"""What a user is told about a metric that has no clean step, and about short histories."""

import math
import random

import pytest

from bot.present.sentences import say
from bot.present.titles import title
from tests.support.simulation import MARKS, PASS, Repository, answer, measures, simulate

ACCURACY = {"script": "import lib", "metrics": {"accuracy": {"pattern": "(.+)"}}}
SEEDED = {**ACCURACY, "script": "import lib, torch\ntorch.manual_seed(0)"}
BISECT = {"good": "1.0", "task": {"mode": "bisect"}}


def noisy(level):
    return lambda at, _, chance: measures(accuracy=chance.gauss(level(at), 1))


def exactly(*levels):
    return lambda at, *_: measures(accuracy=levels[at])


def own_draw(at, seed):
    return random.Random(f"{at} {seed}").gauss()


@pytest.mark.parametrize("seed", range(3))
def test_builds_that_merely_vary_are_no_regression(seed):
    finding = simulate(noisy(lambda at: 90 + 3 * own_draw(at, seed)), 12, seed=seed, slots=4, **ACCURACY)
    assert answer(finding) == ("inconclusive", None, None, None)
    assert "`accuracy` varies from build to build, from " in say(finding.verdict.reason)
    assert not finding.boundaries and {row.outcome for row in finding.rows} == {"pass"}


@pytest.mark.parametrize("count", [2, 3, 5, 20])
@pytest.mark.parametrize("seed", range(3))
def test_a_fixed_seed_names_no_culprit_and_gets_advice(count, seed):
    finding = simulate(exactly(*(90 + 2 * own_draw(at, seed) for at in range(count))), count, **SEEDED)
    assert (answer(finding), finding.culprit) == (("inconclusive", None, None, None), None)
    assert "seed the script with REPRO_SEED" in say(finding.verdict.reason)
    assert not any(row.metrics["accuracy"].beyond_noise for row in finding.rows)


def test_a_bisect_under_a_fixed_seed_names_no_culprit():
    finding = simulate(exactly(*(90 + own_draw(at, 0) for at in range(64))), 64, bad="1.63", **BISECT, **SEEDED)
    assert (finding.verdict.reason.code, finding.culprit) == ("one_draw", None)


@pytest.mark.parametrize(
    ("levels", "first_bad"), [((90, 90, 89, 89), "1.2"), ((90, 90, 89), "1.2"), ((5000, 1000), "1.1")]
)
def test_a_true_step_is_found_under_a_fixed_seed(levels, first_bad):
    verdict = simulate(exactly(*levels), len(levels), **SEEDED).verdict
    assert (verdict.kind, verdict.first_bad) == ("regression", first_bad)


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        ("print(lib.score())", "regression"),
        ("torch.manual_seed(int(os.environ['REPRO_SEED']))\nx = torch.randn(3)", "regression"),
        ("torch.manual_seed(int(os.environ['REPRO_SEED']))\nsplit(x, random_state=0)", "inconclusive"),
        ("key = jax.random.PRNGKey(0)", "inconclusive"),
        ("SEED = 3\nsetup(SEED)", "inconclusive"),
    ],
)
def test_two_exact_values_are_a_regression_unless_the_script_may_fix_its_seed(script, kind):
    assert simulate(exactly(90, 88), 2, **ACCURACY | {"script": script}).verdict.kind == kind


@pytest.mark.parametrize("seed", range(3))
def test_a_gradual_change_gets_a_range(seed):
    world = noisy(lambda at: 90 - min(max(at - 20, 0), 16) / 2)
    finding = simulate(world, 64, seed=seed, slots=4, bad="1.63", **BISECT, **ACCURACY)
    kind, good, bad, _ = answer(finding)
    assert (kind, finding.culprit) == ("regression", None)
    assert 7 <= int(good[2:]) <= 23 and 33 <= int(bad[2:]) <= 48
    assert f"gradual, between {good} and {bad}" in say(finding.verdict.reason)
    assert title(finding) == f"Regression between lib {good} and {bad}"


def test_two_releases_that_differ_a_little_get_their_figures_and_no_verdict():
    verdict = simulate(noisy(lambda at: 90 - 1.2 * at), 2, **ACCURACY).verdict
    assert verdict.kind == "inconclusive"
    assert "on 1.1 to " in say(verdict.reason) and "too few builds" in say(verdict.reason)


def test_two_releases_that_differ_a_lot_are_a_regression_that_says_what_it_rests_on():
    finding = simulate(noisy(lambda at: 90 - 8 * at), 2, **ACCURACY)
    assert answer(finding) == ("regression", "1.0", "1.1", None)
    assert say(finding.verdict.reason).startswith("2 builds are too few to rule out")


def test_two_builds_that_are_said_to_differ_need_only_differ():
    finding = simulate(noisy(lambda at: 90 - 1.2 * at), 2, bad="1.1", **BISECT, **ACCURACY)
    assert answer(finding) == ("regression", "1.0", "1.1", None)


def test_two_devices_need_only_differ():
    def world(at, probe, chance):
        return measures(accuracy=chance.gauss(90 if probe.device == "cpu" else 88.5, 1))

    verdict = simulate(world, 1, devices="cpu,xla-cpu", **ACCURACY).verdict
    assert (verdict.device, verdict.reason.code) == ("xla-cpu", "worse_than_device")


def test_a_slowdown_that_partly_recovers_has_both_steps_though_its_releases_vary():
    costs = [2, 1.8, 150, 177, 147, 170, 154, 174, 155, 161, 78, 84, 85, 102, 104, 100]

    def world(at, _, chance):
        return measures(cost=costs[at] * chance.lognormvariate(0, 0.1))

    finding = simulate(world, len(costs), script="import lib", metrics={"cost": {"pattern": "(.+)"}})
    assert answer(finding) == ("regression", "1.1", "1.2", None)
    assert [(each.kind, each.after) for each in finding.boundaries] == [("worse", "1.2"), ("better", "1.10")]


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_symptom_is_found_with_a_slow_script(seed):
    def world(at, _, chance):
        return MARKS["x"] if at >= 11 and chance.random() < 0.3 else PASS

    assert answer(simulate(world, 20, seconds=6, seed=seed)) == ("regression", "1.10", "1.11", None)


def test_a_metric_that_varies_does_not_hide_a_step_in_another():
    def world(at, _, chance):
        return measures(loss=chance.gauss(50 + 3 * own_draw(at, 0), 1), accuracy=chance.gauss(90 - 8 * (at >= 5), 1))

    metrics = {name: {"pattern": "(.+)"} for name in ("loss", "accuracy")}
    assert answer(simulate(world, 12, slots=4, script="import lib", metrics=metrics))[:3] == (
        "regression",
        "1.4",
        "1.5",
    )


@pytest.mark.parametrize(
    ("levels", "words", "kind"),
    [
        ([90 - at for at in range(32)], "is gradual", "range"),
        ([90, *(75 + 15 * own_draw(at, 0) for at in range(30)), 59], "varies from build", None),
    ],
)
def test_commits_with_no_clean_step_say_so(levels, words, kind, monkeypatch):
    marks = [f"level {level}" for level in levels]
    for mark, level in zip(marks, levels, strict=True):
        monkeypatch.setitem(MARKS, mark, measures(accuracy=level))
    repository = Repository(marks, tags={"1.0": 0, "1.1": 31})
    finding = simulate(exactly(90, 59), 2, repository=repository, task={"mode": "bisect"}, **ACCURACY)
    assert (finding.culprit and finding.culprit.kind) == kind
    assert [words in say(remark) for remark in finding.remarks] == [True]


@pytest.mark.parametrize(
    ("name", "levels", "noise"),
    [("seconds", (1, 90, 90, 1), 0.05), ("seconds", (1, 5, 1), 0.05), ("accuracy", (0.99, 0.8, 0.99), 0.003)],
)
def test_a_large_loss_that_is_mended_needs_few_releases(name, levels, noise):
    def world(at, _, chance):
        return measures(**{name: levels[at] * chance.gauss(1, noise)})

    finding = simulate(world, len(levels), script="import lib", metrics={name: {"pattern": "(.+)"}})
    assert answer(finding) == ("fixed", "1.0", "1.1", f"1.{len(levels) - 1}")


@pytest.mark.parametrize("seed", range(3))
def test_timings_that_wander_by_a_sixth_between_releases_name_none(seed):
    def world(at, _, chance):
        return measures(seconds=math.exp(own_draw(at, seed) / 6) * chance.gauss(1, 0.01))

    assert (
        simulate(world, 10, script="import lib", metrics={"seconds": {"pattern": "(.+)"}}).verdict.kind
        == "inconclusive"
    )
