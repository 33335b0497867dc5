import random
import subprocess
import sys

import pytest

from bot.bundle import Bundle
from bot.github.client import GitHubError
from bot.store.database import Database
from bot.store.runs import SERVICE, Runs
from runners.settings import SettingError
from tests.support.index import DOUBLES

PASSES = "/repro\n```python\nimport lib\nassert lib.double(0) == 0\n```"


def planned(workflow):
    runs = Runs(Database(workflow.folder / "gate/reprobot/store"))
    return [runs.task(run_id) for run_id in runs.open_ids(SERVICE)]


def test_a_command_ends_in_one_comment_one_label_a_page_and_a_bundle(github, issue, command):
    workflow = command(issue, "/repro")
    assert "**Running.**" in github.bodies(issue)[0] and workflow.outputs["approved"] == "true"
    asked = len(github.requests)
    workflow.step("run")
    assert len(github.requests) == asked
    workflow.step("post")
    (body,) = github.bodies(issue)
    (bundle,) = workflow.results.glob("*.zip")
    assert "Regression in lib 1.1" in body and "(https://github.example/acme/lib/actions/runs/1)" in body
    assert f"`reprobot replay {bundle.name}`" in body and Bundle.read(bundle).finding.verdict.first_bad == "1.1"
    assert "Regression in lib 1.1" in bundle.with_suffix(".html").read_text()
    assert github.issues[issue]["labels"] == ["repro: regression"]
    written = len(github.writes())
    workflow.step("post")  # "Re-run jobs"
    workflow.step("gate")
    assert len(github.writes()) == written and planned(workflow) == []


def test_a_stranger_is_told_once_and_starts_nothing(github, issue, command):
    assert [command(issue, "/repro", by="stranger").outputs for _ in range(2)] == [{}, {}]
    assert ["Only people with rights" in body for body in github.bodies(issue)] == [True]


def test_refusals_share_one_allowance_across_workflow_runs(github, command, monkeypatch):
    monkeypatch.setattr("bot.actions.memory.REFUSALS_AN_HOUR", 2)
    for number in range(4):
        command(github.open_issue(), "/repro", by=f"stranger{number}")
    assert len(github.writes()) == 2


def test_an_issue_that_is_closed_during_its_triage_hears_nothing(github, issue, gate):
    github.files[".github/repro.yml"] += "auto_triage: opened"
    workflow = gate("issues", github.issue_event(issue, "opened", "reporter")).step("run")
    gate("issues", github.issue_event(issue, "closed"))
    workflow.step("post")
    assert list(workflow.results.glob("*.zip")) and github.writes() == []


def test_later_commands_build_on_earlier_ones(github, issue, command):
    command(issue, "/repro").finish()
    github.issues[issue]["body"] = "```python\nimport lib\nassert 'edited since'\n```"
    github.rename("acme/renamed")
    (task,) = planned(command(issue, "/repro bisect"))
    assert (task.mode, task.recipe.script.strip()) == ("bisect", DOUBLES.strip())
    command(issue, PASSES).finish()
    assert "Superseded" in github.bodies(issue)[0] and github.issues[issue]["labels"] == ["repro: not reproduced"]
    command(issue, "/repro retract", comment_id=7)
    command(issue, "/repro retract\nIt was the wrong script.", comment_id=7, action="edited")
    assert ["Retracted" in body for body in github.bodies(issue)] == [False, False, True, False]
    assert "Superseded" not in github.bodies(issue)[0] and github.issues[issue]["labels"] == ["repro: regression"]


def test_only_the_bots_own_comments_on_that_issue_are_believed(github, issue, command):
    command(issue, PASSES)
    (memory,) = github.bodies(issue)
    github.comments.clear()
    github.say(issue, memory, by="stranger")
    other = github.open_issue()
    github.say(other, memory, by="github-actions[bot]")
    github.say(other, "<!-- reprobot 1 -->\n<!-- memory AAAA -->", by="github-actions[bot]")
    for number in (issue, other):
        assert command(number, "/repro rerun").outputs == {}
        assert "no earlier run" in github.bodies(number)[-1]


