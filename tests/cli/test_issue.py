import json

import pytest

from bot.inputs.tasks import load_task
from bot.recipe.errors import BadInput
from tests.support.github import TOKEN
from tests.support.index import DOUBLES
from tests.support.processes import answer, finding_of, reprobot

ADDRESS = "https://github.com/acme/lib/issues/1"


@pytest.fixture(autouse=True)
def issue(home, github, monkeypatch):
    monkeypatch.setenv("REPROBOT_GITHUB_API_URL", github.address)
    return github.open_issue(f"It triples.\n```python\n{DOUBLES}```", user={"login": "reporter"})


def test_an_address_is_enough_for_a_verdict_that_ends_with_main(github, index, repository):
    index.add_releases("lib", ".x")
    repository.commits("x.")
    github.repo["clone_url"] = str(repository.path)
    assert answer(finding_of("run", ADDRESS)) == ("fixed", "1.0", "1.1", "main")
    assert not github.writes()
    (listed,) = json.loads(reprobot("list", "--json").stdout)
    assert (listed["repository"], listed["issue"]) == ("acme/lib", 1)


@pytest.mark.parametrize(
    "typed",
    [
        f"{ADDRESS}/",
        f"{ADDRESS}#issuecomment-12",
        f"{ADDRESS}?reload=1",
        f" <{ADDRESS}>",
        "http://www.GitHub.com/acme/lib/issues/1",
        "github.com/acme/lib/issues/1",
        "acme/lib#1",
    ],
)
def test_an_address_as_people_paste_it(typed):
    assert load_task(typed, {}).task.recipe == load_task(ADDRESS, {}).task.recipe


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", '[project]\nname = "Acme_Lib"\n'),
        ("pyproject.toml", '[tool.poetry]\nname = "acme-lib"\n'),
        ("setup.cfg", "[metadata]\nname = acme-lib\n"),
        ("setup.py", "Extension(name='fast')\nsetup(\n    name='acme-lib',\n)\n"),
        (".github/repro.yml", "package: acme-lib"),
    ],
)
def test_the_package_is_the_one_that_the_repository_declares(github, path, text):
    github.files[path] = text
    assert load_task(ADDRESS, {}).task.recipe.package == "acme-lib"
    assert load_task(ADDRESS, {"package": "other"}).task.recipe.package == "other"


def test_the_reporters_later_script_is_read_and_nobody_elses(github, issue):
    github.issues[issue]["body"] = "It triples."
    github.say(issue, f"```python\n{DOUBLES}```", "reporter")
    github.say(issue, "```python\nimport lib\nassert False\n```", "passer-by")
    assert "double(2) == 4" in load_task(ADDRESS, {}).task.recipe.script


def test_a_private_repository_needs_a_token(github, monkeypatch):
    github.repo["private"] = True
    with pytest.raises(BadInput, match="If it is private, set REPROBOT_GITHUB_TOKEN"):
        load_task(ADDRESS, {})
    monkeypatch.setenv("REPROBOT_GITHUB_TOKEN", TOKEN)
    assert load_task(ADDRESS, {}).task.private


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("https://github.com/acme/lib/issues/99", "no issue 99 in acme/lib"),
        ("https://github.com/acme/lib/pull/2", "is a pull request"),
        ("https://github.com/acme/lib", "not an issue's address"),
    ],
)
def test_what_is_no_issue_is_named(github, typed, message):
    github.open_pull("base", "head")
    with pytest.raises(BadInput, match=message):
        load_task(typed, {})
