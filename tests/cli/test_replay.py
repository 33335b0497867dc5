import io
import json
import zipfile

import pytest

from tests.support.index import DOUBLES
from tests.support.processes import answer, finding_of, reprobot


@pytest.fixture
def bundle(index, write, tmp_path):
    index.add_releases("lib", ".x")
    run_id = finding_of("run", write("bug.py", DOUBLES), "--package", "lib")["run_id"]
    reprobot("export", run_id[:6], "-o", tmp_path / "run.zip", check=True)
    return tmp_path / "run.zip"


@pytest.fixture
def elsewhere(tmp_path):
    return {"env": {"REPROBOT_HOME": str(tmp_path / "another home")}}


def altered(bundle, change):
    manifest = zipfile.ZipFile(io.BytesIO(bundle.read_bytes())).read("run.json").decode()
    with zipfile.ZipFile(bundle, "w") as archive:
        archive.writestr("run.json", change(manifest))
    return bundle


def test_a_strangers_index_needs_a_yes(bundle, index, elsewhere):
    refused = reprobot("replay", bundle, **elsewhere)
    assert refused.returncode == 2
    assert index.address in refused.stderr and "--yes" in refused.stderr
    allowed = reprobot("replay", bundle, "--yes", **elsewhere)
    assert allowed.returncode == 0
    assert allowed.stdout.startswith("The replay agrees. Then: Regression in lib 1.1.")


def test_a_replay_that_differs_exits_with_1(bundle, elsewhere):
    now_passes = altered(bundle, lambda manifest: manifest.replace("assert lib.double(2) == 4", "assert True"))
    assert reprobot("replay", now_passes, "--yes", **elsewhere).returncode == 1


@pytest.mark.parametrize("overwritten", [False, True])
def test_a_build_that_has_vanished_or_changed_is_said(bundle, index, elsewhere, overwritten):
    del index.files["lib-1.1-py3-none-any.whl"]
    if overwritten:
        index.add("lib", "1.1", "double = lambda x: 2 * x")
    done = reprobot("replay", bundle, "--yes", **elsewhere)
    assert (done.returncode, "1.1 has vanished or changed" in done.stdout) == (3, True)


def test_another_build_can_be_tried(bundle, index):
    index.add("lib", "2.0", "double = lambda x: 2 * x", on=5)
    assert answer(finding_of("replay", bundle, "--yes", "--build", "2.0")) == ("fixed", None, None, "2.0")


def test_the_shell_opens_in_the_failing_build(bundle):
    done = reprobot("replay", bundle, "--yes", "--shell", input="python script.py\nexit 7\n")
    assert (done.returncode, "AssertionError: got 6" in done.stderr + done.stdout) == (7, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: json.dumps({**json.loads(manifest), "format": 99}), "Upgrade"),
        (lambda manifest: manifest[:500], "damaged"),
        (lambda manifest: manifest.replace('"optional":[]', '"optional":["--index-url=x"]'), "damaged"),
    ],
)
def test_a_bad_bundle_is_refused(bundle, change, message):
    done = reprobot("replay", altered(bundle, change), "--yes")
    assert (done.returncode, message in done.stderr) == (2, True)


def test_a_run_that_did_not_finish_has_no_verdict_to_disagree_with(bundle, elsewhere):
    def unfinish(manifest):
        run = json.loads(manifest)
        run["finding"] |= {"done": False, "verdict": {"kind": "inconclusive"}, "rows": run["finding"]["rows"][:1]}
        return json.dumps(run)

    done = reprobot("replay", altered(bundle, unfinish), "--yes", **elsewhere)
    assert (done.returncode, "the run did not finish. Now: Regression" in done.stdout) == (0, True)
