import pytest

from tests.support.history import CODE
from tests.support.index import DOUBLES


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
