import subprocess

import pytest

from bot.reading.diffs import read_patch
from bot.recipe.errors import BadInput
from runners.errors import Misfit
from runners.install.source.hunks import patched
from tests.support.history import Repository

LONG = "".join(f"line {number}\n" if number % 4 else "\n" for number in range(30))
BEFORE = {
    "lib/a.py": LONG,
    "lib/gone.py": "-- x\n",
    "lib/old name.py": LONG.upper(),
    "lib/é.py": "one\n",
    "lib/end.py": "last",
}
AFTER = {
    "lib/a.py": LONG.replace("line 3\n", "").replace("line 25\n", "line 25\n++ more\n"),
    "lib/new name.py": LONG.upper().replace("LINE 9", "NINE"),
    "lib/é.py": "two\n",
    "lib/end.py": "last\nline\n",
    "lib/sub/new.py": "made\n",
    "lib/sub/__init__.py": "",
}


def applied(text, files=BEFORE):
    return {
        path: text for path, text in (files | patched(read_patch(text).changes, files.get)).items() if text is not None
    }


@pytest.fixture(scope="module")
def diffs(tmp_path_factory):
    repository = Repository(tmp_path_factory.mktemp("diffs") / "repository")
    repository.commit("Start", BEFORE)
    repository.commit("Half way\n\n- a list\n--- and a rule", {"lib/é.py": "half\n"})
    repository.git("rm", "lib/gone.py", "lib/old name.py")
    repository.commit("End", AFTER)
    return lambda *arguments: subprocess.check_output(["git", "-C", repository.path, *arguments], text=True)


@pytest.mark.parametrize(
    "command",
    [
        ("diff", "HEAD~2"),
        ("diff", "--no-prefix", "--no-renames", "HEAD~2"),
        ("diff", "--color=always", "--unified=1", "HEAD~2"),
        ("-c", "diff.mnemonicPrefix=true", "-c", "core.quotePath=false", "diff", "HEAD~2"),
        ("format-patch", "--stdout", "HEAD~2"),
        ("log", "--patch", "--reverse", "HEAD~2.."),
    ],
)
def test_what_git_writes_gives_the_files_that_git_has(diffs, command):
    assert applied(diffs(*command)) == AFTER


def test_a_pasted_diff_has_lost_its_spaces_and_may_have_gained_carriage_returns(diffs):
    assert applied("\r\n".join(line.rstrip() for line in diffs("diff", "HEAD~2").splitlines())) == AFTER


def test_a_plain_diff_applies_where_its_lines_have_moved_to():
    text = "--- a/lib/a.py\t2026-01-01\n+++ b/lib/a.py\t2026-01-02\n@@ -1,2 +1,2 @@\n line 5\n-line 6\n+six\n"
    assert applied(text)["lib/a.py"] == LONG.replace("line 6", "six")


def test_a_mail_tells_its_day(diffs):
    assert read_patch(diffs("format-patch", "--stdout", "-1")).day == diffs("log", "-1", "--format=%as").strip()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Just words.", "No diff was found"),
        ("--- a/../x.py\n+++ b/../x.py\n@@ -1 +1 @@\n-a\n+b\n", "not inside a repository"),
        ("--- /dev/null\n+++ /etc/x.py\n@@ -0,0 +1 @@\n+b\n", "not inside a repository"),
        (
            "diff --git a/lib/x b/lib/x\nnew file mode 120000\n--- /dev/null\n+++ b/lib/x\n@@ -0,0 +1 @@\n+/etc\n",
            "a link",
        ),
        ("--- a/x.py\n+++ b/x.py\n@@ -1,2 +1,3 @@\n a\n-b\n", "is cut short"),
        ("--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a\n+b\n+c\n", "does not fit its `@@` line"),
        ("--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-a\n+b\n", "only tests and documents"),
        pytest.param("x" * 2_000_001, "longer than the limit", id="long"),
    ],
)
def test_what_is_no_usable_diff_is_refused(text, said):
    with pytest.raises(BadInput, match=said):
        read_patch(text)


@pytest.mark.parametrize(("old", "said"), [("other", "does not fit"), ("two", "is in this build already")])
def test_a_hunk_that_does_not_apply_is_named(old, said):
    with pytest.raises(Misfit, match=f"the hunk `@@ -1 \\+1 @@` of `x.py` {said}"):
        applied("--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-one\n+two\n", {"x.py": f"{old}\n"})
