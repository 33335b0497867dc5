import json
import shutil
import subprocess
import sys

import pytest

from bot.builds.commits.history import release_tag
from runners.activity import Activity
from runners.cache.entries import Cache
from runners.fetch.git import mirror
from tests.support.history import CODE, PROJECT, Repository
from tests.support.index import DOUBLES
from tests.support.processes import ROOT, answer, finding_of


@pytest.fixture
def bisect(write, repository):
    def bisect(good, bad, *options, **recipe):
        file = write("recipe.yaml", json.dumps({"script": DOUBLES, **recipe} if "command" not in recipe else recipe))
        return finding_of("bisect", file, "--repo", repository.path, "--good", good, "--bad", bad, *options)

    return bisect


def test_releases_then_nightlies_then_commits(index, undated_index, repository, bisect):
    commits = repository.commits("......xxx")
    index.add_releases("lib", "..x")
    repository.git("tag", "v1.1", commits[0])
    for night, at in enumerate((2, 4, 7)):
        undated_index.add("lib", f"1.2.dev{night}+g{commits[at][:9]}", CODE["x" if at >= 6 else "."])
    finding = bisect("1.0", "1.2", "--package", "lib", "--nightly-index", undated_index.url)
    assert answer(finding) == ("regression", f"1.2.dev1+g{commits[4][:9]}", f"1.2.dev2+g{commits[7][:9]}", None)
    assert [finding["culprit"][field] for field in ("commit", "subject", "pull_request")] == [
        commits[6],
        "Change 6 (#106)",
        106,
    ]
    assert {row["build"] for row in finding["rows"] if row["kind"] == "commit"} <= set(commits[4:8])


def test_the_fix_is_found_when_the_bad_end_is_older(repository, bisect):
    commits = repository.commits("xxx..")
    finding = bisect("main", commits[0], build="true")
    assert (finding["verdict"]["kind"], finding["culprit"]["commit"], finding["culprit"]["fixes"]) == (
        "fixed",
        commits[3],
        True,
    )


@pytest.mark.slow
def test_a_culprit_among_broken_builds_gives_a_range(repository, bisect):
    commits = repository.commits(".!..!!x!x")
    culprit = bisect(commits[0], "HEAD")["culprit"]
    assert (culprit["kind"], culprit["commits"]) == ("range", commits[4:7])


def test_the_search_enters_a_merged_branch(repository, bisect):
    first = repository.commits("..")[0]
    repository.git("checkout", "-b", "topic")
    topic = repository.commits("..xx", "Topic")
    repository.git("checkout", "main")
    repository.commit("Elsewhere", {"notes": "x"})
    repository.git("merge", "--no-ff", "topic", "-m", "Merge pull request #9 from topic")
    repository.commit("Later")
    assert bisect(first, "main", build="true")["culprit"]["commit"] == topic[2]


def test_a_merge_of_two_good_branches_is_itself_the_culprit(repository, bisect):
    first = repository.commit("Start")
    repository.git("checkout", "-b", "topic")
    repository.commit("One", {"one": ""})
    repository.git("checkout", "main")
    repository.commit("Two", {"two": ""})
    repository.git("merge", "--no-ff", "topic", "-m", "Merge")
    finding = bisect(first, "main", build="true", command="! (test -e one && test -e two)")
    assert finding["culprit"]["commit"] == repository.git("rev-parse", "main")


def test_a_good_tag_on_a_release_branch(repository, bisect):
    commits = repository.commits("...xx")
    repository.git("checkout", "-b", "release", commits[1])
    repository.git("tag", "good-tag", repository.commit("Release"))
    assert bisect("good-tag", "main", build="true")["culprit"]["commit"] == commits[3]


def test_submodules_are_checked_out(repository, bisect, tmp_path):
    inner = Repository(tmp_path / "inner")
    inner.commit("Good", {"value": "2"})
    repository.git("submodule", "add", "../inner", "inner")
    first = repository.commit("Add")
    repository.commit("Unrelated")
    inner.commit("Bad", {"value": "3"})
    repository.git("submodule", "update", "--remote")
    bump = repository.commit("Bump")
    repository.commit("Later")
    assert bisect(first, "main", build="true", command="grep 2 inner/value")["culprit"]["commit"] == bump


def test_a_build_line_can_install_into_its_own_environment(repository, bisect):
    commits = repository.commits(".xx")
    build = "mv lib.py $(python -c 'import site; print(site.getsitepackages()[0])')"
    assert bisect(commits[0], "main", build=build)["culprit"]["commit"] == commits[1]


