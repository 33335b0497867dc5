"""What a comment and a terminal show of metrics."""

import math
import re

import pytest
from rich.console import Console

from bot.model.finding import Comparison, PackageChange
from bot.model.lookups import Difference
from bot.present import markdown, terminal
from bot.present.compose import compose
from tests.support import scenes
from tests.support.scenes import BOUNDED, MEASURING, curves
from tests.support.simulation import simulate


def comment(world, count=2, **options):
    return markdown.render(compose(simulate(world, count, **MEASURING | options)))


def lines_of(body):
    first = body.split("```mermaid")[1].split("```")[0]
    return [[float(value) for value in line.split(",")] for line in re.findall(r"line \[(.*)\]", first)]


def test_the_metric_that_regressed_comes_first_and_the_others_are_not_dropped():
    body = comment(scenes.fourth_metric)
    assert "| lib | cpu | val_accuracy | lr | train_loss |" in body and "| lib | cpu | train_accuracy |" in body
    assert re.findall(r'y-axis "(\w+)"', body) == ["val_accuracy", "lr"]
    assert "also has the curves of `train_loss`, `train_accuracy`" in body
    assert "🟦 1.0: pass, ends at 0.914 · 🟧 1.1: fail, ends at 0.497" in body


def test_close_values_get_the_digits_that_set_them_and_the_bound_apart():
    body = comment(scenes.close_values, **BOUNDED)
    assert "pass | 0.9994 (" in body and "fail | 0.9988 (" in body and "within noise" not in body
    assert set(lines_of(body)[-1]) == {0.9993} and "fails if it ends below 0.9993" in body


def test_a_nan_is_named_with_its_step_and_no_curve_is_stretched_over_it():
    finding = simulate(scenes.large_values_and_nan, 2, **MEASURING)
    body = markdown.render(compose(finding))
    assert "fail | NaN at step 1,500 |" in body and "12,525,000" in body
    assert 'x-axis "step" 100 --> 1400' in body and "drawn up to step 1,400" in body
    with (console := Console(width=160)).capture() as captured:
        console.print(terminal.render(compose(finding)))
    assert re.search(r"1.1: fail +[▁-█]{14}×{11} +NaN at step 1,500", captured.get())


def test_a_long_curve_keeps_its_first_nan_and_its_spike():
    def loss(at, step):
        return math.nan if at and step >= 333 else 50 if step == 101 else 1

    finding = simulate(lambda at, *_: curves(range(500), loss=lambda step: loss(at, step)), 2, **MEASURING)
    assert "NaN at step 333" in markdown.render(compose(finding))
    assert (101, 50) in finding.rows[0].metrics["loss"].curve and len(finding.rows[0].metrics["loss"].curve) < 70


def test_where_only_some_runs_fail_the_curve_is_of_one_that_does():
    def world(at, probe, _):
        return curves(range(9), loss=lambda step: math.nan if at and probe.seed % 2 and step > 4 else 1)

    assert re.search(r"1.1: fail in \d+ of \d+ runs, [^·]*NaN at step 5", comment(world))


def test_tiny_values_are_not_drawn_as_zero():
    body = comment(lambda at, *_: curves(range(9), size=lambda step: step * 1e-9 * (1 + at)))
    assert [line[-1] for line in lines_of(body)] in ([8e-9, 16e-9], [16e-9, 8e-9])


def test_a_long_table_keeps_the_boundary_in_sight_and_folds_the_rest():
    finding = simulate(scenes.noisy, 40, **MEASURING)
    shown, folded = markdown.render(compose(finding)).split("<details>")[:2]
    labels = re.findall(r"(?m)^\| ([*\d][^|]*) \|", shown)
    assert len(labels) == 6 and labels[2:4] == ["1.22", "**1.23**"]
    assert sum(int(more) + 2 for more in re.findall(r"(\d+) more", shown)) + 4 == len(finding.rows)
    assert all(re.search(rf"\| \**{row.build}\** \|", folded) for row in finding.rows)


def test_runs_of_a_build_that_a_metric_fails_are_not_said_to_pass():
    trace = comment(scenes.fourth_metric).split("How this was decided")[1]
    assert set(re.findall(r"\| (1\.\d) \|[^|]+\| \S+ (\w+)", trace)) == {("1.0", "pass"), ("1.1", "ran")}


def test_what_a_comment_has_no_room_for_is_counted():
    changes = tuple(PackageChange(package=f"dep{number}", good="1", bad="2") for number in range(45))
    finding = simulate(".x").model_copy(update={"environment_difference": changes, "outputs": ("a" * 2000, "b")})
    brief, whole = (markdown.render(compose(finding, whole=whole)) for whole in (False, True))
    assert "And 5 more" in brief and "500 characters left out" in brief
    assert "dep44" in whole and "a" * 2000 in whole


@pytest.mark.parametrize("unused", [False, True])
def test_packages_that_the_script_does_not_use_are_not_shown(unused):
    changes = [
        PackageChange(package=name, good="1", bad="2", unused=unused and name != "lib") for name in ("lib", "dep")
    ]
    body = markdown.render(compose(simulate(".x").model_copy(update={"environment_difference": changes})))
    assert ("| dep |" in body, "Environment difference" in body) == (not unused, not unused)


def test_of_many_curves_those_at_the_boundary_are_named_and_the_rest_counted():
    body = comment(lambda at, _, chance: curves(range(9), loss=lambda _: chance.gauss(1 + 9 * (at >= 5), 0.1)), 10)
    assert re.findall(r"[🟦🟪🟧🟥] (1\.\d: \w+)", body) == ["1.4: pass", "1.5: fail"] and "page has 8 more" in body


def test_a_tensor_table_has_no_empty_column_and_says_when_it_may_be_cut():
    tensors = [Comparison(first="a", second="b", difference=Difference(name=f"t{n}", kind="equal")) for n in range(12)]
    few, many = (
        markdown.render(compose(simulate(".x").model_copy(update={"comparisons": tensors[:n]}))) for n in (2, 12)
    )
    assert "| max rel |\n" in few and "Only the first" not in few and "Only the first 12" in many
