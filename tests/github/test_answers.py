"""Every command gets its answer, on the script that was approved last."""

import pytest

from bot.github import publisher, pulls
from bot.github.client import GitHubError
from bot.github.redelivery import ask_for_missed
from tests.support.github import TOKEN
from tests.support.index import DOUBLES

CORRECTED = "import lib\nassert lib.double(0) == 0\n"


def scripts(bot):
    return [bot.context.runs.task(run.id).recipe.script for run in bot.context.runs.recent(9)][::-1]


def test_a_corrected_script_holds_and_supersedes_until_it_is_retracted(bot, github, issue):
    for command in ("/repro", f"/repro\n```python\n{CORRECTED}```"):
        github.comment(issue, command)
        bot.settle()
    assert "**Superseded.**" in github.bodies(issue)[0]
    assert github.issues[issue]["labels"] == ["repro: not reproduced"]
    for command in ("/repro bisect 1.0 1.1", "/repro versions=1.1"):
        github.comment(issue, command)
        bot.answer()
    assert scripts(bot) == [DOUBLES, CORRECTED, CORRECTED, CORRECTED]
    assert "script of an earlier command" in github.bodies(issue)[2]
    (post, *_) = bot.context.posts.on_issue("acme/lib", issue)
    settings = bot.context.settings(post.repository)
    checked = pulls.recipes_for(bot.context, post, settings, {"body": f"Fixes #{issue}"}, "default")
    assert [recipe.script for recipe in checked.values()] == [CORRECTED]
    for command in ("/repro cancel", "/repro retract"):
        github.comment(issue, command)
        bot.settle()
    assert "**Superseded.**" not in github.bodies(issue)[0]
    assert github.issues[issue]["labels"] == ["repro: regression"]


def test_a_bisect_keeps_what_was_approved_and_a_run_reads_the_issue_again(bot, github, issue):
    github.comment(issue, "/repro fails_with=got")
    github.issues[issue]["body"] = f"```python\n{CORRECTED}```"
    for command in ("/repro bisect", "/repro"):
        github.comment(issue, command)
    bot.answer()
    assert scripts(bot) == [DOUBLES, DOUBLES, CORRECTED]
    assert bot.context.runs.task(bot.context.runs.recent(2)[1].id).recipe.fails_with == "got"


def test_code_that_a_command_mentions_in_a_sentence_is_not_its_script(bot, github, issue):
    github.comment(issue, "/repro\n\nThanks, `lib.double(2)` does look wrong:\n```\nAssertionError: got 6\n```")
    bot.answer()
    assert scripts(bot) == [DOUBLES]


def test_the_verdict_is_posted_though_the_bots_comment_was_deleted(bot, github, issue):
    github.comment(issue, "/repro")
    bot.answer()
    github.comments.clear()
    bot.settle()
    assert ["Regression in lib 1.1" in body for body in github.bodies(issue)] == [True]


def test_a_rename_loses_neither_the_verdict_nor_the_issues_history(bot, github, issue, undated_index):
    github.files[".github/repro.yml"] = f"package: lib\nnightly_index: {undated_index.url}"
    comment = github.comment(issue, "/repro")
    github.comment(issue, "/repro watch")
    bot.answer()
    github.rename("acme/library")
    bot.settle()
    assert "Regression in lib 1.1" in github.bodies(issue)[0]
    assert github.issues[issue]["labels"] == ["repro: regression"]
    github.comment(issue, "/repro\n\nThanks.", action="edited", comment_id=comment)
    for command in ("/repro retract", "/repro unwatch"):
        github.comment(issue, command)
    bot.settle()
    verdict, _, unwatched = github.bodies(issue)
    assert "**Retracted.**" in verdict and "No longer watching" in unwatched
    assert [each.name for each in bot.context.watches.repositories()] == ["acme/library"]


def test_a_handler_that_keeps_failing_says_so(bot, github, issue, monkeypatch):
    monkeypatch.setattr("bot.github.inbox.BUG_RETRY_SECONDS", 0)
    monkeypatch.setattr(bot.context, "task", lambda *_, **__: 1 / 0)
    github.files[".github/repro/doubles.py"] = DOUBLES
    github.comment(issue, "/repro")
    github.pull_event(github.open_pull("a" * 40, "b" * 40), "labeled", label="repro")
    bot.settle()
    assert ["an error in reprobot" in body for body in github.bodies(issue)] == [True]
    assert [check["conclusion"] for check in github.checks("b" * 40)] == ["action_required"]


def test_a_report_that_cannot_be_laid_out_says_so(bot, github, issue, monkeypatch):
    monkeypatch.setattr("bot.github.content.compose", lambda _: 1 / 0)
    github.comment(issue, "/repro")
    bot.answer()
    assert ["cannot be shown" in body for body in github.bodies(issue)] == [True]


def test_a_stored_task_that_cannot_be_read_ends_its_own_run_alone(bot, github, issue):
    other = github.open_issue(github.issues[issue]["body"])
    for number in (issue, other):
        github.comment(number, "/repro")
    bot.answer()
    bot.context.database.execute("UPDATE tasks SET task = '{\"mode\": 7}' WHERE rowid = 1")
    bot.settle()
    assert "stored run cannot be read" in github.bodies(issue)[0] and "Regression" in github.bodies(other)[0]


def test_a_token_that_cannot_check_rights_says_so_once(start_bot, github, issue):
    bot = start_bot(REPROBOT_GITHUB_APP_ID="", REPROBOT_GITHUB_PRIVATE_KEY="", REPROBOT_GITHUB_TOKEN=TOKEN)
    github.token_can_push = False
    for _ in range(2):
        github.comment(issue, "/repro")
    bot.settle()
    assert ["needs push access" in body for body in github.bodies(issue)] == [True]


def test_progress_gives_way_to_verdicts_when_writes_run_short(bot, github, issue, monkeypatch):
    monkeypatch.setattr(publisher, "PROGRESS_DELAYS", (0,) * 99)
    monkeypatch.setattr(publisher, "WRITES_FOR_PROGRESS", {3600: 1})
    github.comment(issue, "/repro")
    bot.answer()
    bot.settle()
    edits = [body["body"] for method, _, _, body in github.writes() if method == "PATCH"]
    assert ["Regression in lib 1.1" in body for body in edits] == [True]


def miss(github, event, payload):
    send, github.send = github.send, lambda *_: 0
    github.deliver(event, payload)
    github.send = send


def test_only_missed_deliveries_that_matter_are_asked_for_and_a_rate_limit_stops_the_asking(bot, github, issue):
    github.comment(issue, "/repro help")
    for _ in range(2):
        miss(github, "issue_comment", github.comment_event(issue, "/repro help"))
    for _ in range(100):  # they push the others to the second page
        miss(github, "check_run", {"action": "completed"})
    github.fault = lambda method, path: 429 if path.endswith("/attempts") else None
    with pytest.raises(GitHubError) as limited:
        ask_for_missed(bot.context.client, bot.inbox.deliveries)
    assert (limited.value.wait, len(github.writes())) == (1, 1)
    github.fault = lambda *_: None
    assert ask_for_missed(bot.context.client, bot.inbox.deliveries) == 2


def test_the_list_of_deliveries_is_read_back_only_to_the_last_pass(bot, github, monkeypatch):
    monkeypatch.setattr("bot.github.redelivery.OVERLAP_SECONDS", 0)
    for _ in range(250):
        miss(github, "check_run", {"action": "completed"})
    for _ in range(2):
        ask_for_missed(bot.context.client, bot.inbox.deliveries)
    assert len(github.requests) == 3 + 1
