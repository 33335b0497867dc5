import pytest

from tests.support.github import TOKEN
from tests.support.index import DOUBLES


@pytest.fixture
def propose(github, repository):
    """Opens a pull request from a fork: its head is on no branch."""
    github.repo["clone_url"] = str(repository.path)
    github.files[".github/repro/doubles.py"] = DOUBLES
    base = repository.commits(".")[0]

    def propose(mark, number=None):
        repository.git("checkout", "--detach", base)
        head = repository.commits(mark, f"PullRequest {github.now()}")[0]
        number = number or github.open_pull(base, head, fork="stranger/lib")
        github.pulls[number]["head"]["sha"] = head
        repository.git("update-ref", f"refs/pull/{number}/head", head)
        repository.git("checkout", "main")
        return number, head

    return propose


@pytest.mark.parametrize(
    ("mark", "conclusion", "title"),
    [
        (".", "success", "No change beyond noise"),
        ("x", "failure", "Breaks it"),
        ("!", "action_required", "Could not run"),
    ],
)
def test_a_label_starts_a_check(bot, github, propose, mark, conclusion, title):
    number, head = propose(mark)
    github.pull_event(number, "labeled", label="repro")
    bot.settle()
    (check,) = github.checks(head)
    assert (check["conclusion"], check["output"]["title"]) == (conclusion, title)
    assert "(before)" in check["output"]["summary"]


def test_other_labels_start_nothing_and_an_unknown_suite_is_never_green(bot, github, propose):
    number, head = propose(".")
    for label in ("bug", "repro: regression", "repro:gpu"):
        github.pull_event(number, "labeled", label=label)
    bot.settle()
    assert [(check["name"], check["conclusion"]) for check in github.checks(head)] == [
        ("reprobot: gpu", "action_required")
    ]


@pytest.mark.parametrize(
    ("pusher", "conclusion", "labels"), [("maintainer", "failure", ["repro"]), ("stranger", "action_required", [])]
)
def test_a_push_cancels_and_carries_the_label_only_with_rights(bot, github, propose, pusher, conclusion, labels):
    number, old = propose(".")
    github.pull_event(number, "labeled", label="repro")
    bot.answer()
    _, new = propose("x", number)
    github.pull_event(number, "synchronize", by=pusher)
    bot.settle()
    assert [check["conclusion"] for check in github.checks(old) + github.checks(new)] == ["cancelled", conclusion]
    assert github.issues[number]["labels"] == labels


@pytest.mark.parametrize("event", ["check_run", "check_suite"])
def test_the_re_run_buttons_work_for_people_with_rights(bot, github, propose, event):
    number, head = propose(".")
    github.pull_event(number, "labeled", label="repro")
    bot.settle()
    check = {"head_sha": head, "pull_requests": [], **({"name": "reprobot"} if event == "check_run" else {})}
    for by in ("stranger", "maintainer"):
        github.deliver(event, github.payload(by, action="rerequested", **{event: check}))
    bot.settle()
    assert [check["conclusion"] for check in github.checks(head)] == ["success", "success"]


def test_an_unanswered_write_never_doubles_the_check(bot, github, propose):
    number, head = propose(".")
    faults = iter(["lose"])
    github.fault = lambda method, path: next(faults, None) if path.endswith("lib/check-runs") else None
    github.pull_event(number, "labeled", label="repro")
    bot.settle()
    assert [check["conclusion"] for check in github.checks(head)] == ["success"]


def test_with_a_token_it_is_a_status_and_a_comment(start_bot, github, propose):
    bot = start_bot(REPROBOT_GITHUB_APP_ID="", REPROBOT_GITHUB_PRIVATE_KEY="", REPROBOT_GITHUB_TOKEN=TOKEN)
    number, head = propose("x")
    github.pull_event(number, "labeled", label="repro")
    bot.settle()
    assert [(status["sha"], status["state"]) for status in github.statuses] == [(head, "pending"), (head, "failure")]
    assert ["Breaks it" in body for body in github.bodies(number)] == [True]


def test_repro_on_a_pull_request_tests_the_head_that_the_person_saw(bot, github, propose):
    number, _ = propose("x")
    github.comment(number, "/repro")
    bot.settle()
    github.comment(number, "/repro")
    github.pulls[number]["head"]["repo"]["pushed_at"] = github.now()
    bot.settle()
    first, second = github.bodies(number)
    assert "Breaks it" in first and "pushed to after this command" in second


def test_a_private_repositorys_source_travels_as_a_blob_and_its_page_needs_the_token(bot, github, propose):
    github.repo["private"] = True
    number, head = propose("x")
    github.pull_event(number, "labeled", label="repro")
    bot.settle()
    (check,) = github.checks(head)
    (run,) = bot.context.runs.recent(9)
    assert check["conclusion"] == "failure"
    assert all(record.environment.source.archive for record in bot.context.runs.records(run.id).values())
    assert bot.web.get(check["details_url"].removeprefix("http://bot")).status_code == 200
    for path in ("", "?token=wrong", "/bundle"):
        assert bot.web.get(f"/runs/{run.id}{path}").status_code == 404
