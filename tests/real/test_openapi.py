"""Every request that the bot sends, against GitHub's own description of its API."""

import io
import json
import re
import tarfile

import jsonschema
import pytest
import requests

from bot.config import Config
from bot.engine.tasks import make_task
from bot.github.context import GitHubContext
from bot.github.publisher import Publisher
from bot.reading.reader import Draft, assemble
from bot.store.database import Database
from bot.store.posts import Post, Repository
from tests.support.github import TOKEN
from tests.support.life import walk_through_life

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def description():
    versions = requests.get("https://registry.npmjs.org/@octokit/openapi", timeout=60).json()
    address = versions["versions"][versions["dist-tags"]["latest"]]["dist"]["tarball"]
    with tarfile.open(fileobj=io.BytesIO(requests.get(address, timeout=600).content)) as package:
        return json.load(package.extractfile("package/generated/api.github.com.json"))


def problems(description, method, path, query, body):
    def pattern(template):
        return re.sub(r"\{\w+\}", "[^/]+", template.replace("{path}", ".+"))

    paths = description["paths"]
    fitting = [name for name in paths if re.fullmatch(pattern(name), path) and method.lower() in paths[name]]
    if not fitting:
        return [f"{method} {path} is not described"]
    operation = paths[min(fitting, key=lambda name: name.count("{"))][method.lower()]
    shared = description["components"]["parameters"]
    names = {
        shared[p["$ref"].split("/")[-1]]["name"] if "$ref" in p else p["name"] for p in operation.get("parameters", [])
    }
    found = [f"{path} takes no {name}" for name in set(query) - names]
    if body is not None:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        validator = jsonschema.Draft4Validator({**schema, "components": description["components"]})
        found += [f"{path}: {error.message[:200]}" for error in validator.iter_errors(body)]
    return found


def test_the_check_notices_a_wrong_request(description):
    assert problems(description, "POST", "/repos/a/b/statuses/c", {}, {"state": "green"})
    assert problems(description, "GET", "/repos/a/b/nothing", {}, None)


def test_all_requests_are_as_described(description, github, index, undated_index, repository, tmp_path, monkeypatch):
    walk_through_life(github, index, undated_index, repository, tmp_path)
    # What that life does not send: a status, an issue, and the searches that follow an unanswered write.
    monkeypatch.setenv("REPROBOT_GITHUB_API_URL", github.address)
    monkeypatch.setenv("REPROBOT_GITHUB_TOKEN", TOKEN)
    config = Config.from_environment()
    context = GitHubContext(config, Database(config.home))
    task = make_task(assemble(Draft({"script": "pass", "package": "lib"})))
    for kind in ("check", "issue"):
        key = f"{kind}:acme/lib:abc:1"
        context.start(
            Post(key=key, repository=Repository(name="acme/lib"), kind=kind, number=1, sha="abc", title="t"),
            [task],
            None,
        )
        context.posts.note(key, attempted=True)
    Publisher(context).work()
    assert github.statuses and any(issue.get("by_bot") for issue in github.issues.values())
    assert [problem for request in github.requests for problem in problems(description, *request)] == []
