import pytest

from bot.model.target import Target
from bot.targets import candidates
from tests.support.simulation import MARKS, Repository, answer, release, sha, simulate

BISECT = {"mode": "bisect"}


def between_commits(repository, good=0, bad=None, **task):
    bad = len(repository.marks) - 1 if bad is None else bad
    return simulate(".", repository=repository, good=sha(good), bad=sha(bad), task=BISECT | task)


def between_releases(marks, releases=".x", **options):
    repository = Repository(marks, tags={"1.0": 0, "1.1": len(marks) - 1})
    return simulate(releases, repository=repository, **{"task": BISECT, **options})


def remarks(finding):
    return [remark.code for remark in finding.remarks]


@pytest.mark.parametrize("first_bad", [1, 17, 39])
def test_a_boundary_between_releases_is_followed_to_its_commit_and_pull_request(first_bad):
    finding = between_releases("." * first_bad + "x" * (40 - first_bad))
    assert answer(finding) == ("regression", "1.0", "1.1", None)
    assert (finding.culprit.commit, finding.culprit.pull_request) == (sha(first_bad), first_bad)


def test_a_run_goes_on_to_commits_only_when_asked():
    assert between_releases(".x", task={}).culprit is None
    assert between_releases(".x", task={"auto_bisect": True}).culprit.commit == sha(1)


def test_a_fix_is_followed_too():
    culprit = between_releases("xxx..", "x.").culprit
    assert (culprit.commit, culprit.fixes) == (sha(3), True)


def test_commits_that_give_no_evidence_leave_a_range():
    finding = between_commits(Repository("...--xxx"))
    assert finding.culprit.commits == (sha(3), sha(4), sha(5))
    assert remarks(finding) == ["suspects_skipped"]


def test_ends_that_agree_when_built_from_source_name_no_culprit():
    finding = between_releases("....")
    assert (finding.culprit, remarks(finding)) == (None, ["wheels_differ"])


def test_a_merge_is_entered():
    repository = Repository("...xxxx", parents={2: [0], 5: [1, 4]})
    assert between_commits(repository).culprit.commit == sha(3)


def test_a_merge_whose_branch_is_innocent_stays_the_culprit():
    repository = Repository(".....xx", parents={2: [0], 5: [1, 4]})
    assert between_commits(repository).culprit.commit == sha(5)


def test_a_spent_budget_leaves_a_range_that_holds_the_culprit():
    finding = between_commits(Repository("." * 70 + "x" * 58), max_probes=6)
    assert finding.culprit.kind == "range"
    assert sha(70) in finding.culprit.commits
    assert finding.verdict.limits[-1].code == "probe_limit"


def test_a_bisect_narrows_to_two_nightlies_first():
    def world(position, probe, _):
        night = probe.environment.wheel.version.partition(".dev")[2]
        return MARKS["x" if (int(night) >= 4 if night else position) else "."]

    nightlies = tuple(release(f"1.1.dev{night}", kind="nightly") for night in range(9))
    finding = simulate(world, 2, good="1.0", bad="1.1", catalog={"nightlies": nightlies}, task=BISECT)
    assert answer(finding) == ("regression", "1.1.dev3", "1.1.dev4", None)
    assert remarks(finding) == ["name_the_repository"]


@pytest.mark.parametrize(("marks", "kind"), [(".x", "regression"), ("x.", "fixed"), (".-", "inconclusive")])
def test_a_pull_request_is_set_against_its_base(marks, kind):
    task = {"mode": "check", "pull_request": {"base": sha(0), "head": sha(1)}}
    assert simulate(".", repository=Repository(marks), task=task).verdict.kind == kind


def test_a_long_history_costs_candidates_only_for_the_commits_that_are_looked_at(monkeypatch):
    made = set()
    monkeypatch.setattr(
        candidates, "Target", lambda build, *rest, **more: made.add(build) or Target(build, *rest, **more)
    )
    assert between_commits(Repository("." * 3000 + "x" * 2000)).culprit.commit == sha(3000)
    assert len(made) < 50
