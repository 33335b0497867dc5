"""Artifacts as a script that had escaped its sandbox could leave them."""

import json
import re
import zipfile
from contextlib import nullcontext

import pytest
from markdown_it import MarkdownIt

from bot.actions.results import finding_in
from bot.bundle import MANIFEST, Bundle
from bot.store.database import Database
from runners.settings import SettingError

ELSEWHERE = "https://elsewhere.invalid"
TEXT = f"@everyone #1 [x]({ELSEWHERE}) <img src={ELSEWHERE}>\n```\n<!-- reprobot 1 -->\n<!-- memory AAAA -->"


@pytest.fixture
def workflow(github, issue, command):
    github.open_issue("A bystander.")
    return command(issue, "/repro").step("run")


def forge(path, honest, **changes):
    manifest = json.loads(honest)
    manifest["finding"] |= changes
    manifest["task"] |= {"web_url": ELSEWHERE, "issue": {"repository": "other/repo", "number": 2}}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(manifest))


def test_a_forged_result_is_at_most_a_verdict_on_that_issue(github, issue, workflow):
    (path,) = workflow.results.glob("*.zip")
    honest, (comment,) = zipfile.ZipFile(path).read(MANIFEST), github.comments.values()
    running, quoted = dict(comment), {"code": "quoted", "facts": {"text": TEXT}}
    commit = {"kind": "commit", "commit": "a" * 40, "subject": TEXT, "pull_request": 3}
    forgeries = [
        (True, {"run_id": "0" * 24, "mode": "check", "name": TEXT, "package": TEXT, "labels": ["approved"]}),
        (True, {"web_url": ELSEWHERE, "culprit": commit, "failure": TEXT, "script": TEXT, "notes": [quoted]}),
        (True, {"verdict": {"kind": "regression", "first_bad": TEXT, "last_good": TEXT, "reason": quoted}}),
        (False, {"compare_url": f"{ELSEWHERE}/compare/a...b"}),
        (False, {"compare_url": "https://github.example/acme/lib/compare/../../../other/repo"}),
        (False, {"compare_url": "https://github.example/acme/lib-other/compare/a...b"}),
        (False, {"culprit": {**commit, "commit": "../../../other/repo"}}),
        (False, {"fix": {"kind": "range", "commits": ["a" * 40, "../../issues/2"]}}),
        (False, {"verdict": {"kind": "approved"}}),
        (False, {"notes": [{"code": "no_runner"}]}),
        (False, {"done": False}),
        (False, {"failure": "x" * 6_000_000}),
        (False, b"not a zip"),
    ]
    for taken, forgery in forgeries:
        comment |= running
        github.issues[issue]["labels"].clear()
        github.requests.clear()
        path.write_bytes(forgery) if isinstance(forgery, bytes) else forge(path, honest, **forgery)
        (workflow.results / f"{'0' * 24}.zip").write_bytes(path.read_bytes())
        with nullcontext() if taken else pytest.raises(SettingError):
            workflow.step("post")
        allowed = [("PATCH", f"/repos/acme/lib/issues/comments/{comment['id']}")]
        allowed += [("POST", f"/repos/acme/lib/issues/{issue}/labels")] * taken
        assert [request[:2] for request in github.writes()] == allowed, forgery
        assert github.issues[issue]["labels"] == ["repro: regression"] * taken
        assert ("**Regression in lib" if taken else "No verdict was reached") in comment["body"]
        page = MarkdownIt("commonmark").enable("table").render(comment["body"])
        assert "@everyone" not in page and "<img" not in page and "<!--" not in page.split("\n", 2)[2]
        for address in re.findall(r'<a href="([^"]*)"', page):
            assert re.fullmatch(r"https://github.example/acme/lib/(actions/runs/1|commit/a{40}|pull/3)", address)


def test_a_plan_that_was_replaced_is_not_acted_on(github, workflow):
    Database(workflow.plan).execute("UPDATE posts SET number = 2, post = json_set(post, '$.number', 2)")
    github.requests.clear()
    with pytest.raises(SettingError, match="not the one that the gate made"):
        workflow.step("post")
    assert github.requests == []


def test_a_watchs_result_cannot_put_its_own_words_in_a_title(workflow):
    (path,) = workflow.results.glob("*.zip")
    honest, task = zipfile.ZipFile(path).read(MANIFEST), Bundle.read(path).task.model_copy(update={"watching": True})
    assert finding_in(workflow.results, path.stem, task)
    for names in ({"first_bad": "@everyone"}, {"first_bad": "1.1", "newest": "--index"}):
        forge(path, honest, verdict={"kind": "regression", **names})
        assert not finding_in(workflow.results, path.stem, task)
