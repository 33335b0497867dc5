"""Accuracy tables on real wheels and real weights."""

import shutil
from pathlib import Path

import matplotlib.cbook
import pytest

from tests.support.examples import finding_with
from tests.support.processes import finding_of

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("real_index")]
PLANTED = Path(__file__).with_name("torch") / "planted.py"
MODELS = (
    *("timm/resnet18.a1_in1k", "facebook/dinov2-small", "sentence-transformers/all-MiniLM-L6-v2"),
    *("distilbert/distilgpt2", "google-t5/t5-small", "openai/whisper-tiny"),
)


def table(*models, modes, versions="2.12.0,2.14.0", options=()):
    return finding_of("accuracy", *models, "--modes", modes, "--versions", versions, *options)


def failures(finding):
    failing = [cell for cell in finding["accuracy"] if cell["outcome"] == "fail"]
    return {(cell["model"].rpartition(":")[2], cell["mode"], cell["build"]): cell["layer"] for cell in failing}


def test_six_models_raise_no_alarm_in_any_mode():
    finding = table(*MODELS, modes="all")
    assert [cell for cell in finding["accuracy"] if cell["outcome"] != "pass"] == []
    assert (len(finding["accuracy"]), finding["verdict"]["kind"]) == (84, "not_reproduced")


def test_planted_faults_fail_in_their_own_cells_and_name_their_layers():
    models = [f"{PLANTED}:{name}" for name in ("wrong_epsilon", "leak", "lost_bit", "stale_statistics")]
    assert failures(table(*models, modes="eager,bf16,batch,train")) == {
        **{("wrong_epsilon", mode, "2.14.0"): "layer1.1.bn2" for mode in ("eager", "batch", "train")},
        ("leak", "batch", "2.12.0"): "layer2.0.bn1",
        ("leak", "batch", "2.14.0"): None,
        ("lost_bit", "bf16", "2.14.0"): "conv1",
        ("stale_statistics", "train", "2.14.0"): "layer3.0.bn1",
    }


def test_a_miscompiled_operator_fails_the_compiled_cell_alone():
    finding = table(f"{PLANTED}:miscompiled", modes="eager,compile")
    assert failures(finding) == {("miscompiled", "compile", "2.14.0"): "act1"}
    assert (finding["verdict"]["kind"], finding["verdict"]["first_bad"]) == ("regression", "2.14.0")


def test_batchnorm_in_bfloat16_fails_on_xla_2_6_and_not_on_2_7():
    options = ("--device", "cpu", "--device", "xla-cpu")
    finding = table("timm/resnet18.a1_in1k", modes="eager,bf16", versions="2.6.0,2.7.0", options=options)
    assert list(failures(finding)) == [("timm/resnet18.a1_in1k", "bf16", "2.6.0")]
    assert [finding["verdict"][each] for each in ("kind", "first_fixed", "device")] == ["fixed", "2.7.0", "xla-cpu"]


def test_labelled_images_give_a_top_1_accuracy(tmp_path):
    """One portrait, under the label that plain timm gives it and under three others."""
    for name in ("bow tie", "goldfish", "n02085620", "7"):
        (tmp_path / name).mkdir()
        shutil.copy(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False), tmp_path / name)
    finding = table("timm/resnet18.a1_in1k", modes="eager", versions="2.14.0", options=("--images", tmp_path))
    assert [(cell["outcome"], cell["top1"]) for cell in finding["accuracy"]] == [("pass", 0.25)]


def test_a_model_of_torchvision_needs_no_download():
    finding = table("torchvision:squeezenet1_1", modes="eager,bf16", versions="2.14.0")
    assert [cell["outcome"] for cell in finding["accuracy"]] == ["pass", "pass"]


def test_the_manuals_example_of_a_mode_runs(tmp_path):
    arguments = "accuracy", MODELS[0], "--modes", "again", "--versions", "2.14.0"
    cells = finding_with("again.py", tmp_path, *arguments)["accuracy"]
    assert [cell["outcome"] for cell in cells if cell["mode"] == "again"] == ["pass"]
