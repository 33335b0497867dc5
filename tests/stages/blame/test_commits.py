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


@pytest.mark.parametrize("guided", [True, False])
@pytest.mark.parametrize(("marks", "good", "bad"), [("..xxxxxxxx.xx", 0, 12), ("xx........x..", 12, 0)])
def test_a_change_that_is_undone_gives_way_to_the_one_that_lasts(marks, good, bad, guided):
    finding = between_commits(Repository(marks, undoing=[10]), good, bad, guided=guided)
    assert finding.culprit.commit == (finding.verdict.first_fixed or finding.verdict.first_bad) == sha(11)


def test_a_change_must_last_past_its_own_release_to_the_bad_one():
    repository = Repository("..xx.xx", tags={"1.0": 0, "1.1": 3, "1.2": 6}, undoing=[4])
    assert simulate(".xx", repository=repository, good="1.0", bad="1.2", task=BISECT).culprit.commit == sha(5)


def test_where_the_commit_that_undoes_it_does_not_build_the_next_is_run():
    assert between_commits(Repository("..xxxxxxxx-.xx", undoing=[10])).culprit.commit == sha(12)


def test_no_commit_is_named_until_those_that_may_undo_it_have_run():
    repository = Repository("..xxxxxxxx.xx", undoing=[10])
    named = [between_commits(repository, max_probes=most).culprit for most in range(4, 14)]
    assert sha(2) not in [culprit.commit for culprit in named if culprit]
