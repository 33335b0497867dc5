import itertools
import json
import os
import shutil

import pytest

from bot.actions.__main__ import STEPS
from bot.actions.job import Job
from tests.support.github import TOKEN
from tests.support.index import DOUBLES

BOT = {"login": "github-actions[bot]", "type": "Bot"}


class Workflow:
    """One workflow run. Each job has a folder of its own, and gets only what action.yml would hand it."""

    def __init__(self, github, folder, number, event, payload):
        self.github, self.folder, self.outputs = github, folder / f"workflow-{number}", {}
        self.folder.mkdir()
        (self.folder / "event.json").write_text(json.dumps(payload))
        self.shared = {
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(self.folder / "event.json"),
            "GITHUB_OUTPUT": str(self.folder / "outputs"),
            "GITHUB_REPOSITORY": github.repo["full_name"],
            "GITHUB_RUN_ID": str(number),
            "GITHUB_SERVER_URL": "https://github.example",
            "REPROBOT_GITHUB_API_URL": github.address,
        }
        self.plan, self.results = self.folder / "gate/reprobot/plan", self.folder / "run/reprobot/results"

    def environment(self, step):
        temporary = self.folder / step
        shutil.rmtree(temporary, ignore_errors=True)
        for artifact in {"gate": (), "run": (self.plan,), "post": (self.plan, self.results)}[step]:
            if artifact.exists():
                shutil.copytree(artifact, temporary / "reprobot" / artifact.name, symlinks=True)
        token = {} if step == "run" else {"REPROBOT_GITHUB_TOKEN": TOKEN}
        own = {"RUNNER_TEMP": str(temporary), "INPUT_PLAN": self.outputs.get("plan", "")}
        return {**os.environ, **self.shared, **own, **token}

    def step(self, step):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.environment(step).items():
                patch.setenv(name, value)
            STEPS[step](Job.from_environment())
        if (self.folder / "outputs").exists():
            self.outputs = dict(line.split("=", 1) for line in (self.folder / "outputs").read_text().splitlines())
        return self

    def finish(self):
        return self.step("run").step("post") if self.outputs.get("plan") else self


@pytest.fixture
def trigger(github, index, tmp_path):
    github.poster, numbers = BOT, itertools.count(1)
    github.files[".github/repro.yml"] = "package: lib\n"
    return lambda event, payload: Workflow(github, tmp_path, next(numbers), event, payload)


@pytest.fixture
def gate(trigger):
    return lambda event, payload: trigger(event, payload).step("gate")


@pytest.fixture
def command(gate, github):
    return lambda *arguments, **options: gate("issue_comment", github.comment_event(*arguments, **options))


@pytest.fixture
def issue(github, index):
    index.add_releases("lib", ".x")
    return github.open_issue(f"It triples.\n```python\n{DOUBLES}```", user={"login": "reporter"})
