import hashlib
import os

from runners.activity import Activity
from runners.cache.entries import Cache, digest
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