@pytest.mark.parametrize(
    ("text", "action", "comment_id", "said"),
    [
        ("/repro cancel", "created", 8, "Cancelled"),
        ("/repro", "deleted", 7, "Cancelled"),
        (PASSES, "edited", 7, "Running"),
    ],
)
def test_a_run_that_was_stopped_meanwhile_posts_no_verdict(github, issue, command, text, action, comment_id, said):
    workflow = command(issue, "/repro", comment_id=7).step("run")
    command(issue, text, action=action, comment_id=comment_id)
    assert github.writes()[-1][1] == "/repos/acme/lib/actions/runs/1/cancel"
    written = len(github.writes())
    workflow.step("post")
    assert len(github.writes()) == written and f"**{said}.**" in github.bodies(issue)[0]


def test_a_job_that_died_is_said_so(github, issue, command):
    with pytest.raises(SettingError, match="no usable result"):
        command(issue, "/repro").step("post")
    (body,) = github.bodies(issue)
    assert "No verdict was reached" in body and "no usable result" in body


def test_a_run_too_large_to_remember_still_gets_its_verdict_and_gives_up_its_label(github, issue, command):
    noise = random.Random(0).randbytes(60_000).hex()
    lines = "".join(f"_ = '{noise[at : at + 2000]}'\n" for at in range(0, len(noise), 2000))
    github.files[".github/repro.yml"] += "build: |\n" + "".join(f"  {line}\n" for line in lines.splitlines())
    command(issue, "/repro").finish()
    (verdict,) = github.bodies(issue)
    assert "Regression in lib 1.1" in verdict and "too large to be remembered" in verdict
    github.files[".github/repro.yml"] = ""
    command(issue, PASSES).finish()
    assert github.bodies(issue)[0] == verdict and github.issues[issue]["labels"] == ["repro: not reproduced"]


def test_an_opened_issue_is_kept_off_own_machines_and_is_quiet_until_its_answer(github, issue, gate, command):
    github.files[".github/repro.yml"] += "auto_triage: opened"
    workflow = gate("issues", github.issue_event(issue, "opened", "reporter"))
    assert workflow.outputs["approved"] == "false" and github.writes() == []
    workflow.finish()
    assert github.issues[issue]["labels"] == ["repro: regression"]
    assert command(issue, "/repro rerun").outputs == {}


def test_a_label_checks_the_script_of_the_issue_that_is_fixed(github, issue, gate, command, repository):
    github.repo["clone_url"] = str(repository.path)
    command(issue, "/repro")
    base, head = repository.commits("x.")
    number = github.open_pull(base, head, f"Fixes #{issue}")
    repository.git("update-ref", f"refs/pull/{number}/head", head)
    event = github.payload("maintainer", action="labeled", pull_request=github.pulls[number], label={"name": "repro"})
    gate("pull_request_target", event).finish()
    assert [(status["sha"], status["state"]) for status in github.statuses] == [(head, "pending"), (head, "success")]
    assert ["Fixes it" in body for body in github.bodies(number)] == [True]


def test_a_lost_answer_doubles_no_comment_and_a_refusal_fails_the_job(github, issue, command):
    faults = ["lose"]
    github.fault = lambda method, path: faults.pop() if method == "POST" and faults else None
    command(issue, "/repro help")
    assert len(github.bodies(issue)) == 1
    faults.append(403)
    with pytest.raises(GitHubError, match="permissions"):
        command(issue, "/repro help")


def test_the_run_refuses_a_token(issue, command, monkeypatch):
    workflow = command(issue, "/repro")
    monkeypatch.setenv("REPROBOT_GITHUB_TOKEN", "t")
    with pytest.raises(SettingError, match="no token"):
        workflow.step("run")


def test_no_step_lets_a_command_reach_the_log(github, issue, trigger):
    script = "import lib\nraise ValueError('\\n::error::planted\\n##[error]planted')"
    workflow = trigger("issue_comment", github.comment_event(issue, f"/repro\n```python\n{script}\n```"))
    for step in ("gate", "run", "post"):
        argv = [sys.executable, "-m", "bot.actions", step]
        done = subprocess.run(argv, env=workflow.environment(step), capture_output=True, text=True, check=True)
        first, *_, last = done.stdout.splitlines()
        assert last == f"::{first.removeprefix('::stop-commands::')}::" and done.stderr == ""
        assert "planted" not in done.stdout
        workflow.outputs = dict(line.split("=") for line in (workflow.folder / "outputs").read_text().split())
    assert "::error::planted" in github.bodies(issue)[0]
    assert planned(workflow)[0].max_hours < 6
