import json
import time
from types import SimpleNamespace

import pytest

from bot.campaigns.sweep import posting
from bot.campaigns.sweep.issues import issues_of
from bot.github.issues import REPOSITORY
from bot.inputs.tasks import issues_at
from bot.model.finding import Finding, Verdict
from bot.present.backlog import entry_of
from tests.support.github import CREATIONS_BY_SECONDS, TOKEN
from tests.support.history import CODE
from tests.support.index import DOUBLES
from tests.support.processes import reprobot

REPORT = f"It triples.\n```python\n{DOUBLES}```"


@pytest.fixture(autouse=True)
def api(home, github, index, monkeypatch):
    monkeypatch.setenv("REPROBOT_GITHUB_API_URL", github.address)
    index.add_releases("lib", ".x")


def swept(*options, **keywords):
    done = reprobot("sweep", "acme/lib", "--json", *options, **keywords)
    assert done.returncode == 0, done.stderr
    return {finding["source"]: finding["verdict"]["kind"] for finding in json.loads(done.stdout)["findings"]}


def listed(state="open", labels=(), limit=None, on_wait=print):
    return issues_of(issues_at(REPOSITORY.fullmatch("acme/lib"), ""), {}, state, labels, limit, on_wait)


def test_a_sweep_writes_nothing_and_asks_again_only_about_threads_that_changed(github):
    bug, prose = (
        github.open_issue(REPORT, user={"login": "reporter"}),
        github.open_issue("Odd.", user={"login": "other"}),
    )
    github.say(bug, "Still so.", "reporter")
    github.say(prose, "Very.", "other")
    assert swept() == {bug: "regression", prose: "inconclusive"}
    github.say(prose, f"This shows it:\n```python\n{DOUBLES}```", "other")
    github.requests.clear()
    assert swept() == {bug: "regression", prose: "regression"}
    assert [path for _, path, *_ in github.requests if "comments" in path] == [
        f"/repos/acme/lib/issues/{prose}/comments"
    ]
    assert not github.writes()


@pytest.mark.slow
def test_post_says_each_answer_once_and_keeps_one_label(github, index):
    bug, prose = github.open_issue(REPORT, title="Half a pair: \ud83d"), github.open_issue("Odd.")
    assert "needs REPROBOT_GITHUB_TOKEN" in reprobot("sweep", "acme/lib", "--post").stderr
    for _ in range(2):
        swept("--post", env={"REPROBOT_GITHUB_TOKEN": TOKEN})
    assert ["Regression in lib 1.1" in body for body in github.bodies(bug)] == [True] and not github.bodies(prose)
    assert github.issues[bug]["labels"] == ["repro: regression"]
    index.add("lib", "1.2", CODE["."], on=2)
    swept("--post", env={"REPROBOT_GITHUB_TOKEN": TOKEN})
    assert "Fixed in lib 1.2" in github.bodies(bug)[1] and github.issues[bug]["labels"] == ["repro: fixed"]
    index.projects["lib"].popitem()
    swept("--post", env={"REPROBOT_GITHUB_TOKEN": TOKEN})
    assert "Regression in lib 1.1" in github.bodies(bug)[2] and github.issues[bug]["labels"] == ["repro: regression"]


def test_issues_are_listed_a_hundred_to_a_request_and_pull_requests_are_left_out(github):
    for number in range(250):
        github.open_issue(labels=["bug"] * (number % 2), state="open" if number else "closed")
    github.open_pull("base", "head")
    assert len(listed()) == 249
    assert sum("issues" in path for _, path, *_ in github.requests) == 3
    assert [item.source for item in listed(labels=["bug"], limit=2)] == [250, 248]
    assert [item.source for item in listed("closed")] == [1]


def test_a_rate_limit_is_waited_out(github):
    github.open_issue()
    faults, waits = [429], []
    github.fault = lambda method, path: faults.pop() if faults and path.endswith("/issues") else None
    assert len(listed(on_wait=waits.append)) == 1 and waits[0] == 1


def test_posts_keep_within_githubs_limits_even_across_restarts(github, monkeypatch):
    github.open_issue(REPORT)
    issues, clock = issues_at(REPOSITORY.fullmatch("acme/lib"), ""), SimpleNamespace(now=1e9)
    monkeypatch.setattr(posting, "time", SimpleNamespace(**vars(time) | {"time": lambda: clock.now}))
    runs, task, moments = issues.context.runs, listed()[0].read(), []
    for numbers in (range(100), range(100, 300)):
        poster = posting.Posting(issues)
        for number in numbers:
            finding = Finding(run_id=runs.create(task, "sweep"), verdict=Verdict(kind="always_fails"))
            runs.save_finding(finding)
            poster.add(entry_of(number, "", None, finding))
        while waiting := len(poster.waiting):
            poster.release()
            moments += [clock.now] * (waiting - len(poster.waiting))
            clock.now += 5
    assert len(moments) == 300
    for seconds, most in CREATIONS_BY_SECONDS.items():
        assert 3 * max(sum(start <= each < start + seconds for each in moments) for start in moments) <= most
