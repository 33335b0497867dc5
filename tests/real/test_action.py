"""The generated workflow and action.yml under `act`, against the fake GitHub, on real wheels."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from runners.fetch import conda
from tests.support.github import TOKEN
from tests.support.index import DOUBLES
from tests.support.processes import ROOT, reprobot

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("real_index")]

ACTION = f"acme/reprobot@{'a' * 40}"
SCRIPT = (Path(__file__).with_name("cases") / "networkx-arborescence-unweighted.py").read_text()
# In place of GitHub's own actions, which need its servers. They copy folders to and from $KEPT.
STAND_INS = {
    "actions/upload-artifact": 'rm -rf "$KEPT/$NAME"; cp -r "$FOLDER" "$KEPT/$NAME"',
    "actions/download-artifact": 'mkdir -p "$FOLDER"; cp -r "$KEPT/$NAME/." "$FOLDER"',
    "actions/cache/save": 'tar -cPf "$KEPT/cache.tar" --transform "s|^$RUNNER_TEMP/||" $FOLDER',
    "actions/cache/restore": '[ ! -f "$KEPT/cache.tar" ] || tar -xf "$KEPT/cache.tar" -C "$RUNNER_TEMP"',
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("act") / "programs" / "act"
    conda.install(["act"], prefix)
    return prefix / "bin" / "act"


def stand_in(folder, line):
    inputs = {name: {"description": name} for name in ("name", "path", "overwrite", "retention-days", "key")}
    step = {"shell": "bash", "run": line, "env": {"NAME": "${{ inputs.name }}", "FOLDER": "${{ inputs.path }}"}}
    folder.mkdir(parents=True)
    action = {"name": folder.name, "inputs": inputs, "runs": {"using": "composite", "steps": [step]}}
    (folder / "action.yml").write_text(json.dumps(action))


@pytest.fixture
def act(program, github, tmp_path):
    github.poster = {"login": "github-actions[bot]", "type": "Bot"}
    project, source, kept = tmp_path / "project", tmp_path / "source", tmp_path / "kept"
    reprobot("init", "--actions", "--action", ACTION, "--package", "networkx", "--folder", project, check=True)
    github.files[".github/repro.yml"] = (project / ".github/repro.yml").read_text()
    kept.mkdir()
    for name in ("bot", "reprobot", "runners"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("action.yml", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    local = {ACTION: source}
    for name, line in STAND_INS.items():
        stand_in(tmp_path / name, line)
        repository, pin = "/".join(name.split("/")[:2]), re.search(rf"{name}(@\w+)", (ROOT / "action.yml").read_text())
        local[repository + pin[1]] = tmp_path / repository

    def act(event, payload, job_count):
        (tmp_path / "event.json").write_text(json.dumps(payload))
        variables = {"KEPT": kept, "REPROBOT_GITHUB_API_URL": github.address, "GITHUB_REPOSITORY": "acme/lib"}
        argv = [program, event, "--eventpath", tmp_path / "event.json", "--platform", "ubuntu-latest=-self-hosted"]
        argv += ["--secret", f"GITHUB_TOKEN={TOKEN}", "--action-cache-path", tmp_path / "act", "--no-cache-server"]
        argv += ["--action-offline-mode", *(f"--env={name}={value}" for name, value in variables.items())]
        argv += [f"--local-repository={name}={folder}" for name, folder in local.items()]
        # A sweep takes a home of its own, and act would ask its makers for news of a later version.
        env = {name: value for name, value in os.environ.items() if name != "REPROBOT_HOME" or event != "schedule"}
        env |= {"ACT_DISABLE_VERSION_CHECK": "1", "XDG_CONFIG_HOME": str(tmp_path / "config")}
        done = subprocess.run(argv, cwd=project, env=env, capture_output=True, text=True, timeout=1800)
        log = done.stdout + done.stderr
        assert (done.returncode, log.count("Job succeeded")) == (0, job_count), log
        return kept / "reprobot-results"

    return act


def test_from_a_comment_to_one_right_comment_and_label(act, github):
    issue = github.open_issue(f"The weights are ignored.\n```python\n{SCRIPT}```", user={"login": "reporter"})
    results = act("issue_comment", github.comment_event(issue, "/repro versions=>=3.0,<=3.4"), 3)
    (body,) = github.bodies(issue)
    assert "**Fixed in networkx 3.3: upgrade.** It broke in 3.2; the last good build before that is 3.1." in body
    assert github.issues[issue]["labels"] == ["repro: fixed"]
    assert sorted(path.suffix for path in results.iterdir()) == [".html", ".zip"]
    assert reprobot("replay", next(results.glob("*.zip"))).stdout.startswith("The replay agrees.")
    act("issue_comment", github.comment_event(issue, "/repro retract"), 1)
    assert "Retracted" in github.bodies(issue)[0] and github.issues[issue]["labels"] == []


def test_a_scheduled_sweep_leaves_its_page_and_goes_on_from_its_cache(act, github):
    github.files[".github/repro.yml"] += "versions: [3.1, 3.2]\n"
    github.open_issue(f"```python\n{SCRIPT}```")
    first, second = (
        json.loads((act("schedule", {"schedule": "41 5 * * 0"}, 2) / "sweep.json").read_text()) for _ in range(2)
    )
    assert first == second and [each["verdict"]["first_bad"] for each in first["findings"]] == ["3.2"]
    assert github.writes() == []


def test_a_forks_label_is_relayed_and_checked(act, github, repository):
    github.repo["clone_url"], github.files[".github/repro/doubles.py"] = str(repository.path), DOUBLES
    base, head = repository.commits(".x")
    number = github.open_pull(base, head, fork="stranger/lib")
    repository.git("update-ref", f"refs/pull/{number}/head", head)
    act("pull_request", github.payload("maintainer", action="labeled", pull_request=github.pulls[number]), 1)
    act("workflow_run", github.relayed_event(number, label="repro"), 3)
    assert [status["state"] for status in github.statuses] == ["pending", "failure"]
