"""Bisects of a pure-Python package, whose commits are laid over one build."""

import json

import pytest

from tests.support.processes import finding_of, reprobot

# Ships `lib/`, apart from what `unshipped` lists, with the requirements in `requires`, and a version from git.
BACKEND = """\
import glob, os, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    files = set(glob.glob("lib/*.*")) - set(open("unshipped").read().split())
    requires = "".join("Requires-Dist: " + line for line in open("requires"))
    version = os.environ["SETUPTOOLS_SCM_PRETEND_VERSION"]
    with zipfile.ZipFile(os.path.join(folder, "lib-9.0-py3-none-any.whl"), "w") as wheel:
        for file in files:
            wheel.write(file)
        wheel.writestr("lib/_version.py", f"VERSION = {version!r}")
        wheel.writestr("lib-9.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: lib\\nVersion: 9.0\\n" + requires)
        wheel.writestr("lib-9.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("lib-9.0.dist-info/RECORD", "".join(file + ",,\\n" for file in [*files, "lib/_version.py"]))
"""
CORE = """\
import os

def factor():
    file = os.path.join(os.path.dirname(__file__), "factor.txt")
    return int(open(file).read()) if os.path.exists(file) else 0

def double(x):
    if x is None:
        return {unused}
    return x * factor() + {offset}
"""
START = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": BACKEND,
    "unshipped": "",
    "requires": "",
    "lib/__init__.py": "from . import _version, other\nfrom .core import double\n",
    "lib/core.py": CORE.format(unused=0, offset=0),
    "lib/other.py": "",
    "lib/factor.txt": "2",
}
BUG = {"lib/core.py": CORE.format(unused="'@everyone'", offset="1  # as @someone asked")}
SCRIPT = "import lib\nassert lib.double(2) == 4\n"


def history(repository, change, *, on_a_branch=False, start=None):
    """24 commits that do no harm, with `change` in their midst. Gives the first commit and that one."""
    first = repository.commit("Start", START | (start or {}))
    for number in range(24):
        if number == 9:
            repository.git("checkout", "-B", "topic" if on_a_branch else "main")
            repository.commit("Prepare", {"docs/plan.md": "Soon."})
            culprit = repository.commit("Tidy up", change)
            repository.commit("Describe", {"docs/plan.md": "Done."})
            repository.git("checkout", "main")
        if number == 15 and on_a_branch:
            repository.git("merge", "--no-ff", "topic", "-m", "Merge pull request #77 from someone/topic")
        repository.commit(f"Step {number}", {"lib/other.py": f"def unused():\n    return {number % 10}\n"})
    return first, culprit


@pytest.fixture
def bisect(write, repository, home):
    def bisect(good, bad="main", script=SCRIPT):
        options = "--repo", repository.path, "--good", good, "--bad", bad, "--package", "lib", "--runners", 1
        finding = finding_of("bisect", write("bug.py", script), *options)
        finding["wheels"] = len(list(home.glob("cache/stamps/commit-*")))
        finding["builds"] = {probe["build"] for probe in finding["trace"]}
        return finding

    return bisect


def test_the_commit_whose_lines_run_is_tried_first_and_shown_with_them(index, repository, bisect):
    first, culprit = history(repository, BUG, on_a_branch=True)
    finding = bisect(first)
    assert (finding["culprit"]["commit"], finding["culprit"]["pull_request"]) == (culprit, 77)
    assert (len(finding["builds"]), finding["wheels"]) == (4, 3)  # the template, and the two sides
    assert [tuple(line.values()) for line in finding["culprit"]["lines"]] == [
        ("lib/core.py", 10, False, "    return x * factor() + 0"),
        ("lib/core.py", 10, True, "    return x * factor() + 1  # as @someone asked"),
    ]
    shown = reprobot("show", finding["run_id"]).stdout
    assert "+   10  return x * factor() + 1" in shown
    assert "@everyone" not in shown
    assert "commits were laid over the build of" in " ".join(shown.split())
    assert json.loads(reprobot("replay", finding["run_id"], "--json").stdout)["agrees"]


@pytest.mark.slow
def test_a_culprit_in_a_data_file_is_found_too(index, repository, bisect):
    first, culprit = history(repository, {"lib/factor.txt": "3"})
    finding = bisect(first)
    assert (finding["culprit"]["commit"], finding["culprit"]["lines"]) == (culprit, [])


@pytest.mark.slow
def test_a_culprit_in_the_packaging_is_found_with_wheels(index, repository, bisect):
    first, culprit = history(repository, {"unshipped": "lib/factor.txt"})
    assert bisect(first)["culprit"]["commit"] == culprit


@pytest.mark.parametrize(
    ("needs", "change"),
    [
        ("__import__('dep').ok", {"requires": "dep"}),
        ("os.path.exists(os.path.dirname(__file__) + '/table.txt')", {"unshipped": "lib/table.txt"}),
        ("__import__('lib')._version.VERSION < '2'", {}),
    ],
    ids=["a dependency is let in", "a file is left out", "a tag changes the version"],
)
def test_a_commit_that_fails_only_in_later_packaging_is_not_blamed(index, repository, bisect, needs, change):
    index.add("dep", "1", "ok = True", on=-2)
    index.add("dep", "2", "ok = False", on=-1)
    first = repository.commit("Start", START | {"requires": "dep<2", "lib/table.txt": ""})
    repository.git("tag", "v1.0")
    repository.commit("Innocent", {"lib/core.py": CORE.format(unused=0, offset=f"(not {needs})")})
    culprit = repository.commit("Repackage", change)
    repository.git("tag", "v2.0")
    repository.commit("Later")
    repository.commit("Last")
    finding = bisect(first)
    assert finding["culprit"]["commit"] == finding["verdict"]["first_bad"] == culprit
    assert any(probe["overlaid"] for probe in finding["trace"])


