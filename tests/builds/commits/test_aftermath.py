import pytest

from bot.builds.commits.aftermath import FEW, aftermath_of
from runners.activity import Activity
from runners.contract import Coverage
from runners.fetch.git import Mirror

CORE = "K = {k}\n\nclass A:\n    def double(x):\n        return {value}\n\n    def idle():\n        return {idle}\n"


def core(value="x * K", k=2, idle=0):
    return {"lib/core.py": CORE.format(value=value, k=k, idle=idle)}


@pytest.fixture
def after(repository):
    """Commits these changes, each under its own name, and reads what became of the one named `break`."""

    def after(changes):
        start = repository.commit("Start", core())
        names = {repository.commit(name, files): name for name, files in changes.items()}
        hashes = [start, *names]
        at = hashes.index(next(commit for commit in names if names[commit] == "break"))
        mirror = Mirror("", repository.path / ".git", None, Activity(), {})
        ran = Coverage(files={"lib/core.py": {"double": (5,)}})
        found = aftermath_of(mirror, hashes[at - 1], hashes[at], start, hashes[-1:], [ran])
        return {
            "to_run": [names[commit] for commit in found.to_run],
            "not_run": found.not_run,
            "revert": names.get(found.revert),
            "first_landing": [names[commit] for commit in found.first_landing or ()],
        }

    return after


def busy(count):
    return {f"busy {number}": {"lib/settings.py": f"N = {number}\n"} for number in range(count)}


def test_what_the_script_cannot_feel_is_not_run(after):
    changes = {"break": core("x"), "idle": core("x", idle=1), "docs": {"docs/a.md": "a"}, "ci": {".github/a": "a"}}
    assert after(changes | busy(1))["to_run"] == []


def test_a_few_commits_that_it_can_feel_are_all_run_but_the_last(after):
    assert after({"break": core("x"), **busy(3)})["to_run"] == ["busy 0", "busy 1"]


@pytest.mark.parametrize(("mend", "revert"), [(core(), "mend"), (core("x + x"), None), (core("x", k=5), None)])
def test_among_many_one_that_comes_near_the_change_is_run(after, mend, revert):
    found = after({"break": core("x"), "mend": mend, **busy(FEW + 2)})
    assert (found["to_run"], found["not_run"], found["revert"]) == (["mend"], FEW + 1, revert)


def test_among_many_the_revert_of_another_commit_is_run(after):
    gate = {"gate": {"lib/gate.py": "STRICT = True\n"}, "break": {"VERSION": "2\n"}, "ungate": {"lib/gate.py": ""}}
    assert after(gate | busy(FEW + 2))["to_run"] == ["ungate"]


@pytest.mark.parametrize(("again", "earlier"), [(core("x", k=3), ["first", "revert"]), (core("x + 1"), [])])
def test_a_second_landing_knows_its_first(after, again, earlier):
    assert after({"first": core("x"), "revert": core(), "break": again})["first_landing"] == earlier


def test_a_change_in_what_looks_like_a_test_is_followed_too(after):
    changes = {"break": {"lib/testing/tools.py": "A = 1\n"}, "revert": {"lib/testing/tools.py": ""}}
    assert after(changes)["to_run"] == ["revert"]
