import json
import re
from importlib.metadata import version
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from bot.cli.workflow import UNKNOWN_ACTION, installed_action
from bot.recipe.errors import validate
from bot.recipe.settings import Settings
from bot.recipe.yaml_text import load_mapping
from bot.store.deliveries import WANTED_ACTIONS
from tests.support.processes import ROOT, app_settings, reprobot


def test_init_prints_the_link_and_writes_settings_once(tmp_path):
    arguments = "init", "--url", "https://bot.example.org/", "--org", "acme", "--package", "lib", "--folder", tmp_path
    link = urlsplit(next(word for word in reprobot(*arguments).stdout.split() if "apps/new" in word))
    query = parse_qs(link.query)
    assert link.path == "/organizations/acme/settings/apps/new"
    assert (query["webhook_url"], query["contents"]) == (["https://bot.example.org/webhook"], ["read"])
    sent_unasked = {"ping", "installation", "installation_repositories"}
    assert set(query["events[]"]) == set(WANTED_ACTIONS) - sent_unasked
    assert validate(Settings, load_mapping((tmp_path / ".github/repro.yml").read_text())).package == "lib"
    secret = (tmp_path / "reprobot.env").read_text()
    assert (tmp_path / "reprobot.env").stat().st_mode & 0o077 == 0
    reprobot(*arguments)
    assert (tmp_path / "reprobot.env").read_text() == secret


def test_init_writes_a_workflow_whose_run_has_no_token(tmp_path):
    action = f"acme/reprobot@{'a' * 40}"
    reprobot("init", "--actions", "--action", action, "--runs-on", "self-hosted, gpu", "--sweep", "--folder", tmp_path)
    assert sorted(path.name for path in tmp_path.rglob("*.*") if path.is_file()) == [
        "repro.yml",
        "reprobot-pull-request.yml",
        "reprobot.yml",
    ]
    workflow = yaml.load((tmp_path / ".github/workflows/reprobot.yml").read_text(), yaml.BaseLoader)
    gate, run, post = workflow["jobs"].values()
    assert {job["steps"][0]["uses"] for job in (gate, run, post)} == {action}
    assert run["permissions"] == {} and not re.search("token|secrets", json.dumps(run))
    assert '["self-hosted","gpu"]' in run["runs-on"] and gate["runs-on"] == post["runs-on"] == "ubuntu-latest"
    assert workflow["on"]["schedule"][1]["cron"] in gate["steps"][0]["with"]["sweep"]
    relay = yaml.load((tmp_path / ".github/workflows/reprobot-pull-request.yml").read_text(), yaml.BaseLoader)
    assert (
        workflow["on"]["workflow_run"]["workflows"] == [relay["name"]] and "pull_request_target" not in workflow["on"]
    )
    for event in ("issue_comment", "issues", "pull_request"):
        assert tuple((workflow["on"] | relay["on"])[event]["types"]) == WANTED_ACTIONS[event]


@pytest.mark.parametrize("options", ["--actions --action=reprobot", "--actions --runs-on=it's", "--runs-on=gpu"])
def test_init_names_the_option_that_is_wrong(tmp_path, options):
    done = reprobot("init", *options.split(), "--folder", tmp_path / "new")
    assert done.returncode == 2 and options.split()[-1].partition("=")[0] in done.stderr
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("origin", "action"),
    [
        ({"url": "https://github.com/acme/reprobot.git", "vcs_info": {"commit_id": "abc"}}, "acme/reprobot@abc"),
        ({"url": "ssh://git@github.com/acme/reprobot", "vcs_info": {"commit_id": "abc"}}, "acme/reprobot@abc"),
        ({"url": "file:///src/github.com/acme/reprobot", "dir_info": {}}, UNKNOWN_ACTION),
    ],
)
def test_the_action_is_the_commit_that_was_installed(tmp_path, monkeypatch, origin, action):
    (tmp_path / "reprobot-1.dist-info").mkdir()
    (tmp_path / "reprobot-1.dist-info/METADATA").write_text("Name: reprobot\nVersion: 1\n")
    (tmp_path / "reprobot-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    assert installed_action() == action


def test_doctor_checks_each_part_and_gives_the_mend(github, tmp_path):
    settings = app_settings(github, tmp_path)
    report = reprobot("doctor", env=settings).stdout
    assert "ok    sandbox" in report and "the App reprobot" in report
    ill = reprobot(
        "doctor", env={**settings, "REPROBOT_GITHUB_APP_ID": "8", "REPROBOT_REDIS_URL": "redis://127.0.0.1:9"}
    )
    assert ill.returncode == 1
    assert "FAIL  redis" in ill.stdout and "FAIL  credentials" in ill.stdout and "mend:" in ill.stdout


def test_the_service_refuses_to_run_without_a_secret():
    done = reprobot("serve", env={"REPROBOT_GITHUB_TOKEN": "t"})
    assert (done.returncode, "REPROBOT_WEBHOOK_SECRET" in done.stderr) == (2, True)


def test_the_saved_schemas_are_current():
    for name in ("recipe", "settings"):
        assert json.loads((ROOT / "schemas" / f"{name}.json").read_text()) == json.loads(
            reprobot("schema", name).stdout
        )


def test_the_version_is_the_installed_one():
    assert reprobot("--version").stdout == f"reprobot {version('reprobot')}\n"
