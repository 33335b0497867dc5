import math
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from bot.present import markdown, terminal
from bot.present.document import Chart, Series
from bot.present.outcomes import MARKS
from bot.web import plots, searches
from tests.support.samples import sample
from tests.support.scenes import MEASURING, moments
from tests.support.simulation import Repository, measures, raises, sha

NUMBERS = st.floats() | st.sampled_from([0, 1, 1e29, -1e29, 5e-324, math.nan])
CURVES = st.lists(st.tuples(st.integers(0, 5) | st.floats(-1e18, 1e18), NUMBERS), min_size=2, max_size=6).map(tuple)
SERIES = st.builds(Series, st.just("a"), st.sampled_from(["pass", "fail", "plain"]), CURVES, st.just("ends"))


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter("text")]


def spread(*lines):
    runs = tuple(searches.Runs(label, MARKS["pass"], values, "logs") for label, values in lines)
    return searches.Spread("m", "release", runs, (), (), (), 0)


@pytest.mark.parametrize(
    ("low", "high", "tick"),
    [
        (0.99999991, 0.99999999, "0.99999996"),
        (-1, 1, "0.0"),
        (1e-9, 5e-9, "3e-09"),
        (1e12, 1.0000004e12, "1.0000002e+12"),
        (1e-3, 1e4, "100"),
    ],
)
def test_ticks_stand_alone_with_no_offset_or_factor(low, high, tick):
    drawn = texts(plots.runs(spread(("a", (low,)), ("b", (high,)))))
    assert tick in drawn and len(drawn) == len(set(drawn))


@pytest.mark.parametrize("label", ["$x^2$", "$\\frac$", "<b>&amp;", "#000001", "日本語"])
def test_a_builds_name_is_drawn_as_typed(label):
    assert label in texts(plots.runs(spread((label, (1, 2)))))


@settings(max_examples=sample(25))
@given(st.lists(SERIES, min_size=1, max_size=3).map(tuple), st.lists(st.floats(allow_nan=False), max_size=1))
def test_any_numbers_that_a_script_gives_can_be_drawn_everywhere(series, bounds):
    chart = Chart("m", series, tuple(("min", bound) for bound in bounds))
    if len(chart.points) > 1:
        assert "step" in texts(plots.curves(chart))
        assert not any("nan" in line or "inf" in line for line in markdown.render([chart]).split("\n") if "[" in line)
        assert Console().render_lines(terminal.render([chart]))


def test_a_flaky_symptom_is_drawn_as_each_builds_share_of_failures():
    _, finding = moments(lambda at, _, chance: raises() if at >= 13 and chance.random() < 0.35 else {}, 20)[-1]
    (chart,) = searches.spreads(finding)
    assert [line.values for line in chart.lines] == [(row.failures / row.runs,) for row in finding.rows]
    ((before, after),), (corners,) = chart.changes, chart.levels
    assert [chart.lines[at].label.split()[0] for at in (before, after)] == ["1.12", "1.13"]
    assert corners[0][1] == 0 and 0.2 < corners[-1][1] < 0.5


def test_a_crowded_chart_keeps_the_builds_at_the_change_and_counts_the_rest(monkeypatch):
    monkeypatch.setattr(searches, "MAX_LINES", 4)
    _, finding = moments(lambda at, *_: measures(loss=1 + 9 * (at >= 5)), 10, **MEASURING)[-1]
    (chart,) = searches.spreads(finding)
    assert ([line.label for line in chart.lines], chart.left_out) == (["1.3", "1.4", "1.5", "1.6"], 6)


def test_a_fixed_bug_has_a_strip_for_its_start_and_one_for_its_fix():
    repository = Repository("..xxxxx..", tags={"1.0": 0, "1.1": 4, "1.2": 8})
    _, finding = moments(".x.", repository=repository, task={"mode": "bisect"})[-1]
    changes = [
        [(stop.label, stop.mark.word) for stop in strip.stops if stop.changes]
        for strip in searches.strips(finding, None)
    ]
    assert changes == [[("1.1", "fail"), ("1.2", "pass")], [(sha(2)[:10], "fail")], [(sha(7)[:10], "pass")]]