def test_after_a_revert_the_landing_in_force_is_named_and_the_first_is_mentioned(index, repository, bisect):
    start, landing = history(repository, BUG)
    revert = repository.commit("Go back", {"lib/core.py": START["lib/core.py"]})
    again = repository.commit("Once more", BUG)
    finding = bisect(start)
    assert (finding["culprit"]["commit"], finding["verdict"]["last_good"]) == (again, revert)
    assert f"it first came in {landing[:10]}, which {revert[:10]} reverted" in finding["remarks"][0]


@pytest.mark.parametrize("same", [True, False])
@pytest.mark.slow
def test_a_release_is_the_template_if_its_code_is_the_tags(index, repository, bisect, same):
    first, culprit = history(repository, BUG)
    repository.git("tag", "lib-1.1")
    files = {f"lib/{file.name}": file.read_text() for file in (repository.path / "lib").iterdir()}
    files |= {"lib/_version.py": "", **({} if same else {"lib/core.py": START["lib/core.py"]})}
    index.add("lib", "1.1", files.pop("lib/__init__.py"), module="lib/__init__", files=files)
    finding = bisect(first, "lib-1.1")
    assert (finding["culprit"]["commit"], finding["wheels"]) == (culprit, 2 if same else 3)
    assert all(probe["overlaid"] for probe in finding["trace"] if probe["build"] == first)


def test_a_script_cannot_change_the_files_that_commits_share(index, repository, bisect):
    first, culprit = history(repository, BUG)
    script = "import contextlib, lib\nwith contextlib.suppress(OSError):\n    open(lib.core.__file__, 'w')\n"
    assert bisect(first, script=script + SCRIPT)["culprit"]["commit"] == culprit


@pytest.mark.slow
def test_a_damaged_pool_is_made_again(index, repository, bisect, home):
    first, culprit = history(repository, BUG)
    bisect(first)
    damaged = [file.write_bytes(b"") for file in home.glob("cache/entries/pool-*/**/*.py*")]
    assert damaged
    assert bisect(first)["culprit"]["commit"] == culprit


@pytest.mark.parametrize("cause", ["commit", "dependency"])
@pytest.mark.slow
def test_dependencies_are_swapped_only_where_no_commit_is_to_blame(index, repository, bisect, cause):
    def release(version, at, on):
        repository.git("tag", f"v{version}", at)
        names = "__init__.py", "core.py", "other.py", "factor.txt"
        repository.git("checkout", at)
        files = {f"lib/{name}": (repository.path / "lib" / name).read_text() for name in names}
        code = files.pop("lib/__init__.py")
        index.add(
            "lib", version, code, module="lib/__init__", files=files | {"lib/_version.py": ""}, requires=["dep"], on=on
        )

    first, culprit = history(repository, BUG if cause == "commit" else {"notes": ""}, start={"requires": "dep"})
    index.add("dep", "1", "ok = True")
    index.add("dep", "2", f"ok = {cause == 'commit'}", on=3)
    release("1.0", first, 1)
    release("1.1", "main", 5)
    finding = bisect("1.0", "1.1", script="import lib\nassert lib.double(2) == 4 and __import__('dep').ok\n")
    blamed = finding["culprit"]["commit"] or finding["culprit"]["package"]
    assert blamed == (culprit if cause == "commit" else "dep")
    assert any(probe["twist"] for probe in finding["trace"]) == (cause == "dependency")


def test_a_commit_gets_a_dependency_that_its_template_has_dropped(index, repository, bisect):
    index.add("old_aid", "1.0")
    index.add("old_aid", "2.0", "raise RuntimeError")
    with_aid = {"lib/__init__.py": "import old_aid\n" + START["lib/__init__.py"], "requirements.txt": "old-aid<2\n"}
    with_aid["requires"] = with_aid["requirements.txt"]
    first, culprit = history(repository, BUG, start=with_aid)
    repository.commit(
        "Do without", {"lib/__init__.py": START["lib/__init__.py"], "requirements.txt": "", "requires": ""}
    )
    finding = bisect(first)
    assert (finding["culprit"]["commit"], finding["wheels"]) == (culprit, 3)


@pytest.mark.slow
def test_a_dependency_that_the_template_lacks_and_still_imports_stays_missing(index, repository, bisect):
    index.add("aid", "1.0")
    core = "import os\n\ndef double(x):\n    import aid\n    return 2 * x\n"
    first, culprit = history(repository, {"lib/core.py": core}, start={"requirements-tests.txt": "aid\n"})
    repository.commit("Tidy the tests", {"requirements-tests.txt": ""})
    assert bisect(first)["culprit"]["commit"] == culprit


@pytest.mark.slow
def test_a_dropped_dependency_is_not_hidden_by_adding_it(index, repository, bisect):
    index.add("six", "1.0")
    core = "def double(x):\n    import six\n    return 2 * x\n"
    first = repository.commit("Start", START | {"lib/core.py": core, "requires": "six"})
    culprit = repository.commit("Drop six", {"requires": ""})
    assert bisect(first)["culprit"]["commit"] == culprit


def test_a_commit_that_got_a_wheel_is_installed_once_for_all_its_runs(index, repository, bisect, home):
    first = repository.commit("Start", START)
    repository.commit("Break", BUG)
    assert bisect(first)["wheels"] == 2
    assert len(list(home.glob("cache/entries/env-*/lib/*/site-packages/lib"))) == 2
