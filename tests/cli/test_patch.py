import json

import pytest

from tests.support.compiled import INIT, WRONG, native, ops
from tests.support.index import DOUBLES
from tests.support.processes import answer, finding_of, reprobot
from tests.support.tables import MODEL_FILE, errors


@pytest.fixture
def propose(project, write):
    """A diff against 1.0, which has the bug."""
    project.commit({**WRONG, "lib/old.py": "OLD = 1\n"})
    project.release("1.0")

    def propose(files, *removed):
        for path in removed:
            project.repository.git("rm", path)
        project.commit(files)
        return write("change.diff", project.repository.git("format-patch", "--stdout", "v1.0") + "\n")

    return propose


@pytest.fixture
def run(write):
    return lambda *options, script=DOUBLES, start=finding_of: start(
        "run", write("bug.py", script), "--versions", "1.0", *options
    )


def test_a_patch_with_new_deleted_and_renamed_files_cures_it_and_leaves_the_build_alone(propose, run, tmp_path):
    files = {
        "lib/__init__.py": INIT.replace("ops", "more.fixed"),
        "lib/more/fixed.py": ops()["lib/ops.py"],
        "test/test_it.py": "x",
    }
    script = f"import importlib.util, lib\nprint(importlib.util.find_spec('lib.old') is None)\n{DOUBLES}"
    finding = run("--patch", propose(files, "lib/old.py", "lib/ops.py"), script=script)
    assert answer(finding) == ("fixed", None, None, "1.0+patch")
    assert finding["remarks"] == ["The patch changes 3 files of the package, and nothing was compiled."]
    assert "The patch cures it" in reprobot("show", finding["run_id"]).stdout
    assert "True" in reprobot("logs", finding["run_id"], "--build", "1.0+").stdout
    assert run()["verdict"]["kind"] == "always_fails"
    reprobot("export", finding["run_id"], "-o", tmp_path / "run.zip", check=True)
    assert json.loads(reprobot("replay", tmp_path / "run.zip", "--yes", "--json").stdout)["agrees"]


def test_the_reporters_own_version_does_not_turn_a_cure_into_a_change(propose, write):
    report = write("bug.md", f"With lib 1.0:\n```python\n{DOUBLES}```\n```\nAssertionError: got 5\n```")
    assert answer(finding_of("run", report, "--package", "lib", "--patch", propose(ops()))) == (
        "fixed",
        None,
        None,
        "1.0+patch",
    )


@pytest.mark.parametrize(
    ("files", "kind", "said"),
    [
        ({"lib/old.py": "OLD = 2\n"}, "always_fails", "changes 1 file"),
        ({"lib/ops.py": "def double(:\n"}, "inconclusive", "1.0+patch gave no evidence"),
        ({"elsewhere/ops.py": "x = 1\n"}, "inconclusive", "changes no file of lib"),
    ],
)
def test_a_patch_that_does_not_cure_it(propose, run, files, kind, said):
    finding = run("--patch", propose(files))
    assert finding["verdict"]["kind"] == kind and said in json.dumps(finding)


def test_a_patch_that_does_not_apply_names_its_hunk_and_is_tried_on_a_nightly(
    propose, project, run, write, undated_index
):
    propose(ops("x * _C.FACTOR + 2"))
    project.release("2.0.dev1", undated_index)
    project.commit(ops())
    patch = write("late.diff", project.repository.git("diff", "HEAD~"))
    alone = run("--patch", patch)["verdict"]
    assert alone["kind"] == "inconclusive" and "the hunk `@@ -2,4 +2,4 @@` of `lib/ops.py`" in alone["reason"]
    verdict = run("--patch", patch, "--nightly-index", undated_index.url)["verdict"]
    assert (verdict["kind"], verdict["first_fixed"]) == ("fixed", "2.0.dev1+patch") and "@@ -2,4" in verdict["limits"][
        0
    ]


def test_a_native_patch_is_refused_by_name_unless_it_can_be_built(propose, project, run):
    patch = propose(native(1.5))
    refused = run("--patch", patch, start=reprobot)
    assert refused.returncode == 2 and "`native.c`" in refused.stderr
    finding = run("--patch", patch, "--repo", project.repository.path)
    assert answer(finding) == ("fixed", None, None, "1.0+patch") and "built from source" in finding["remarks"][0]


def test_a_worktree_gives_its_uncommitted_and_untracked_files_and_is_left_as_it_was(propose, project, run):
    folder = project.repository.path
    assert "no uncommitted change" in run("--worktree", folder, start=reprobot).stderr
    (folder / "lib/ops.py").write_text("from lib.fresh import double\n")
    (folder / "lib/fresh.py").write_text(ops()["lib/ops.py"])
    assert run("--worktree", folder / "lib")["verdict"]["kind"] == "fixed"
    assert "?? lib/fresh.py" in project.repository.git("status", "--short")


def test_an_accuracy_table_gets_a_column_for_the_patch(index, write):
    index.add("lib", "1.0", errors())
    patch = write("change.diff", f"--- a/lib.py\n+++ b/lib.py\n@@ -1 +1 @@\n-{errors()}+{errors(eager=0.1)}")
    model = f"{write('net.py', MODEL_FILE)}:net"
    finding = finding_of("accuracy", model, "--package", "lib", "--modes", "eager", "--patch", patch)
    assert [(cell["build"], cell["outcome"]) for cell in finding["accuracy"]] == [
        ("1.0", "pass"),
        ("1.0+patch", "fail"),
    ]
