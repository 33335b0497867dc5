import json

import pytest

from tests.support.index import DOUBLES
from tests.support.processes import answer, finding_of, reprobot


def test_a_fix_after_the_last_release_is_found_on_a_default_branch_of_any_name(index, repository, write):
    commits = repository.commits("xx..")
    repository.git("branch", "--move", "trunk")
    repository.git("tag", "v1.0", commits[0])
    index.add_releases("lib", "x")
    finding = finding_of("bisect", write("bug.py", DOUBLES), "--package", "lib", "--repo", repository.path)
    assert answer(finding) == ("fixed", None, None, "main")
    assert finding["fix"]["commit"] == commits[2]
    assert finding_of("replay", finding["run_id"])["verdict"] == finding["verdict"]


@pytest.mark.waits
@pytest.mark.slow
def test_a_main_that_overruns_its_budget_is_given_up_once_and_built_when_named(index, repository, write, monkeypatch):
    monkeypatch.setenv("REPROBOT_MAIN_SECONDS", "5")
    repository.commits(".")
    index.add_releases("lib", "x")
    recipe = write("bug.yaml", json.dumps({"script": DOUBLES, "package": "lib", "build": "sleep 6"}))
    for _ in range(2):
        finding = finding_of("run", recipe, "--repo", repository.path)
        assert finding["verdict"]["kind"] == "always_fails"
        assert "more than 5 s to build" in finding["verdict"]["limits"][0]
        repository.commits(".")
    assert len(list((recipe.parent / "home/cache/given-up").iterdir())) == 1
    assert answer(finding_of("run", recipe, "--repo", repository.path, "--versions", "1.0,main"))[3] == "main"


def test_naming_main_needs_a_repository(write):
    done = reprobot("run", write("bug.py", DOUBLES), "--package", "lib", "--versions", "main")
    assert done.returncode == 2 and "`repo` is missing" in done.stderr


def test_a_clone_from_before_the_last_release_is_not_taken_for_main(index, repository, write):
    repository.git("tag", "v1.0", repository.commits("xx")[0])
    index.add_releases("lib", "x.")
    finding = finding_of("run", write("bug.py", DOUBLES), "--package", "lib", "--repo", repository.path)
    assert "main" not in [row["build"] for row in finding["rows"]]
    assert "Main was not run: this copy of the repository is older than 1.1." in finding["verdict"]["limits"]
