import pytest

from tests.support.history import PROJECT
from tests.support.index import DOUBLES
from tests.support.tables import MODEL_FILE, SUITE, errors


@pytest.fixture(autouse=True)
def suite(github, index):
    github.files |= {"models/net.py": MODEL_FILE, ".github/repro.yml": f"package: lib\n{SUITE}"}


def test_a_command_gets_a_table_and_leaves_the_issues_own_verdict_alone(bot, github, index):
    for number in range(2):
        index.add("lib", f"1.{number}", f"{errors()}double = lambda x: x * {2 + number}", on=number)
    issue = github.open_issue(f"```python\n{DOUBLES}```")
    for command in ("/repro", "/repro accuracy modes=bf16", "/repro"):
        github.comment(issue, command)
        bot.settle()
    first, table, last = github.bodies(issue)
    assert "No cell fails" in table and "| bf16 | ✅ 2e-7 | ✅ 2e-7 |" in table
    assert "Superseded" not in first and "Regression in lib 1.1" in last
    assert list(github.issues[issue]["labels"]) == ["repro: regression"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("/repro accuracy models=../net.py:net", "the default branch does not have"),
        ("/repro accuracy models=a/b modes=fast", "is not one of"),
        ("/repro minimize models=a/b", "Only a script can be shrunk"),
        ("/repro", "/repro accuracy models=timm/resnet50.a1_in1k modes=eager,train"),
    ],
)
def test_a_command_that_cannot_run_says_why(bot, github, command, said):
    issue = github.open_issue("ResNet-50 has stopped learning.")
    github.comment(issue, command)
    bot.settle()
    assert said in github.bodies(issue)[0]


@pytest.mark.parametrize(
    ("code", "conclusion"), [(errors(), "success"), (errors(batch=0.1), "failure"), ("(", "action_required")]
)
def test_the_suite_is_a_labelled_pull_requests_check(bot, github, repository, code, conclusion):
    github.repo["clone_url"] = str(repository.path)
    base = repository.commit("Start", {**PROJECT, "lib.py": errors()})
    head = repository.commit("Change", {"lib.py": f"{code}# changed\n"})
    number = github.open_pull(base, head, fork="stranger/lib")
    repository.git("update-ref", f"refs/pull/{number}/head", head)
    github.pull_event(number, "labeled", label="repro")
    bot.settle()
    (check,) = github.checks(head)
    assert check["conclusion"] == conclusion and "Error against float64" in check["output"]["summary"]


@pytest.fixture
def night(bot, github, undated_index):
    github.files[".github/repro.yml"] += f"nightly_index: {undated_index.url}\n"
    github.deliver("installation", github.payload("maintainer", action="created", repositories=[github.repo]))
    bot.settle()

    def night(*codes):
        for code in codes:
            undated_index.add("lib", f"2.0.dev{len(undated_index.files)}", code)
        bot.watcher.look_for_nightlies()
        bot.settle()
        return [(issue["title"], github.bodies(number)) for number, issue in github.issues.items()]

    return night


def test_each_new_failure_opens_one_issue_that_names_its_night_and_hears_of_its_recovery(night):
    inside_tolerance = errors(eager=8e-6)
    both = errors(eager=8e-6, batch=0.1)
    assert night(errors()) == []
    first = "accuracy: One cell got worse in lib nightly 2.0.dev2"
    assert night(errors(), inside_tolerance, inside_tolerance) == [(first, [])]
    second = "accuracy: One cell got worse in lib nightly 2.0.dev4"
    assert night(both) == [(first, []), (second, [])]
    (_, told), (_, untold) = night(errors(batch=0.1))
    assert ["pass again on 2.0.dev5: `models/net.py:net eager cpu`" in each for each in told] == [True] and not untold


@pytest.mark.slow
def test_over_thirty_nightlies_with_one_step_there_is_one_issue(night):
    for number in range(30):
        issues = night(errors(compile=5e-6 if number >= 19 else 2e-7 + number * 1e-9))
    assert issues == [("accuracy: One cell got worse in lib nightly 2.0.dev19", [])]


@pytest.mark.slow
def test_a_failure_whose_baseline_has_vanished_is_not_called_mended(night, undated_index):
    night(errors())
    night(errors(eager=8e-6))
    del undated_index.projects["lib"]["lib-2.0.dev0-py3-none-any.whl"]
    ((_, (told,)),) = night(errors(eager=8e-6))
    assert "is gone" in told and "pass again" not in told
