"""PyTorch's own kinds of report, on torch 2.12.0 and 2.14.0."""

from pathlib import Path

import pytest

from tests.support.processes import finding_of

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("real_index")]
REPORTS = Path(__file__).with_name("torch")


def run(name, versions="2.12.0,2.14.0"):
    return finding_of("run", REPORTS / name, "--package", "torch", "--versions", versions)


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("random-numbers.md", "not_reproduced", "different random numbers"),
        ("torchrun.md", "always_fails", "torchrun --nproc_per_node=2"),
        ("checkpoint.md", "always_fails", "what 2.12.0 had saved"),
        ("recompiles.md", "always_fails", "TORCH_LOGS=recompiles"),
        ("leak.md", "always_fails", "each further run of its loop keeps"),
        ("not-slower.md", "not_reproduced", "seconds"),
        ("bf16-resnet.yaml", "not_reproduced", "rounding"),
        ("bf16-gpt2.yaml", "not_reproduced", "rounding"),
    ],
)
def test_kind(name, kind, words):
    finding = run(name)
    assert finding["verdict"]["kind"] == kind
    assert words in str(finding)


def test_a_wrong_value_is_found_by_eager_and_its_stage_is_named():
    finding = run("compiled-differs.md")
    assert (finding["verdict"]["kind"], finding["verdict"]["first_fixed"]) == ("fixed", "2.14.0")
    assert "returns `tensor(1)` where eager returns `tensor(2)`" in finding["against_eager"]
    assert (finding["stage"]["backend"], finding["stage"]["subsystem"]) == ("inductor", "lowerings")


def test_a_crash_that_does_not_show_is_run_a_dozen_times():
    finding = run("no-crash.md", "2.14.0")
    assert (finding["verdict"]["kind"], finding["rows"][0]["runs"]) == ("not_reproduced", 12)


def test_a_module_on_a_device_is_set_beside_the_cpu():
    options = "--package", "torch", "--versions", "2.7.0", "--device", "xla-cpu"
    finding = finding_of("run", REPORTS / "device-differs.md", *options)
    assert finding["verdict"]["kind"] == "always_fails"
    assert "returns `tensor([3., 6.])` where the CPU returns `tensor([2., 4.])`" in finding["against_eager"]
