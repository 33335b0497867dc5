"""Long curves, from the runner's result to the comment, the terminal and the page."""

import itertools
import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from bot.present import markdown, terminal
from bot.present.charts import charts
from bot.present.compose import compose
from bot.present.document import THINNED
from bot.present.grid import on_grid
from bot.web.curves import in_detail
from runners.instruments.metrics import thinned
from tests.present.test_metrics import lines_of
from tests.support.scenes import MEASURING, curves, moments
from tests.support.simulation import raises


def run(good, bad, steps=3000):
    """Its finding, as a comment and as a page has it."""
    fields = [thinned(curves(range(steps), loss=formula)["metrics"]) for formula in (good, bad)]
    evidence, finding = moments(lambda at, *_: fields[at] | (raises() if at else {}), 2, **MEASURING)[-1]
    return finding, in_detail(finding, evidence.records)


def in_terminal(finding):
    with (console := Console(width=160)).capture() as captured:
        console.print(terminal.render(compose(finding)))
    return captured.get()


def decay(step):
    return 2.3 * math.exp(-step / 600)


@pytest.mark.parametrize("steps", [400, 3000])
def test_every_spike_is_drawn_in_the_comment_the_terminal_and_the_page(steps):
    spikes = [steps // 8 * number + 1 for number in range(1, 8)]
    finding, detailed = run(lambda _: 1, lambda step: 40 if step in spikes else 1, steps)
    body, printed = markdown.render(compose(finding)), in_terminal(finding)
    peaks = [value for value, _ in itertools.groupby(lines_of(body)[1]) if value == 40]
    assert len(peaks) == len(re.findall("█+", printed)) == 7
    assert THINNED in body and THINNED in printed
    (chart,) = charts(detailed)
    assert [step for step, value in chart.series[1].points if value == 40] == spikes
    assert chart.thinned == (steps > 500)


@pytest.mark.parametrize("period", [2, 6, 50])
def test_an_oscillation_is_not_drawn_smooth(period):
    finding, detailed = run(lambda _: 0, lambda step: 1 if step % period < period / 2 else -1)
    on_page = [value for _, value in charts(detailed)[0].series[1].points]
    for drawn in (on_page, lines_of(markdown.render(compose(finding)))[1]):
        sides = [value for value, _ in itertools.groupby(each for each in drawn if abs(each) == 1)]
        assert len(sides) > 30
    assert in_terminal(finding).count("█▁") > 8


def test_a_smooth_curve_is_not_drawn_as_stairs():
    finding, _ = run(lambda step: step, lambda step: 2 * step)
    rises = [after - before for before, after in itertools.pairwise(lines_of(markdown.render(compose(finding)))[0])]
    assert max(rises) < 1.01 * min(rises)


def test_curves_are_called_the_same_only_if_they_were_before_thinning():
    for finding in run(decay, lambda step: decay(step) + 1e-6 * (step == 1501)):
        assert [each.name for each in charts(finding)[0].series] == ["1.0: pass", "1.1: fail"]
    for finding in run(decay, decay):
        assert [each.name for each in charts(finding)[0].series] == ["the same on 1.0 (pass) and 1.1 (fail)"]


@pytest.mark.parametrize(
    ("bad", "ending"),
    [
        (lambda step: step * 1.000001, "ends at 20.00002"),
        (lambda step: step + 4e-15, "ends at 20.000000000000004"),
        (lambda step: 40 if step == 7 else step, "ends at 20, ranges from 0 to 40"),
        (lambda step: 1e35 if step == 7 else step / 2, "ends at 10, ranges from 0 to 1e+35 (too large to draw)"),
    ],
)
def test_the_legend_tells_curves_that_differ_apart(bad, ending):
    finding, _ = run(float, bad, steps=21)
    assert charts(finding)[0].series[1].ending == ending


def test_the_legend_tells_a_flat_curve_from_one_that_spikes_and_ends_alike():
    finding, _ = run(lambda _: 1, lambda step: 10 if step == 7 else 1, steps=21)
    endings = [each.ending for each in charts(finding)[0].series]
    assert endings == ["ends at 1, constant", "ends at 1, ranges from 1 to 10"]


def test_values_that_differ_in_their_tenth_digit_are_not_drawn_as_one_line():
    finding, _ = run(lambda step: 1 + step * 1e-10, lambda step: 1 + step * 2e-10, steps=9)
    good, bad = lines_of(markdown.render(compose(finding)))
    assert (good[-1], bad[-1]) == (1.0000000008, 1.0000000016)


@given(st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=30), st.integers(2, 30))
def test_a_grid_keeps_the_extremes_and_with_room_for_every_point_all_values(values, count):
    points = tuple(enumerate(values))
    coarse = on_grid(points, [(len(values) - 1) * at / (count - 1) for at in range(count)])
    assert {min(values), max(values)} <= set(coarse) and len(coarse) == count
    assert on_grid(points, range(len(values))) == values
