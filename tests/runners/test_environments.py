import hashlib
import os
import sys

import pytest

from runners.activity import Activity
from runners.cache.entries import Cache
from runners.contract import Dataset, EarlyStopBounds
from runners.settings import RunnerSettings
from tests.support.loopback import eventually

MB = 1000**2


def versions(result):
    assert result.status == "exited", result.reason
    return {package.name: package.version for package in result.packages}


@pytest.fixture
def lib(index):
    index.add("dep", "1.0", on=0)
    index.add("dep", "1.1", on=1)
    index.add("dep", "2.0", on=9, requires=["later"])
    index.add("later", "1.0", on=8)
    return index.add("lib", "1.0", on=2, requires=["dep"])


def test_dependencies_are_those_of_the_builds_day_with_their_hashes(run_probe, lib):
    result = run_probe("import lib", lib, on=2)
    assert versions(result) == {"lib": "1.0", "dep": "1.1"}
    assert all(package.sha256 and package.url for package in result.packages)


def test_the_cut_off_spares_a_pin_and_what_it_needs(run_probe, lib):
    result = run_probe("import lib", lib, on=2, environment={"requires": ("dep==2.0",)})
    assert versions(result) == {"lib": "1.0", "dep": "2.0", "later": "1.0"}


def test_preferences_hold_where_they_can_and_sink_nothing(run_probe, lib):
    wishes = {"prefers": {"dep": "1.0", "pywin32": "306"}, "optional": ("no-such-package",)}
    assert versions(run_probe("import lib", lib, on=2, environment=wishes)) == {"lib": "1.0", "dep": "1.0"}


def test_an_index_without_dates_or_hashes_works(run_probe, undated_index):
    undated_index.add("dep", "1.0")
    wheel = undated_index.add("lib", "1.0", requires=["dep"])
    result = run_probe("import dep", wheel, environment={"indexes": (undated_index.url,)})
    assert versions(result) == {"lib": "1.0", "dep": "1.0"}


def test_a_requirement_that_cannot_be_met_is_unavailable_and_final(run_probe, lib):
    result = run_probe("import lib", lib, environment={"requires": ("dep==7",)})
    assert (result.status, result.transient) == ("unavailable", False)
    assert "dep==7" in result.reason


def test_a_failing_index_is_worth_another_try(run_probe, index, lib, monkeypatch):
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    index.failures = 99
    result = run_probe("import lib", lib)
    assert (result.status, result.transient) == ("unavailable", True)


def test_a_file_that_does_not_match_its_hash_is_refused(run_probe, index):
    listed = dict(index.add("lib", "1.0", "ORIGINAL = 1"))
    index.add("lib", "1.0", "SWAPPED = 1")
    assert "ash mismatch" in run_probe("import lib", listed).reason


def test_an_undeclared_import_is_mended_only_from_the_known_list(run_probe, index):
    index.add("six", "1.0")
    index.add("stranger", "1.0")
    assert "six" in versions(run_probe("import lib", index.add("lib", "1.0", "import six")))
    assert run_probe("import lib", index.add("lib", "2.0", "import stranger")).raised.type == "ModuleNotFoundError"


def test_an_error_is_placed_inside_or_outside_the_package(run_probe, index):
    wheel = index.add("lib", "1.0", "def f():\n    return missing")
    inside, outside = (run_probe(f"import lib\n{call}", wheel).raised for call in ("lib.f()", "missing"))
    assert (inside.type, inside.line, inside.inside_package) == ("NameError", 2, True)
    assert not outside.inside_package


def test_a_crash_is_told_from_an_exit_status(run_probe):
    assert run_probe("import os\nos.kill(os.getpid(), 11)").signal == "SIGSEGV"
    assert run_probe("raise SystemExit(139)").exit_code == 139


def test_fails_with_does_not_match_the_source_that_a_traceback_quotes(run_probe):
    assert not run_probe("assert missing, 'they differ'", fails_with="they differ").matched
    assert run_probe("assert False, 'they differ'", fails_with="they differ").matched


def test_metrics_come_from_patterns_and_from_the_module(run_probe):
    script = "import repro\nprint('Accuracy=1.5.')\nprint('Accuracy=2')\nrepro.metric('loss', 0.5, step=10)"
    result = run_probe(script, patterns={"accuracy": "Accuracy=([0-9.]+)"})
    assert result.metrics == {"accuracy": [(0, 1.5), (1, 2)], "loss": [(10, 0.5)]}


def test_a_run_that_leaves_the_band_is_stopped(run_probe):
    script = "import repro, time\nfor step in range(5):\n    repro.metric('accuracy', 10)\ntime.sleep(500)"
    result = run_probe(
        script, band=EarlyStopBounds(metric="accuracy", higher_is_better=True, limits=[(n, 50) for n in range(9)])
    )
    assert result.status == "stopped"
    assert "by step 2 of 8" in result.reason


def test_bytecode_is_kept_from_the_second_use_on(run_probe, lib):
    script = "import lib, os\nprint(os.path.exists(lib.__spec__.cached))"
    assert [run_probe(script, lib, on=2).stdout for _ in range(2)] == ["False\n", "True\n"]


def test_a_costly_build_gains_bytecode_with_no_second_use(run_probe, lib, home, monkeypatch):
    monkeypatch.setattr("runners.runner.COSTLY_INSTALL_SECONDS", 0)
    run_probe("import lib", lib, on=2)
    assert eventually(lambda: list(home.rglob("lib.*.pyc")), 30)


def test_an_existing_interpreter_is_used_as_it_is(run_probe):
    result = run_probe("import pytest", environment={"interpreter": sys.executable})
    assert versions(result)["pytest"] == pytest.__version__


def test_data_is_fetched_once_checked_and_mounted_read_only(run_probe, index):
    index.files["weights.bin"] = b"weights"
    data = Dataset(url=f"{index.address}/files/weights.bin", sha256=hashlib.sha256(b"weights").hexdigest())
    script = (
        "import os\npath = os.environ['REPRO_DATA_NET'] + '/weights.bin'\nprint(open(path).read())\nopen(path, 'w')"
    )
    assert "sha256" in run_probe(script, data={"net": data.model_copy(update={"sha256": "0" * 64})}).reason
    assert run_probe(script, data={"net": data}).stdout == "weights\n"
    del index.files["weights.bin"]
    again = run_probe(script, data={"net": data})
    assert again.stdout == "weights\n"
    assert "Read-only" in again.raised.message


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
