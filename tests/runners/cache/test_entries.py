import hashlib
import os

import pytest

from runners.activity import Activity
from runners.cache.entries import Cache, digest
from runners.cache.trees import remove_tree
from runners.contract import Environment, Package, Probe
from runners.runner import Runner
from runners.settings import RunnerSettings

MB = 1000**2


def test_the_budget_evicts_the_least_recently_used_with_its_wheels(run_probe, index, home):
    index.cache_control = "max-age=31536000, immutable"  # as PyPI has it, so that uv never asks again
    for n in range(3):
        index.add("dep", f"1.{n}", files={"ballast": os.urandom(4 * MB)})
    wheels = [index.add("lib", f"1.{n}", requires=[f"dep==1.{n}"]) for n in range(3)]
    settings = RunnerSettings.from_environment(cache_gb=0.011)
    for number in (0, 1, 0, 2):
        assert run_probe("import lib", wheels[number], settings=settings).exit_code == 0
    assert sorted({path.name for path in home.rglob("dep-*.dist-info")}) == ["dep-1.0.dist-info", "dep-1.2.dist-info"]
    assert run_probe("import lib", wheels[1], settings=settings).exit_code == 0


def test_what_is_in_use_is_never_evicted(home):
    cache = Cache(home, budget=0)
    with cache.use("held", lambda folder: (folder / "file").write_text("x"), Activity()):
        cache.trim()
        assert cache.has("held")
    cache.trim()
    assert not cache.has("held")


def test_a_name_depends_only_on_the_values_that_it_is_made_from():
    assert digest("python", ["a", "b"], None) == hashlib.sha256(b'["python", ["a", "b"], null]').hexdigest()[:20]


@pytest.mark.parametrize(
    "pattern", ["env-*/lib/*/site-packages/dep.py", "env-*/**/dep.*.pyc", "resolution-*/packages.json"]
)
@pytest.mark.parametrize("damage", [os.unlink, lambda file: os.truncate(file, 20)], ids=["deleted", "cut short"])
def test_damage_is_noticed_and_the_entry_made_again(run_probe, index, home, pattern, damage):
    index.cache_control = "max-age=31536000, immutable"
    index.add("dep", "1.0", "# a line of twenty or more characters\nVALUE = 1")
    wheel = index.add("lib", "1.0", "from dep import VALUE", requires=["dep"])
    for _ in range(2):
        run_probe("import lib", wheel)
    damage(next(home.glob(f"cache/entries/{pattern}")))
    assert run_probe("import lib", wheel).exit_code == 0


def test_a_new_environment_does_not_inherit_damage(run_probe, index, home):
    index.cache_control = "max-age=31536000, immutable"
    index.add("dep", "1.0", "VALUE = 1")
    wheels = [index.add("lib", version, "from dep import VALUE", requires=["dep"]) for version in ("1.0", "1.1")]
    run_probe("import lib", wheels[0])
    os.truncate(next(home.glob("cache/entries/env-*/lib/*/site-packages/dep.py")), 0)
    assert run_probe("import lib", wheels[1]).exit_code == 0


def test_an_eviction_that_was_killed_half_way_leaves_the_cache_usable(run_probe, index, home):
    index.cache_control = "max-age=31536000, immutable"
    wheel = index.add("lib", "1.0", "VALUE = 1")
    run_probe("import lib", wheel)
    for removed in (*home.glob("cache/entries/env-*"), *home.glob("cache/uv/archive-v*/*")):
        remove_tree(removed)
    assert run_probe("import lib", wheel).exit_code == 0


def test_a_damaged_entry_is_left_to_those_who_are_using_it(home):
    cache = Cache(home, budget=MB)

    def create(folder):
        for name in ("one", "other"):
            (folder / name).write_text("whole")

    with cache.use("entry", create, Activity()) as first:
        (first / "one").unlink()
        with cache.use("entry", create, Activity()) as second:
            assert [sorted(os.listdir(folder)) for folder in (first, second)] == [["other"], ["one", "other"]]


def test_a_runner_tells_once_which_builds_it_has_lost(index):
    runner = Runner(RunnerSettings.from_environment())
    urls = [index.add("lib", version)["url"] for version in ("1.0", "1.1")]

    def evicted(minor):
        environment = Environment(
            wheel=Package(name="lib", version=f"1.{minor}", url=urls[minor]), indexes=(index.url,)
        )
        return runner.run(Probe(id="p", run_id="r", script="import lib", environment=environment), Activity()).evicted

    assert evicted(0) == ()
    runner.cache.trim(budget=0)
    assert [evicted(1), evicted(1)] == [(urls[0],), ()]