def test_ends_that_do_not_differ_name_no_culprit(repository, bisect):
    commits = repository.commits("xxx")
    finding = bisect(commits[0], "main", build="true")
    assert (finding["verdict"]["kind"], finding["culprit"], finding["exit"]) == ("always_fails", None, 3)


def test_stray_tags_with_the_releases_names_are_passed_over(index, repository, bisect):
    index.add_releases("lib", ".x")
    commits = repository.commits("..xx")
    for version, released in (("1.0", commits[0]), ("1.1", commits[3])):
        repository.git("tag", version, commits[2])
        repository.git("checkout", "--detach", released)
        repository.git(
            "tag", f"lib-{version}", repository.commit("Release", {"a/release.py": f"version = '{version}'"})
        )
    repository.git("checkout", "main")
    finding = bisect("1.0", "1.1", "--package", "lib")
    assert (finding["culprit"]["commit"], finding["exit"]) == (commits[2], 0)
    assert "1.0 was taken to be the tag `lib-1.0`." in finding["notes"]


@pytest.mark.parametrize(
    ("tags", "name", "chosen"),
    [
        (["1.1", "v1.0", "v1.1"], "1.1", "v1.1"),
        (["1.1", "v1.0", "v1.1"], "refs/tags/1.1", None),
        (["a-1.0", "a-1.1", "repository-1.1.0"], "1.1", "repository-1.1.0"),
        (["v1.10"], "1.1", None),
    ],
)
def test_where_the_source_names_no_version_the_projects_custom_picks_the_tag(repository, home, tags, name, chosen):
    for tag in tags:
        repository.git("tag", tag, repository.commit(tag))
    with mirror(str(repository.path), Cache(home, 10**9), Activity()) as fetched:
        fetched.fetch()
        assert release_tag(fetched, name) == chosen


def test_an_unknown_ref_is_named(repository, bisect):
    repository.commits(".")
    assert "no-such-branch" in bisect("no-such-branch", "main")["verdict"]["reason"]


def test_a_noisy_metric_over_commits(repository, bisect):
    commits = [repository.commit(f"C{n}", {"lib.py": f"LEVEL = {90 if n < 5 else 82}"}) for n in range(8)]
    script = "import lib, os, random\nprint('acc', random.Random(os.environ['REPRO_SEED']).gauss(lib.LEVEL, 1))"
    finding = bisect(commits[0], "main", build="true", script=script, metrics={"accuracy": {"pattern": "acc (.+)"}})
    assert finding["culprit"]["commit"] == commits[5]
    assert finding["culprit"]["confidence"] > 0.95


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_shipped_c_example(tmp_path):
    example = ROOT / "recipes" / "batch-inference"
    subprocess.run([sys.executable, example / "make_history.py", tmp_path / "infer"], check=True)
    finding = finding_of(
        "bisect", example / "recipe.yaml", "--repo", tmp_path / "infer", "--good", "v1.0", "--bad", "main"
    )
    assert finding["culprit"]["subject"] == "Compute the scale once per batch (#127)"
    if shutil.which("ccache"):
        assert any((tmp_path / "home" / "cache" / "entries").glob("ccache-*/**/stats"))


@pytest.mark.parametrize(
    ("before", "after", "status", "kind"),
    [
        (".", "x", 1, "regression"),
        ("x", ".", 0, "fixed"),
        (".", ".", 0, "not_reproduced"),
        (".", "!", 3, "inconclusive"),
    ],
)
def test_check_compares_a_head_with_its_merge_base(repository, write, before, after, status, kind):
    repository.commits(before)
    repository.git("checkout", "-b", "topic")
    repository.commits(after, "PullRequest")
    repository.git("checkout", "main")
    repository.commit("Main moves on", {**PROJECT, "lib.py": CODE["!"]})
    finding = finding_of(
        "check", write("bug.py", DOUBLES), "--base", "main", "--head", "topic", "--repo", repository.path
    )
    assert (finding["exit"], finding["verdict"]["kind"]) == (status, kind)


def test_a_checkout_is_not_shadowed_by_a_release_that_another_package_needs(index, repository, bisect):
    index.add_releases("lib", ".")
    index.add("plugin", "1.0", requires=["lib"])
    commits = repository.commits(".x")
    assert bisect(commits[0], "main", build="true", requires=["plugin"])["culprit"]["commit"] == commits[1]
