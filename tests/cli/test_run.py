import itertools
import json

import pytest

from tests.support.index import DOUBLES, day
from tests.support.processes import answer, finding_of, reprobot

USES_DEP = "import dep, other\ndef double(x):\n    return x * dep.FACTOR\n"


def test_a_verdict_in_the_terminal_and_the_run_in_the_store(index, write, tmp_path):
    index.add_releases("lib", "..xx.")
    done = reprobot("run", write("bug.py", DOUBLES), "--package", "lib", "--versions", ">=1", fresh=True)
    assert done.returncode == 0
    assert done.stdout.startswith("Fixed in lib 1.4: upgrade. It broke in 1.2")
    assert "1.2 cpu: fail" in done.stderr
    run_id = done.stdout.split("reprobot show ")[1][:8]
    assert "Fixed in lib 1.4" in reprobot("list").stdout
    (listed,) = json.loads(reprobot("list", "--json").stdout)
    assert (listed["verdict"], listed["issue"], listed["state"]) == ("fixed", None, "done")
    assert reprobot("show", listed["run_id"]).returncode == 0
    assert "How this was decided" in reprobot("show", run_id).stdout
    assert "AssertionError: got 6" in reprobot("logs", run_id, "--build", "1.2").stdout
    assert "already" in reprobot("cancel", run_id).stdout
    assert reprobot("cache", "--prune").stdout.startswith("0.00 GB of 25 GB, 0 entries")


def test_yanked_releases_count_and_pre_releases_only_when_named(index, write):
    index.add_releases("lib", "..")
    index.add("lib", "1.0.1", "double = abs", yanked=True)
    index.add("lib", "1.1rc1", "double = abs")
    finding = finding_of("run", write("bug.py", DOUBLES), "--package", "lib", "--versions", ">=1.0,<=1.1")
    assert answer(finding) == ("fixed", "1.0", "1.0.1", "1.1")
    assert [(row["build"], row["yanked"]) for row in finding["rows"]] == [
        ("1.0", False),
        ("1.0.1", True),
        ("1.1", False),
    ]
    named = finding_of("run", write("bug.py", DOUBLES), "--package", "lib", "--versions", "v1.0,1.1rc1,7.7")
    assert [row["outcome"] for row in named["rows"]] == ["pass", "fail", "unavailable"]


def test_nightlies_under_another_name_on_a_bare_index(index, undated_index, write):
    index.add_releases("lib", "..")
    for night in range(6):
        code = f"def double(x):\n    return x * {2 if night < 4 else 3}"
        undated_index.add("lib-nightly", f"1.2.dev{day(10 + night):%Y%m%d}+cpu", code, module="lib")
    options = "--nightly-index", undated_index.url, "--nightly-package", "lib-nightly"
    finding = finding_of("run", write("bug.py", DOUBLES), "--package", "lib", *options)
    assert answer(finding) == ("regression", f"1.2.dev{day(13):%Y%m%d}+cpu", f"1.2.dev{day(14):%Y%m%d}+cpu", None)


def test_an_unreachable_nightly_index_limits_the_verdict(index, write):
    index.add_releases("lib", ".x")
    finding = finding_of("run", write("bug.py", DOUBLES), "--package", "lib", "--nightly-index", "http://127.0.0.1:9")
    assert answer(finding) == ("regression", "1.0", "1.1", None)
    assert finding["rows"][-1]["outcome"] == "unavailable"
    assert "releases only" in finding["verdict"]["limits"][0]


