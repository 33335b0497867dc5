import pytest

from tests.support.history import CODE
from tests.support.index import DOUBLES
from tests.support.tables import MODEL_FILE, SUITE, errors


@pytest.fixture
def night(gate, github, undated_index):
    github.files[".github/repro.yml"] += f"nightly_index: {undated_index.url}\n"

    def night(marks):
        for mark in marks:
            undated_index.add("lib", f"2.0.dev{len(undated_index.files)}", CODE[mark])
        return gate("schedule", {"schedule": "23 4 * * *"})

    return night


def test_with_nothing_to_watch_nothing_is_written(github, night):
    assert night(".").outputs == {} and github.writes() == []


@pytest.mark.slow
def test_a_suite_opens_one_issue_and_reports_its_fix_there(github, index, night):
    index.add_releases("lib", ".")
    github.files[".github/repro.yml"] += "watch: default"
    github.files[".github/repro/doubles.py"] = DOUBLES
    night(".").finish()
    assert night("").outputs == {}
    for marks in (".x", "x", "."):
        night(marks).finish()
    watchlist, opened = github.issues.values()
    assert opened["title"] == "doubles.py: Regression in lib nightly 2.0.dev2"
    assert ["Fixed in lib nightly 2.0.dev4" in body for body in github.bodies(opened["number"])] == [True]
    assert ["passes, as of `2.0.dev4`" in body for body in github.bodies(watchlist["number"])] == [True]


def test_an_issues_watch_lasts_until_it_is_ended_even_in_the_middle_of_a_night(github, issue, command, night):
    command(issue, "/repro").finish()
    command(issue, "/repro watch")
    night("x.").finish()
    assert "Fixed in lib nightly 2.0.dev1" in github.bodies(issue)[2]
    running = night(".")
    command(issue, "/repro unwatch")
    running.finish()
    assert "No longer" in github.bodies(issue)[3] and night("x").outputs == {}


@pytest.mark.slow
def test_an_accuracy_suite_remembers_which_issue_each_cell_has(github, night, undated_index):
    github.files |= {"models/net.py": MODEL_FILE, ".github/repro.yml": github.files[".github/repro.yml"] + SUITE}
    for number, code in enumerate((errors(), errors(compile=0.1), errors(compile=0.1), errors())):
        undated_index.add("lib", f"2.0.dev{number}", code)
        night("").finish()
    _, opened = github.issues.values()
    assert opened["title"] == "accuracy: One cell got worse in lib nightly 2.0.dev1"
    assert ["pass again on 2.0.dev3" in body for body in github.bodies(opened["number"])] == [True]
