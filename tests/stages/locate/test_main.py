import pytest

from bot.present.document import Strong
from bot.present.titles import title
from bot.present.wording import culprit_line
from tests.support.simulation import Repository, answer, sha, simulate

AUTOMATIC = {"versions": None, "task": {"main_seconds": 300}}


def with_main(releases, commits, **options):
    """Release n is commit 2n."""
    repository = Repository(commits, tags={f"1.{minor}": 2 * minor for minor in range(len(releases))})
    return simulate(releases, repository=repository, **{**AUTOMATIC, **options})


def builds(finding):
    return [row.build for row in finding.rows if row.kind != "commit"]


@pytest.mark.parametrize(
    ("releases", "commits", "verdict", "said"),
    [
        (".x", "..xx.", ("fixed", "1.0", "1.1", "main"), "Fixed on main, not yet released"),
        ("..", "....x", ("regression", "1.1", "main", None), "Broken on main only"),
        (".x", "..xxx", ("regression", "1.0", "1.1", None), "Regression in lib 1.1"),
    ],
)
def test_a_verdict_ends_with_main(releases, commits, verdict, said):
    finding = with_main(releases, commits)
    assert (answer(finding), title(finding), builds(finding)[-1]) == (verdict, said, "main")
    assert [note.facts["commit"] for note in finding.notes if note.code == "main_is"] == [sha(4)]


def test_a_main_that_does_not_build_leaves_the_verdict_and_says_so():
    finding = with_main(".x", "..xx-")
    assert answer(finding) == ("regression", "1.0", "1.1", None)
    assert [(limit.code, limit.facts["builds"]) for limit in finding.verdict.limits] == [("no_evidence", ("main",))]


def test_a_main_that_fails_in_another_way_is_no_fix_and_no_regression():
    assert answer(with_main(".x", "..xx?"))[0::3] == ("regression", None)
    assert answer(with_main("..", "....?"))[0] != "regression"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"versions": "1.0,1.1"}, ["1.0", "1.1"]),
        ({"task": {"main_seconds": 0}}, ["1.0", "1.1"]),
        ({"task": {"main_seconds": 300, "profile": {"needs_build_line": True}}}, ["1.0", "1.1"]),
        ({"versions": "1.1,main", "task": {}}, ["1.1", "main"]),
        ({"versions": "master", "task": {}}, ["main"]),
    ],
)
def test_main_is_run_when_named_or_when_no_range_is_given(options, expected):
    assert builds(with_main(".x", "..xx.", **options)) == expected


def test_a_bisect_of_a_fixed_bug_names_the_commit_that_broke_it_and_the_one_that_fixed_it():
    finding = with_main(".x", ".xxx...", task={"main_seconds": 300, "mode": "bisect"})
    assert (finding.culprit.commit, finding.culprit.fixes) == (sha(1), False)
    assert (finding.fix.commit, finding.fix.fixes, finding.fix.pull_request) == (sha(4), True, 4)
    assert [span.text for span in culprit_line(finding) if isinstance(span, Strong)] == ["Culprit:", "Fixed by"]


def test_a_bug_with_no_known_start_has_its_fix_in_both_fields_and_says_it_once():
    finding = with_main("xx", "xxxx.", task={"main_seconds": 300, "mode": "bisect"})
    assert finding.fix == finding.culprit and finding.fix.commit == sha(4)
    assert [span.text for span in culprit_line(finding) if isinstance(span, Strong)] == ["Fixed by"]
