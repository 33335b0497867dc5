import json
import re

import pytest

from tests.support.github import TOKEN, signed
from tests.support.index import DOUBLES
from tests.support.loopback import eventually
from tests.support.processes import SHARED


def test_one_comment_goes_from_queued_to_the_verdict_and_labels_the_issue(bot, github, issue):
    github.comment(issue, "/repro", by="triager")
    bot.answer()
    assert "Queued" in github.bodies(issue)[0]
    bot.settle()
    (body,) = github.bodies(issue)
    assert "**Regression in lib 1.1.** Passes on 1.0." in body and "`reprobot replay " in body
    assert github.issues[issue]["labels"] == ["repro: regression"]
    assert len(github.writes()) <= 10


def test_strangers_get_one_short_reply_and_no_run(bot, github, issue):
    for _ in range(3):
        github.comment(issue, "/repro", by="stranger")
    bot.settle()
    assert ["Only people with rights" in body for body in github.bodies(issue)] == [True]
    assert not bot.context.runs.recent(1)


def test_all_strangers_share_one_small_allowance_that_outlasts_a_restart(start_bot, github):
    for _ in range(2):
        bot = start_bot()
        for number in range(8):
            github.comment(github.open_issue(), "/repro", by=f"stranger{number}")
        bot.settle()
    github.comment(1, "/repro help")
    bot.settle()
    assert len(github.writes()) == 10 + 1 and "Write `/repro`" in github.bodies(1)[-1]


def test_half_a_surrogate_pair_is_read_as_a_replacement_character(bot, github, caplog):
    half = "\ud83d"
    github.rename(f"acme/lib{half}")
    assert github.deliver("issue_comment", github.comment_event(github.open_issue(), "/repro", by="a[bot]")) == 202
    github.repo["full_name"], github.old_names = "acme/lib", set()
    issue = github.open_issue(f"It says {half}.", title=f"Wrong {half}", user={"login": "reporter"})
    github.say(issue, f"```python\nimport lib\nassert lib.name() == '{half}'\n```", "reporter")
    github.comment(issue, f"/repro\n\nThanks {half}")
    bot.answer()
    (run,) = bot.context.runs.recent(9)
    assert "'\N{REPLACEMENT CHARACTER}'" in bot.context.runs.task(run.id).recipe.script
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_the_role_and_the_labels_are_settings(bot, github, issue):
    github.files[".github/repro.yml"] = "min_role: write\nlabels: {regression: 'module: a/b'}"
    github.comment(issue, "/repro", by="triager")
    github.comment(issue, "/repro")
    bot.settle()
    assert len(bot.context.runs.recent(9)) == 1
    assert github.issues[issue]["labels"] == ["module: a/b"]
    github.comment(issue, "/repro versions=1.0")
    bot.settle()
    assert github.issues[issue]["labels"] == ["repro: not reproduced"]


@pytest.mark.parametrize(
    ("body", "by"), [("/repro", "other[bot]"), ("> /repro", "maintainer"), ("use `/repro`", "maintainer")]
)
def test_bots_quotes_and_code_spans_start_nothing(bot, github, issue, body, by):
    github.roles["other[bot]"] = "admin"
    github.comment(issue, body, by=by)
    bot.settle()
    assert not github.writes()


def test_what_runs_is_the_text_as_it_stood(bot, github, issue):
    comment = github.comment(issue, "/repro")
    github.issues[issue]["body"] = "```python\nimport lib\nprint('edited')\n```"
    github.comment(issue, "/repro\n\nThanks for the report.", action="edited", comment_id=comment)
    github.comment(issue, "/repro rerun")
    bot.settle()
    assert [bot.context.runs.task(run.id).recipe.script for run in bot.context.runs.recent(9)] == [DOUBLES, DOUBLES]


