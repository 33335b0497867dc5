import pytest

from tests.support.history import CODE
from tests.support.index import DOUBLES
from tests.support.loopback import eventually


@pytest.fixture
def night(bot, github, undated_index):
    """Publishes nightlies, and lets the bot look twice."""
    github.files[".github/repro.yml"] = f"package: lib\nnightly_index: {undated_index.url}\n"

    def night(marks):
        for mark in marks:
            undated_index.add("lib", f"2.0.dev{len(undated_index.files)}", CODE[mark])
        for _ in range(2):
            bot.watcher.look_for_nightlies()
            bot.settle()

    return night


def test_a_watch_speaks_once_for_the_night_of_the_fix_even_after_missed_nights(bot, github, index, night):
    index.add_releases("lib", "x")
    issue = github.open_issue(f"```python\n{DOUBLES}```")
    github.comment(issue, "/repro watch")
    bot.settle()
    night("x")
    night("!")
    assert len(github.bodies(issue)) == 1
    night("x..")
    night(".")
    assert len(github.bodies(issue)) == 2
    assert "Fixed in lib nightly 2.0.dev3" in github.bodies(issue)[1]
    github.comment(issue, "/repro unwatch")
    bot.settle()
    night("x")
    assert "No longer" in github.bodies(issue)[-1]


def test_a_suite_opens_one_issue_for_a_regression_and_reports_its_fix_there(bot, github, index, night):
    index.add_releases("lib", ".")
    github.files[".github/repro.yml"] += "watch: default"
    github.files[".github/repro/doubles.py"] = DOUBLES
    github.deliver("installation", github.payload("maintainer", action="created", repositories=[github.repo]))
    bot.settle()
    for marks in (".", ".x", "x"):
        night(marks)
    (issue,) = github.issues.values()
    assert issue["title"] == "doubles.py: Regression in lib nightly 2.0.dev2"
    night(".")
    assert ["Fixed in lib nightly 2.0.dev4" in body for body in github.bodies(issue["number"])] == [True]


def test_a_watch_uses_a_nightly_index_that_was_added_after_the_run(bot, github, index, undated_index):
    index.add_releases("lib", "x")
    issue = github.open_issue(f"```python\n{DOUBLES}```")
    for command in ("/repro", "/repro watch"):
        github.comment(issue, command)
        bot.settle()
    github.files[".github/repro.yml"] = f"nightly_index: {undated_index.url}"
    github.comment(issue, "/repro watch")
    bot.settle()
    (watch,) = bot.context.watches.all()
    assert watch.task.recipe.nightly_index == undated_index.url


@pytest.mark.slow
def test_a_metric_that_stays_bad_is_not_called_mended_when_a_nightly_gives_no_evidence(
    bot, github, index, undated_index, night
):
    def publish(code):
        undated_index.add("lib", f"2.0.dev{len(undated_index.files)}", code)
        night("")

    index.add("lib", "1.0", "LEVEL = 90")
    script = "import lib, random, repro\nrepro.metric('accuracy', lib.LEVEL + random.random() / 10)"
    issue = github.open_issue(f"```python\n{script}\n```")
    github.comment(issue, "/repro watch")
    bot.settle()
    for code in ("LEVEL = 90", "LEVEL = 50", CODE["!"]):
        publish(code)
    assert ["begin to fail" in body for body in github.bodies(issue)] == [False, True]
    del undated_index.projects["lib"]["lib-2.0.dev1-py3-none-any.whl"]  # nothing is left to compare with
    publish("LEVEL = 50")
    assert len(github.bodies(issue)) == 2
    publish("LEVEL = 90")
    assert "pass again" in github.bodies(issue)[2]


def test_a_hanging_index_holds_up_no_other_repositorys_watch(bot, github, index, undated_index, night, monkeypatch):
    monkeypatch.setattr("bot.github.watch.PATIENCE_SECONDS", 0.1)
    undated_index.hanging.add("hangs")
    undated_index.add("lib", "2.0.dev0", CODE["."])
    for number, (name, package) in enumerate((("a/first", "hangs"), ("acme/lib", "lib"))):
        event = github.comment_event(github.open_issue(f"```python\n{DOUBLES}```"), f"/repro watch package={package}")
        github.deliver("issue_comment", {**event, "repository": {"id": number, "full_name": name}})
    bot.answer()
    for _ in range(2):
        bot.watcher.look_for_nightlies()
    assert [run.scope for run in eventually(lambda: bot.context.runs.recent(9))] == ["acme/lib"]
    assert eventually(lambda: undated_index.hung) == ["hangs"]


@pytest.mark.slow
def test_with_no_nightlies_a_watch_follows_main_and_names_the_commit(bot, github, index, repository):
    def push(marks):
        commits = repository.commits(marks)
        for _ in range(2):
            bot.watcher.look_for_nightlies()
            bot.settle()
        return commits

    index.add_releases("lib", "x")
    repository.commits("x")
    github.files[".github/repro.yml"] = f"package: lib\nrepo: {repository.path}\n"
    issue = github.open_issue(f"```python\n{DOUBLES}```")
    for command in ("/repro", "/repro watch"):
        github.comment(issue, command)
        bot.settle()
    push("x")
    push("!")
    assert len(github.bodies(issue)) == 2
    commits = push("x..")
    push(".")
    (said,) = github.bodies(issue)[2:]
    assert "The watch on main saw this pass again" in said and f"Fixed in commit {commits[1][:10]}" in said
