import pytest

from tests.support.index import DOUBLES


@pytest.fixture
def number(github, repository):
    github.repo["clone_url"], github.files[".github/repro/doubles.py"] = str(repository.path), DOUBLES
    base, head = repository.commits(".x")
    number = github.open_pull(base, head, fork="stranger/lib")
    repository.git("update-ref", f"refs/pull/{number}/head", head)
    return number


def push(github, number):
    head = github.pulls[number]["head"]
    head["sha"], head["repo"]["pushed_at"] = "b" * 40, github.now()


def test_a_label_on_a_forks_pull_request_starts_one_check(github, gate, number):
    assert gate("workflow_run", github.relayed_event(number, label="bug")).outputs == {}
    gate("workflow_run", github.relayed_event(number, label="repro")).finish()
    assert [status["state"] for status in github.statuses] == ["pending", "failure"]
    assert gate("workflow_run", github.relayed_event(number, by="stranger")).outputs == {}
    assert "repro" in github.issues[number]["labels"]


@pytest.mark.parametrize("by", ["stranger", "maintainer"])
def test_a_head_that_was_pushed_after_the_label_never_runs_whoever_starts_the_relay(github, gate, number, by):
    github.relayed_event(number, label="repro")
    push(github, number)
    assert gate("workflow_run", github.relayed_event(number, by=by)).outputs == {}
    assert github.issues[number]["labels"] == [] and "add the label `repro` again" in github.bodies(number)[0]


def test_a_strangers_label_starts_nothing(github, gate, number):
    assert gate("workflow_run", github.relayed_event(number, by="stranger", label="repro")).outputs == {}
