"""What other people's text can cost."""

import os
import re
import threading

import pytest

from bot.github import comments
from bot.github.bounded import TOO_COSTLY, bounded
from bot.recipe.errors import BadInput
from tests.support.faults import HOSTILE
from tests.support.loopback import eventually


@pytest.mark.parametrize(
    "call", [(re.fullmatch, "(a+)+b", "a" * 99), (bytearray, 500 * 1000**2)], ids=["endless", "large"]
)
def test_a_costly_call_ends_in_a_message_and_the_next_one_works(call):
    with pytest.raises(BadInput, match=TOO_COSTLY):
        bounded(*call)
    assert bounded(os.getppid) == os.getpid()


def test_a_bug_or_a_killed_parser_is_not_blamed_on_the_text():
    with pytest.raises(ChildProcessError, match="ZeroDivisionError"):
        bounded(divmod, 1, 0)
    with pytest.raises(ChildProcessError, match="status -9"):
        bounded(os.kill, bounded(os.getpid), 9)


def test_a_strangers_comment_is_never_parsed(bot, github, issue, monkeypatch):
    parsed = []
    monkeypatch.setattr(comments, "bounded", lambda *call: parsed.append(call))
    for body in ("```\n/repro\n```", "Try `/repro`."):
        github.comment(issue, body, by="stranger")
    bot.settle()
    assert not github.bodies(issue)
    for body in HOSTILE:
        github.comment(issue, body, by="stranger")
    bot.settle()
    assert (parsed, github.bodies(issue)[0].count("Only people with rights")) == ([], 1)


@pytest.mark.parametrize("body", HOSTILE, ids=range(len(HOSTILE)))
def test_a_hostile_text_that_a_maintainer_approves_gets_one_reply(bot, github, body):
    issue = github.open_issue(body)
    github.comment(issue, "/repro")
    bot.answer()
    assert len(github.bodies(issue)) == 1 and not bot.inbox.deliveries.waiting()


def test_a_repository_that_keeps_one_thread_busy_holds_up_no_other(bot, github, issue):
    held, release = threading.Event(), threading.Event()

    def hold(method, path):
        if path.startswith("/repos/slow/"):
            held.set()
            release.wait(60)

    github.fault = hold
    for _ in range(2):
        event = github.comment_event(github.open_issue(), "/repro help")
        github.deliver("issue_comment", {**event, "repository": {"full_name": "slow/lib"}})
    github.comment(issue, "/repro help")
    slow = threading.Thread(target=bot.inbox.work)
    slow.start()
    eventually(held.is_set)
    bot.answer()
    answered = [len(github.bodies(number)) for number in github.issues]
    release.set()
    slow.join()
    assert answered == [1, 0, 0]


@pytest.mark.parametrize(
    "settings", ["min_role: admin\nauto_bisekt: true", "min_role: admin\n" + "#" * 2**20], ids=["typo", "size"]
)
def test_settings_that_cannot_be_read_grant_nothing(bot, github, issue, settings):
    github.comment(issue, "/repro")
    bot.answer()
    github.files[".github/repro.yml"] = settings
    github.comment(issue, "/repro cancel", by="triager")
    bot.answer()
    assert [run.state for run in bot.context.runs.recent(9)] == ["open"]
    assert "`.github/repro.yml`" in github.bodies(issue)[1]
