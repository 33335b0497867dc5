import pytest

from tests.support.compiled import WRONG, native, ops
from tests.support.index import DOUBLES

HUNK = "@@ -4,2 +4,2 @@\n def double(x):\n-    return x * _C.FACTOR + 1\n+    return x * _C.FACTOR"


@pytest.fixture
def issue(github, project):
    """1.0 has the bug, and main has since moved on in Python alone."""
    github.repo["clone_url"] = str(project.repository.path)
    github.files[".github/repro.yml"] = "package: lib\n"
    project.commit(WRONG)
    project.release("1.0")
    return github.open_issue(f"It is one too much.\n```python\n{DOUBLES}```")


def propose(github, project, files, body=""):
    """From a fork: its head is on no branch."""
    git, base = project.repository.git, project.commit({"lib/later.py": ""})
    git("checkout", "--detach")
    head = project.commit(files)
    number = github.open_pull(base, head, body, fork="stranger/lib")
    git("update-ref", f"refs/pull/{number}/head", head)
    git("checkout", "main")
    return number, head


def test_a_pull_request_or_a_pasted_diff_is_tried_and_neither_labels_the_issue(bot, github, project, issue):
    number, _ = propose(github, project, ops())
    github.pulls[number]["files"] = [
        {"status": "modified", "filename": "lib/ops.py", "patch": HUNK, "changes": 2, "previous_filename": None}
    ]
    for command in (f"/repro patch=#{number}", f"/repro\n```diff\n--- a/lib/ops.py\n+++ b/lib/ops.py\n{HUNK}\n```"):
        github.comment(issue, f"{command}".replace("/repro", "/repro versions=1.0", 1))
        bot.settle()
    assert ["The patch cures it" in each for each in github.bodies(issue)] == [True, True]
    assert not github.issues[issue]["labels"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("/repro patch=#99", "no pull request 99"),
        ("/repro patch=fix.diff", "names one pull request"),
        ("/repro patch=#2", "pushed to after"),
    ],
)
def test_a_patch_that_cannot_be_taken(bot, github, project, issue, command, said):
    number, _ = propose(github, project, ops())
    github.comment(issue, command)
    github.pulls[number]["head"]["repo"]["pushed_at"] = github.now()
    bot.settle()
    assert said in github.bodies(issue)[0]


def check_of(bot, github, number, head):
    github.pull_event(number, "labeled", label="repro")
    bot.settle()
    (check,) = github.checks(head)
    return check["conclusion"], check["output"]["summary"]


def test_a_forks_check_runs_the_report_that_it_fixes_on_the_wheel_with_its_native_sources(
    bot, github, project, issue, never_built
):
    project.repository.git("checkout", "-b", "other")
    project.commit(native(7))
    project.release("1.1")
    project.repository.git("checkout", "main")
    conclusion, summary = check_of(bot, github, *propose(github, project, ops(), f"Fixes #{issue}"))
    assert conclusion == "success" and f"`issue {issue}`" in summary and "**Fixes it.**" in summary
    assert "laid over the binaries of 1.0, and nothing was compiled" in summary and "the nearest" not in summary


def test_a_check_says_when_the_wheel_is_only_the_nearest(bot, github, project, issue, never_built):
    project.pad(1)
    conclusion, summary = check_of(bot, github, *propose(github, project, {"lib/idle.py": ""}, f"Fixes #{issue}"))
    assert conclusion == "neutral" and "those of 1.0, the nearest, differ in 1 file" in summary


def test_a_native_change_is_never_green_without_a_build(bot, github, project, issue, never_built):
    conclusion, summary = check_of(bot, github, *propose(github, project, native(1.5), f"Fixes #{issue}"))
    assert conclusion == "action_required" and "`native.c`" in summary


def test_a_push_does_not_approve_what_the_issue_has_been_edited_to(bot, github, project, issue, never_built):
    number, head = propose(github, project, ops(), f"Fixes #{issue}")
    check_of(bot, github, number, head)
    github.issues[issue]["body"] = "```python\nimport lib\nassert False\n```"
    github.pull_event(number, "synchronize")
    bot.answer()
    assert [bot.context.runs.task(run.id).recipe.script.strip() for run in bot.context.runs.recent(9)] == [
        DOUBLES.strip()
    ] * 2
