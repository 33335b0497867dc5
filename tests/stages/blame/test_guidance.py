from collections import Counter

import pytest

from tests.support.merges import BISECT, between_commits, merged
from tests.support.samples import sample
from tests.support.simulation import MARKS, Repository, answer, sha, simulate


def commits_built(finding):
    return {int(probe.build[:6]) for probe in finding.trace if len(probe.build) == 40}


@pytest.mark.parametrize("slots", [1, 2])
@pytest.mark.parametrize("culprit", [1, 5, 6, 29, 30, 41, 49, 50, 51, 60])
def test_any_commit_is_found_whatever_the_weights_favour(culprit, slots):
    for finding in (
        between_commits(merged(culprit, weights={17: 500, 44: 200}), slots=slots),
        simulate(".x", repository=merged(culprit, weights={17: 500}), task=BISECT, slots=slots),
    ):
        assert finding.culprit.commit == sha(culprit)
        runs = {row.build: (row.outcome, row.runs >= 2) for row in finding.rows}
        assert runs[sha(culprit)] == ("fail", True)
        assert runs[sha({30: 5, 50: 29}.get(culprit, culprit - 1))] == ("pass", True)


def test_a_favourite_inside_a_merge_takes_the_ends_itself_and_its_parent():
    finding = between_commits(merged(41, weights={41: 500}))
    assert commits_built(finding) == {0, 40, 41, 60}
    assert answer(finding) == ("regression", sha(40), sha(41), None)


@pytest.mark.parametrize("slots", [1, 2])
def test_releases_stand_in_for_their_commits_and_are_confirmed_by_the_culprit(slots):
    repository = merged(41, weights={41: 500})
    finding = simulate(".x", repository=repository, good="1.0", bad="1.1", task=BISECT, slots=slots)
    assert commits_built(finding) == {40, 41}
    assert [row.runs for row in finding.rows if row.kind == "release"] == [2, 2]


@pytest.mark.parametrize("at_once", [1, 2])
@pytest.mark.parametrize("steady_runs", [1, 2])
def test_repeats_of_releases_that_were_put_off_still_count(steady_runs, at_once):
    runs = Counter()

    def flaky(position, *_):
        runs[position] += 1
        return MARKS[".x"[(position + max(0, runs[position] - steady_runs)) % 2]]

    repository = merged(41, weights={41: 500})
    finding = simulate(flaky, 2, repository=repository, good="1.0", bad="1.1", task=BISECT, slots=2, at_once=at_once)
    assert bool(finding.culprit) == (steady_runs == 2)


def test_releases_are_confirmed_in_full_where_no_commit_bears_them_out():
    repository = Repository("." * 61, tags={"1.0": 0, "1.1": 60})
    finding = simulate(".x", repository=repository, good="1.0", bad="1.1", task=BISECT)
    assert [remark.code for remark in finding.remarks] == ["wheels_differ"]
    assert sum(row.runs for row in finding.rows if row.kind == "release") >= 7
    assert len(commits_built(finding)) <= 5


def test_a_flaky_symptom_is_not_pinned_on_the_favourite():
    findings = [between_commits(merged(12, weights={20: 200}, rate=0.6), seed=seed) for seed in range(sample(30))]
    named = [finding.culprit.commit for finding in findings if finding.culprit]
    assert named.count(sha(12)) >= 0.93 * len(findings)


@pytest.mark.parametrize("lucky_runs", [1, 2, 3])
@pytest.mark.parametrize("slots", [1, 2])
def test_the_favourite_is_not_blamed_because_its_parent_passed_by_luck(lucky_runs, slots):
    repository = merged(12, weights={20: 200}, lucky_runs={19: lucky_runs})
    assert between_commits(repository, slots=slots).culprit.commit == sha(12)