def test_an_undefined_name_is_inconclusive_and_named(index, write):
    index.add_releases("lib", "..")
    finding = finding_of(
        "run", write("report.md", "```python\nimport lib\nlib.double(my_graph)\n```"), "--package", "lib"
    )
    assert (finding["exit"], finding["verdict"]["kind"]) == (3, "inconclusive")
    assert "my_graph" in finding["verdict"]["reason"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.md", "It is broken.", "```python"),
        ("a.yaml", "scirpt: x", "`script`"),
        ("a.py", "print(1)", "package: my-library"),
        ("a.csv", "", ".yaml"),
    ],
)
def test_bad_input_exits_with_2_and_shows_the_fix(write, name, text, message):
    done = reprobot("run", write(name, text))
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and "Traceback" not in done.stderr


def test_a_broken_sandbox_needs_an_explicit_no_sandbox(index, write, tmp_path, monkeypatch):
    index.add_releases("lib", ".")
    write("bwrap", "#!/bin/sh\nsleep 0.1; echo 'bwrap: No permissions to create new namespace' >&2; exit 1").chmod(
        0o755
    )
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    arguments = "run", write("bug.py", DOUBLES), "--package", "lib"
    assert "--no-sandbox" in reprobot(*arguments).stderr
    assert reprobot(*arguments, "--no-sandbox").returncode == 0
    served = reprobot("serve", env={"REPROBOT_WEBHOOK_SECRET": "s", "REPROBOT_GITHUB_TOKEN": "t"})
    assert (served.returncode, "no working sandbox" in served.stderr) == (2, True)
    assert "FAIL  sandbox" in reprobot("doctor").stdout


def test_a_boundary_that_a_dependency_caused_is_blamed_on_it(index, write):
    for minor in range(8):
        index.add("dep", f"2.{minor}", f"FACTOR = {2 if minor < 5 else 3}", on=minor)
        index.add("other", f"3.{minor}", on=minor)
    index.add("lib", "1.0", USES_DEP, on=0, requires=["dep", "other"])
    index.add("lib", "1.1", USES_DEP, on=9, requires=["dep", "other"])
    finding = finding_of("run", write("bug.py", DOUBLES), "--package", "lib")
    assert [finding["culprit"][field] for field in ("kind", "package", "good", "bad")] == [
        "dependency",
        "dep",
        "2.4",
        "2.5",
    ]
    assert [change["package"] for change in finding["environment_difference"]] == ["dep", "lib", "other"]


def test_a_dependency_that_merely_moved_too_is_not_blamed(index, write):
    for minor in range(2):
        index.add("other", f"3.{minor}", on=minor)
        index.add("lib", f"1.{minor}", f"def double(x):\n    return x * {2 + minor}", on=minor, requires=["other"])
    finding = finding_of("run", write("bug.py", DOUBLES), "--package", "lib")
    assert (answer(finding), finding["culprit"]) == (("regression", "1.0", "1.1", None), None)


@pytest.mark.slow
def test_one_version_that_fails_only_with_the_dependencies_of_the_reports_day(index, write):
    index.add("other", "1.0")
    for minor, factor in enumerate((2, 2, 3, 2)):
        index.add("dep", f"2.{minor}", f"FACTOR = {factor}", on=minor * 10)
    index.add("lib", "1.0", USES_DEP, on=1, requires=["dep", "other"])
    arguments = "run", write("bug.py", DOUBLES), "--package", "lib"
    assert answer(finding_of(*arguments))[0] == "not_reproduced"
    finding = finding_of(*arguments, "--reported", day(25))
    assert (finding["verdict"]["kind"], finding["culprit"]["good"], finding["culprit"]["bad"]) == (
        "regression",
        "2.1",
        "2.2",
    )


def test_a_dependency_that_breaks_the_import_counts_only_on_a_day_that_someone_named(index, write):
    index.add("dep", "1.0", "FACTOR = 2")
    index.add("dep", "2.0", "raise TypeError('generated code is out of date')", on=10)
    index.add("lib", "1.0", "from dep import FACTOR\ndouble = lambda x: x * FACTOR", on=1, requires=["dep"])
    arguments = "run", write("bug.py", DOUBLES), "--package", "lib"
    assert answer(finding_of(*arguments))[0] == "not_reproduced"
    culprit = finding_of(*arguments, "--reported", day(25))["culprit"]
    assert (culprit["package"], culprit["good"], culprit["bad"]) == ("dep", "1.0", "2.0")


@pytest.mark.parametrize(
    ("worker", "check", "kind"),
    [
        ("threading.Thread", "", "regression"),
        ("multiprocessing.Process", "", "regression"),
        ("threading.Thread", "assert lib.work", "not_reproduced"),
    ],
)
def test_a_worker_that_dies_is_the_symptom_unless_the_script_has_its_own_check(index, write, worker, check, kind):
    for minor in range(2):
        index.add("lib", f"1.{minor}", f"def work():\n    return 1 / {1 - minor}", on=minor)
    script = f"import lib, multiprocessing, threading\nif __name__ == '__main__':\n {worker}(target=lib.work).start()\n{check}"
    assert answer(finding_of("run", write("bug.py", script), "--package", "lib"))[0] == kind


def test_processes_that_need_a_main_guard_are_no_symptom(index, write):
    index.add_releases("lib", ".")
    script = "import lib, multiprocessing\nmultiprocessing.get_context('spawn').Process(target=print).start()"
    verdict = finding_of("run", write("bug.py", script), "--package", "lib")["verdict"]
    assert verdict["kind"] == "inconclusive" and "__main__" in verdict["reason"]


@pytest.mark.slow
def test_whole_environments_are_compared_and_two_packages_can_share_the_blame(index, write):
    for name in ("dep", "other", "bystander"):
        for major in (1, 2):
            index.add(name, f"{major}.0", f"NEW = {major == 2}")
    code = "import dep, other\ndef double(x):\n    return x * (3 if dep.NEW and other.NEW else 2)"
    index.add("lib", "1.0", code, on=1, requires=["dep", "other", "bystander"])
    environments = {"latest": {}, "pinned": {"requires": ["dep==1.0", "other==1.0", "bystander==1.0"]}}
    finding = finding_of(
        "run", write("r.yaml", json.dumps({"package": "lib", "script": DOUBLES, "environments": environments}))
    )
    assert answer(finding) == ("regression", "pinned", "latest", None)
    assert (finding["culprit"]["package"], finding["culprit"]["together_with"]) == ("dep", ["other 2.0"])


RECORDS = "import lib, os, random, repro\nrepro.record('out', [{value}])\n"
VARIANTS = {"alone": {"env": {"BATCH": "1"}}, "batched": {"env": {"BATCH": "2"}}}


def test_variants_are_compared_with_each_other(index, write):
    index.add_releases("lib", ".x")
    script = RECORDS.format(value="lib.double(int(os.environ['BATCH'])) - 2 * int(os.environ['BATCH']) + 0.5")
    finding = finding_of("run", write("r.yaml", json.dumps({"package": "lib", "script": script, "variants": VARIANTS})))
    assert answer(finding) == ("regression", "1.0", "1.1", None)
    assert finding["comparisons"][0]["difference"]["max_absolute"] == 1


def test_tensors_that_do_not_follow_from_the_seed_give_no_verdict(index, write):
    index.add_releases("lib", ".")
    recipe = {"package": "lib", "script": RECORDS.format(value="random.random()"), "variants": VARIANTS}
    verdict = finding_of("run", write("r.yaml", json.dumps(recipe)))["verdict"]
    assert (verdict["kind"], "REPRO_SEED" in verdict["reason"]) == ("inconclusive", True)


@pytest.mark.slow
def test_training_runs_that_leave_the_good_curve_stop_early(index, write):
    index.add_releases("lib", ".x")
    script = "import lib, repro, time\nfor step in range(40):\n    time.sleep(0.04)\n    repro.metric('accuracy', min(90, 10 + 20 * step) if lib.double(1) == 2 else 10)"
    finding = finding_of(
        "run", write("r.yaml", json.dumps({"package": "lib", "script": script, "metrics": {"accuracy": {"min": 50}}}))
    )
    assert answer(finding) == ("regression", "1.0", "1.1", None)
    assert [row["stopped_early"] > 0 for row in finding["rows"]] == [False, True]
    assert finding["rows"][1]["metrics"]["accuracy"]["runs"] >= 2


def test_probes_that_measure_time_have_the_machine_to_themselves(index, write):
    index.add_releases("lib", "....")
    script = "import time\nstart = time.time()\ntime.sleep(0.1)\nprint('span', start, time.time())\nassert True"
    run_id = finding_of("run", write("t.py", script), "--package", "lib", "--versions", ">=1", "--runners", 4)["run_id"]
    lines = [line.split() for line in reprobot("logs", run_id).stdout.splitlines() if line.startswith("span")]
    spans = sorted((float(start), float(end)) for _, start, end in lines)
    assert len(spans) >= 4 and all(one[1] <= other[0] for one, other in itertools.pairwise(spans))


def test_a_files_name_need_not_be_utf_8(index, write):
    index.add_releases("lib", ".")
    finding = finding_of("run", write("caf\udce9.py", DOUBLES), "--package", "lib")
    assert finding["name"] == "caf\N{REPLACEMENT CHARACTER}.py"
