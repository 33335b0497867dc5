"""Real regressions with known answers."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.loopback import eventually
from tests.support.processes import ROOT, SHARED, Service, answer, finding_of

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("real_index")]

CASES = Path(__file__).with_name("cases")
NETWORKX = "--package networkx --versions '>=3.0,<=3.4'"
NETWORKX_ANSWER = ("fixed", "3.1", "3.2", "3.3")
SCIPY = "--package scipy --versions '>=1.11.4,<=1.17.1' --python 3.11 --requires numpy==1.26.4"
KNOWN = {
    "networkx-arborescence-unweighted": (NETWORKX, NETWORKX_ANSWER),
    "sklearn-knn-dataframe": (
        "--package scikit-learn --versions '>=1.2.2,<=1.3.2' --requires pandas",
        ("fixed", "1.2.2", "1.3.0", "1.3.1"),
    ),
    "sklearn-forest-proba-race": (
        "--package scikit-learn --versions '>=0.18.1,<=0.19.2' --python 3.6 --requires numpy==1.13.3 --requires scipy==1.0.0",
        ("fixed", "0.18.2", "0.19.0", "0.19.1"),
    ),
    "pandas-timedelta-segfault": (
        "--package pandas --versions '>=3.0.3,<=3.0.5' --python 3.12 --requires numpy==2.4.6",
        ("fixed", "3.0.3", "3.0.4", "3.0.5"),
    ),
    "scipy-cubic-grid-slowdown": (SCIPY, ("regression", "1.12.0", "1.13.0", None)),
    "torch-batchnorm-init": ("--package torch --versions 1.1.0,1.2.0,1.5.1", ("changed", "1.1.0", "1.2.0", None)),
    "torch-optimizer-state-alias": ("--package torch --versions 2.0.1,2.1.2", ("regression", "2.0.1", "2.1.2", None)),
    "torch-window-mask-nan": ("--package torch --versions 2.1.2,2.2.2,2.3.1", ("regression", "2.2.2", "2.3.1", None)),
    "xla-batchnorm-bfloat16": (
        "--package torch_xla --versions 2.6.0,2.6.1,2.7.0 --device xla-cpu",
        ("fixed", None, None, "2.7.0"),
    ),
    "xla-batchnorm-running-var": (
        "--package torch_xla --versions 2.6.0,2.7.0 --device cpu --device xla-cpu",
        ("always_fails", None, None, None),
    ),
}


def run(file, options):
    return finding_of("run", file, *shlex.split(options))


@pytest.mark.parametrize("name", KNOWN)
def test_case(name):
    options, expected = KNOWN[name]
    assert answer(run(CASES / f"{name}.py", options)) == expected


def test_a_long_training_script_shrinks_to_a_few_lines():
    options = "--package", "torch", "--versions", "1.5.1,1.6.0"
    minimal = finding_of("minimize", CASES / "batchnorm-long-training.py", *options)["minimal"]
    assert minimal["confirmed"] and minimal["lines"][1] <= 15 and "track_running_stats" in minimal["script"]


def test_a_dependency_of_the_reports_day_is_blamed():
    finding = run(CASES / "packaging-marker-pyparsing.py", "--package packaging --versions 21.0 --reported 2021-11-09")
    assert [finding["culprit"][field] for field in ("package", "good", "bad")] == ["pyparsing", "3.0.4", "3.0.5"]


@pytest.mark.parametrize("asserts", [True, False])
def test_a_slowdown_read_as_a_metric_shows_both_steps(write, asserts):
    script = (CASES / "scipy-cubic-grid-slowdown.py").read_text()
    metrics = {"cost": {"pattern": "([0-9.]+) yardsticks", "higher_is_better": False}}
    recipe = {"script": script if asserts else script.partition("assert ")[0], "metrics": metrics}
    finding = run(write("recipe.yaml", json.dumps(recipe)), SCIPY)
    assert answer(finding) == ("regression", "1.12.0", "1.13.0", None)
    steps = [(step["kind"], step["after"]) for step in finding["boundaries"] if step["metric"]]
    assert steps == [("worse", "1.13.0"), ("better", "1.16.0")]


def test_a_real_nightly_series_stands_beside_its_releases(write):
    script = write("opset.py", "import onnx\nassert onnx.defs.onnx_opset_version() >= 1\n")
    rows = run(script, "--package onnx --nightly-package onnx-weekly --versions latest,nightly")["rows"]
    assert {(row["kind"], row["outcome"]) for row in rows} == {("release", "pass"), ("nightly", "pass")}


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared reports")
@pytest.mark.parametrize("name", ["issue-form", "repl", "ipython", "indented", "undefined-name"])
def test_report(name):
    expected = ("inconclusive", None, None, None) if name == "undefined-name" else NETWORKX_ANSWER
    assert answer(run(SHARED / "reports" / f"{name}.md", NETWORKX)) == expected


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(source, tmp_path):
    uv = find_uv_bin()
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, tmp_path / "venv"], check=True)
    wanted = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+file://{ROOT}"
    subprocess.run([uv, "pip", "install", "--quiet", "--python", tmp_path / "venv", wanted], check=True)

    def finding(*arguments):
        argv = [tmp_path / "venv/bin/reprobot", *arguments, "--json"]
        return json.loads(subprocess.run(argv, cwd=tmp_path, capture_output=True, check=True).stdout)

    verdict = finding("run", CASES / "networkx-arborescence-unweighted.py", *shlex.split(NETWORKX))
    assert answer(verdict) == NETWORKX_ANSWER
    table = finding("accuracy", "timm/resnet18.a1_in1k", "--modes", "eager,bf16", "--versions", "2.14.0")
    assert [cell["outcome"] for cell in table["accuracy"]] == ["pass", "pass"]


def test_torch_through_the_whole_service(github, tmp_path):
    service = Service(github, tmp_path)
    try:
        issue = github.open_issue(f"```python\n{(ROOT / 'recipes/batchnorm-eval-stats.py').read_text()}```")
        # A kept home remembers the comments that it has answered.
        github.comment(issue, "/repro versions=>=1.4,<1.8", comment_id=int(time.time()))
        eventually(lambda: github.issues[issue]["labels"], 1800)
    finally:
        service.stop()
    assert ["**Regression in torch 1.6.0.** Passes on 1.5.1" in body for body in github.bodies(issue)] == [True]
    print(github.bodies(issue)[0])
