"""The worked examples, on real builds."""

import pytest

from tests.support.processes import ROOT, answer, finding_of

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("real_index")]


def run(name):
    return finding_of("run", ROOT / "recipes" / f"{name}.yaml")


def test_training_depends_on_the_version():
    finding = run("batchnorm-training")
    assert answer(finding) == ("regression", "1.5.1", "1.6.0", None)
    assert [row["outcome"] for row in finding["rows"] if row["variant"] == "workaround"] == ["pass", "pass"]
    assert all(row["metrics"]["eval_error"]["curve"] for row in finding["rows"])
    assert finding["rows"][1]["stopped_early"]
    assert finding["departure"]["module"] == "norm"


def test_one_input_against_a_batch():
    assert answer(run("single-against-batch")) == ("fixed", None, None, "1.6.0")


def test_rounding_or_a_bug():
    finding = run("batchnorm-init-rounding")
    difference = finding["comparisons"][0]["difference"]
    assert answer(finding) == ("regression", "1.1.0", "1.2.0", None)
    assert difference["kind"] == "rounding" and 0 < difference["mismatched_share"] < 0.002
    assert max(difference["distances"]) < 1e-4


def test_a_newer_build_fixes_xla():
    finding = run("xla-batchnorm-bfloat16")
    assert (answer(finding), finding["verdict"]["device"]) == (("fixed", None, None, "2.7.0"), "xla-cpu")


def test_only_on_xla():
    finding = run("xla-batchnorm-running-var")
    assert [verdict["kind"] for verdict in finding["verdicts"]] == ["not_reproduced", "always_fails"]
    assert (finding["departure"]["module"], finding["departure"]["what"]) == ("norm", "buffer running_var")


def test_one_version_installed_three_ways():
    finding = run("resnet50-installs")
    assert [row["outcome"] for row in finding["rows"][:3]] == ["pass", "pass", "fail"]
    assert [finding["culprit"][field] for field in ("package", "good", "bad")] == ["numpy", "2.0.0", "1.26.4"]
