import sys

import pytest

from bot.bundle import MODEL_HUB, Bundle
from bot.engine.lookups.hub_revisions import pin
from bot.model.lookups import HubModel
from runners.activity import Activity
from runners.contract import Pretrained
from tests.support.hub import Hub
from tests.support.processes import answer, finding_of, reprobot

FILES = {"config.json": "2", "model.safetensors": "safe", "pytorch_model.bin": "pickled"}
FROM_FOLDER = """\
class Config:
    from_pretrained = lambda name: int(open(name + "/config.json").read()) + {}
"""


@pytest.fixture
def hub(home, monkeypatch):
    served = Hub()
    monkeypatch.setenv("HF_ENDPOINT", served.address)
    monkeypatch.setenv("HF_TOKEN", "the-operator's")
    yield served
    served.close()


def pinned(hub, files=FILES):
    return {
        "models": [Pretrained(name="org/tiny", commit=hub.push("org/tiny", files), files=[*files], either_format=True)]
    }


def test_the_real_client_finds_the_files_and_cannot_change_them(run_probe, hub):
    script = """\
from huggingface_hub import hf_hub_download, snapshot_download
import os
path = hf_hub_download("org/tiny", "config.json")
print(open(path).read(), *sorted(os.listdir(snapshot_download("org/tiny"))))
open(path, "w")
"""
    result = run_probe(script, environment={"interpreter": sys.executable, **pinned(hub)})
    assert result.stdout == "2 config.json pytorch_model.bin\n"
    assert "Read-only" in result.raised.message
    assert (sorted(hub.fetched), hub.tokens) == (["config.json", "pytorch_model.bin"], {None})


@pytest.mark.slow
def test_an_old_client_gets_the_model_and_a_replay_gets_the_same_revision(index, hub, write, tmp_path, monkeypatch):
    commit = hub.push("org/tiny", FILES)
    for minor in (0, 1):
        index.add("transformers", f"4.{minor}", FROM_FOLDER.format(minor), on=minor)
    script = write(
        "bug.py", "from transformers import Config\nname = 'org/tiny'\nassert Config.from_pretrained(name) == 2"
    )
    finding = finding_of("run", script, "--package", "transformers", "--versions", "4.0,4.1")
    assert answer(finding) == ("regression", "4.0", "4.1", None)
    assert any("org/tiny" in note and commit[:10] in note for note in finding["notes"])
    assert hub.fetched == ["config.json"]
    reprobot("export", finding["run_id"], "--output", tmp_path / "bundle.zip")
    assert MODEL_HUB in Bundle.read(tmp_path / "bundle.zip").reaches()
    hub.push("org/tiny", {"config.json": "7"})
    monkeypatch.setenv("REPROBOT_HOME", str(tmp_path / "other"))
    assert "The replay agrees" in reprobot("replay", tmp_path / "bundle.zip", "--yes").stdout


@pytest.mark.parametrize("facts", [{"gated": "manual"}, {"private": True}, None])
def test_a_closed_model_is_refused(hub, facts):
    if facts:
        hub.push("org/tiny", FILES, **facts)
    found = pin(HubModel(name="org/tiny", revision="main"), Activity())
    assert (found.commit, found.problem, hub.tokens) == (None, "it is gated, private or unknown", {None})


def test_a_script_that_lacks_its_model_is_no_evidence(run_probe):
    refused = {"models": [Pretrained(name="org/tiny", problem="it is gated")]}
    result = run_probe("raise OSError('Offline mode is enabled')", environment=refused)
    assert (result.status, result.reason) == ("unavailable", "the model org/tiny was not fetched: it is gated")


def test_a_model_past_the_limit_is_not_fetched(run_probe, hub, monkeypatch):
    monkeypatch.setenv("REPROBOT_MODEL_GB", "0.000001")
    result = run_probe("pass", environment=pinned(hub, {"model.safetensors": "x" * 2000}))
    assert (result.status, result.transient, hub.fetched) == ("unavailable", False, [])
    assert "REPROBOT_MODEL_GB" in result.reason
