import itertools
import re

import pytest

from bot.cli.progress import Journal
from bot.present import markdown, terminal
from bot.present.compose import compose, compose_checks
from bot.present.progress import InHand, Now, stage_of
from runners.contract import Progress
from tests.support import scenes
from tests.support.scenes import MEASURING, moments
from tests.support.simulation import PASS, Repository, installed, raises


def in_hand(course, seconds=200, **options):
    """Each finding of a run that is going, with the probe that was handed out next."""
    for (before, finding), (after, _) in itertools.pairwise(course):
        probes = [InHand(record.target, record.purpose) for record in after.records[len(before.records) :]]
        yield finding, Now(seconds, probes, **options)


def test_a_comment_has_the_stage_the_time_the_range_an_estimate_and_the_build_in_hand():
    course = in_hand(moments("." * 21 + "x" * 19, seconds=59), coarse=True)
    finding, now = next(each for each in course if len(each[0].trace) == 3)
    assert markdown.render(compose(finding, now=now)).startswith(
        "**Provisional: a regression, in lib 1.39 at the latest.** Further runs may overturn this.\n\n"
        "**Running: searching the releases.** 3 runs done in 3 min. "
        "So far the change lies between 1.19 and 1.39 (20 releases left). About 9 min more for this stage.\n\n"
        "- ⏳ 1.29 cpu splits the 20 candidates\n\n| lib |"
    )
    both = markdown.render(compose_checks([finding, finding], {finding.run_id: now}))
    assert "| ⏳ searching the releases |" in both and "1.29 cpu splits" in both


def test_a_comment_does_not_change_with_each_second():
    course = moments("..xx")
    for finding, now in in_hand(course):
        texts = {markdown.render(compose(finding, now=Now(seconds, now.in_hand, coarse=True))) for seconds in (1, 50)}
        assert len(texts) == 1


def test_the_stages_of_a_bisect_are_named_in_their_order():
    repository = Repository("." * 9 + "x" * 8, tags={"1.1": 0, "1.2": 16})
    course = moments("..xx", repository=repository, dependencies={"dep": [1, 1, 2, 2]}, task={"mode": "bisect"})
    stages = [stage for stage, _ in itertools.groupby(stage_of(*each) for each in in_hand(course) if each[1].in_hand)]
    assert stages[:3] == ["searching the releases", "searching the dependencies", "searching the commits"]


def test_a_search_through_a_dependency_counts_its_releases():
    course = moments(
        lambda _, probe, __: raises() if int(installed(probe, "dep")) > 20 else PASS, 2, dependencies={"dep": [1, 33]}
    )
    said = [markdown.render(compose(finding, now=now)) for finding, now in in_hand(course)]
    assert [int(left) for text in said for left in re.findall(r"(\d+) releases of the dependency", text)] == [
        32,
        16,
        8,
        4,
        2,
    ]


@pytest.mark.parametrize("marks", ["...xx", "." * 7 + "x" * 33, "." * 150 + "x" * 50])
def test_with_no_noise_the_estimate_is_near_what_the_rest_of_the_search_takes(marks):
    course = moments(marks, seconds=60)
    seconds = [decision.seconds for decision in course[-1][1].trace]
    going = [finding for _, finding in course[:-1] if finding.searches and finding.searches[0].boundaries]
    ratios = [(finding.searches[0].seconds_left or 0) / sum(seconds[len(finding.trace) :]) for finding in going]
    assert len(ratios) > 4 and all(0.7 < ratio < 1.5 for ratio in ratios)


def test_no_build_is_said_to_pass_while_a_metric_may_still_fail_it():
    journal, course = Journal(), list(in_hand(moments(scenes.fourth_metric, 2, **MEASURING)))
    lines = [terminal.line(line).plain for each in course for line in journal.news(*each)]
    assert sum(line.startswith("1.1 cpu: ran, ") and "val_accuracy 0.496631" in line for line in lines) > 1
    assert not any("pass" in text for text in (*lines, *(markdown.render(compose(each)) for each, _ in course)))


def test_a_log_is_never_quiet_for_long_and_says_what_the_runner_is_doing():
    finding, now = next(each for each in in_hand(moments("..xx")) if each[1].in_hand)
    progress = Progress(probe_id="p", stage="running", metrics={"loss": 0.25})
    journal, busy = Journal(), [InHand(now.in_hand[0].target, now.in_hand[0].purpose, progress)]
    news = {seconds: journal.news(finding, Now(seconds, busy)) for seconds in range(100)}
    assert [seconds for seconds, lines in news.items() if lines] == [0, 30, 60, 90]
    assert terminal.line(news[90][-1]).plain.endswith(": running, loss 0.25")