def test_a_command_in_store_format_1_runs_again_only_when_more_than_its_prose_is_edited(bot, github, issue):
    command = "/repro versions=1.0\n```python\nimport lib\n```"
    comment = github.comment(issue, command)
    bot.answer()
    (post,) = bot.context.posts.on_issue("acme/lib", issue)
    as_stored = "1df93d52dd02b561f3fab31b30026a09b2806451f930a90eb3444d13355c1112"
    bot.context.posts.put(post.model_copy(update={"digest": as_stored}))
    for edited, runs in ((f"{command}\nThanks.", 1), (command.replace("1.0", "1.1"), 2)):
        github.comment(issue, edited, action="edited", comment_id=comment)
        bot.answer()
        assert len(bot.context.runs.recent(9)) == runs


@pytest.mark.parametrize(
    ("command", "settings", "reply"),
    [
        ("/repro devices=toaster", "", "devices: [cpu, cuda]"),
        ("/repro cancle", "", "Did you mean `cancel`?"),
        ("/repro repo=/etc", "", "cannot be set in a comment"),
        ("/repro", "min_rol: write", "Did you mean `min_role`?"),
        ("/repro", "data: {x: {folder: /etc}}", "REPROBOT_DATA_ROOT"),
        ("/repro help", "", "/repro bisect good="),
        ("/repro watch", "", "no nightlies"),
        ("/repro cancel", "", "Nothing is running"),
    ],
)
def test_replies_that_start_nothing(bot, github, issue, command, settings, reply):
    github.files[".github/repro.yml"] = settings
    github.comment(issue, command)
    bot.settle()
    assert [reply in body for body in github.bodies(issue)] == [True]
    assert not bot.context.runs.recent(1)


@pytest.mark.parametrize("order", [1, -1], ids=["in order", "reordered"])
def test_an_edit_supersedes_the_run_in_the_same_comment(bot, github, issue, order):
    first = github.comment_event(issue, "/repro")
    edit = github.comment_event(issue, "/repro versions=1.0", action="edited", comment_id=first["comment"]["id"])
    for payload in [first, edit, first] if order == 1 else [edit, first]:
        github.deliver("issue_comment", payload)
        bot.answer()
    bot.settle()
    assert ["Not reproduced" in body for body in github.bodies(issue)] == [True]


@pytest.mark.parametrize("how", ["command", "delete"])
def test_a_run_can_be_cancelled(bot, github, issue, how):
    comment = github.comment(issue, "/repro\n```python\nimport lib, time\ntime.sleep(500)\n```")
    bot.answer()
    while not bot.coordinator.dispatcher.leases:
        bot.coordinator.step()
    github.comment(issue, "/repro cancel", **({"action": "deleted", "comment_id": comment} if how == "delete" else {}))
    bot.settle()
    assert ["Cancelled" in body for body in github.bodies(issue)] == [True]
    assert not bot.coordinator.dispatcher.leases


def test_retract_withdraws_the_verdict_and_its_label(bot, github, issue):
    github.comment(issue, "/repro")
    bot.settle()
    github.comment(issue, "/repro retract the script was wrong")
    bot.settle()
    assert ["**Retracted.**" in body for body in github.bodies(issue)] == [True]
    assert github.issues[issue]["labels"] == []


def test_a_device_with_no_runner_is_said_while_the_others_go_on(bot, github, issue):
    github.comment(issue, "/repro devices=cpu,tpu")
    bot.settle()
    assert (
        "Regression in lib 1.1 on cpu" in github.bodies(issue)[0] and "no runner offers tpu" in github.bodies(issue)[0]
    )


def test_past_the_limit_for_a_person_there_is_a_refusal(start_bot, github, issue):
    bot = start_bot(REPROBOT_RUNS_PER_PERSON="1")
    github.comment(issue, "/repro")
    github.comment(issue, "/repro")
    bot.answer()
    assert "1 runs an hour" in github.bodies(issue)[1]


@pytest.mark.parametrize("fault", [502, 429, "lose"])
def test_a_failed_or_unanswered_write_never_doubles_the_comment(bot, github, issue, fault):
    faults = iter([fault])
    github.fault = lambda method, path: next(faults, None) if (method, path[-8:]) == ("POST", "comments") else None
    github.comment(issue, "/repro help")
    bot.settle()
    assert len(github.bodies(issue)) == 1 and next(faults, None) is None


def test_after_an_unanswered_write_the_comment_is_found_on_a_later_page(bot, github, issue):
    github.comments |= {number: {"id": number, "issue": issue, "body": "Same here."} for number in range(1, 151)}
    faults = iter(["lose"])
    github.fault = lambda method, path: next(faults, None) if (method, path[-8:]) == ("POST", "comments") else None
    github.comment(issue, "/repro help")
    bot.settle()
    assert len(github.bodies(issue)) == 151 and next(faults, None) is None


def test_a_verdict_takes_no_request_that_it_does_not_need(bot, github, issue):
    github.files[".github/repro.yml"] = "labels: {regression: kind/regression}"
    github.comment(issue, "/repro")
    bot.settle()
    github.comment(issue, "/repro retract")
    bot.settle()
    requests = {
        (method, re.sub(r"/\d+", "/N", path.removeprefix("/repos/acme/lib"))) for method, path, *_ in github.requests
    }
    assert requests == {
        ("POST", "/app/installations/N/access_tokens"),
        ("GET", "/contents/.github/repro.yml"),
        ("GET", "/collaborators/maintainer/permission"),
        ("GET", "/issues/N"),
        ("GET", "/issues/N/comments"),
        ("POST", "/issues/N/comments"),
        ("PATCH", "/issues/comments/N"),
        ("POST", "/issues/N/labels"),
        ("DELETE", "/issues/N/labels/kind%2Fregression"),
    }
    assert len(github.installation_tokens) == 1 and github.issues[issue]["labels"] == []


def test_a_revoked_token_is_replaced(bot, github, issue):
    github.comment(issue, "/repro help")
    bot.settle()
    github.installation_tokens.clear()
    github.comment(issue, "/repro help")
    bot.settle()
    assert len(github.bodies(issue)) == 2


def test_with_a_token_the_bot_does_not_answer_itself(start_bot, github, issue):
    bot = start_bot(REPROBOT_GITHUB_APP_ID="", REPROBOT_GITHUB_PRIVATE_KEY="", REPROBOT_GITHUB_TOKEN=TOKEN)
    github.comment(issue, "/repro help")
    bot.settle()
    github.comment(issue, github.bodies(issue)[0] + "\n\n/repro help")
    bot.settle()
    assert len(github.bodies(issue)) == 1


def test_waiting_out_a_rate_limit_uses_up_no_attempts(bot, github, issue):
    faults = iter([429])
    github.fault = lambda method, path: next(faults, None) if path.startswith("/repos") else None
    for _ in range(3):
        github.comment(issue, "/repro help")
    bot.inbox.work()
    assert bot.context.database.value("SELECT sum(attempts) FROM deliveries") == 1
    bot.settle()
    assert len(github.bodies(issue)) == 3


@pytest.mark.skipif(not SHARED.exists(), reason="needs GitHub's example payloads")
def test_githubs_own_payloads_are_understood(bot, github, issue, caplog):
    github.roles["Codertocat"] = "admin"
    for file in sorted((SHARED / "payloads").glob("*.json")):
        payload = {"installation": {"id": 1}, **json.loads(file.read_text())}
        if "comment" in payload:
            payload["comment"] |= {"body": "/repro help", "id": len(file.name)}
        body = json.dumps(payload).encode()
        assert github.send(signed(file.name.split(".")[0], body, file.name), body) in (200, 202)
    bot.settle()
    assert any("Write `/repro`" in body for body in github.bodies(1))
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_running_comment_names_the_builds_in_hand_and_the_time_so_far(bot, github, issue):
    github.comment(issue, "/repro")
    bot.inbox.work()
    (run,) = bot.context.runs.recent(9)
    eventually(lambda: bot.coordinator.step(0.02) or bot.context.runs.records(run.id))
    bot.publisher.work()
    assert re.search(r"searching the releases.\*\* 0 runs done in .*\n\n- ⏳ 1\.\d cpu", github.bodies(issue)[0])
