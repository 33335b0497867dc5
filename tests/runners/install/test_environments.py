import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from runners.cache.entries import Cache
from runners.contract import Package
from runners.runner import Runner
from runners.settings import RunnerSettings
from tests.support.loopback import eventually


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


@pytest.mark.parametrize(("is_pypi", "requests"), [(True, 1), (False, 2)])
def test_only_pypis_pages_are_kept_whatever_their_headers_say(run_probe, lib, index, monkeypatch, is_pypi, requests):
    if is_pypi:
        monkeypatch.setattr("runners.install.wheels.uv.PYPI", index.url)
    assert [versions(run_probe("import lib", lib, on=on))["dep"] for on in (0, 2)] == ["1.0", "1.1"]
    assert index.asked.count("dep") == requests


def test_an_environment_of_cached_wheels_asks_the_index_for_nothing(run_probe, lib, index):
    packages = run_probe("import lib", lib, on=9).packages
    index.asked.clear()
    fewer = tuple(package for package in packages if package.name != "later")
    assert versions(run_probe("import lib", lib, environment={"lock": fewer})) == {"lib": "1.0", "dep": "2.0"}
    assert not index.asked


def test_a_cached_wheel_does_not_stand_in_for_another_of_its_name(run_probe, index):
    for code in ("print(1)", "print(2)"):
        result = run_probe("import lib", index.add("lib", "1.0", code))
        assert result.stdout.strip() == code[6], result.reason


def test_the_cut_off_spares_a_pin_and_what_it_needs(run_probe, lib):
    result = run_probe("import lib", lib, on=2, environment={"requires": ("dep==2.0",)})
    assert versions(result) == {"lib": "1.0", "dep": "2.0", "later": "1.0"}


def test_dependencies_that_had_no_wheel_yet_come_from_one_later_day(run_probe, index):
    for name, days in (("frames", (300, 450, 700)), ("arrays", (500, 3000))):
        for major, on in enumerate(days, 1):
            index.add(name, f"{major}.0", on=on)
    result = run_probe("import lib", index.add("lib", "1.0", requires=["frames", "arrays"]))
    assert versions(result) == {"lib": "1.0", "frames": "2.0", "arrays": "1.0"}
    assert "arrays has no usable wheel of the build's date; 1.0 was used" in result.notes


def test_a_late_dependency_is_no_later_than_it_must_be(run_probe, index):
    index.add_sdist("frames", "0.9")
    for version, on in (("1.0", 20), ("1.1", 24), ("2.0", 200)):
        index.add("frames", version, on=on)
    assert versions(run_probe("import lib", index.add("lib", "1.0", requires=["frames"])))["frames"] == "1.1"


def test_a_wheel_that_is_too_old_does_not_stop_the_search_for_a_later_one(run_probe, index):
    for version, on in (("1.0", 0), ("2.0", 500), ("3.0", 900)):
        index.add("frames", version, on=on)
    assert versions(run_probe("import lib", index.add("lib", "1.0", requires=["frames>=2"])))["frames"] == "2.0"


def test_a_late_dependency_is_not_made_later_by_those_that_it_needs(run_probe, index):
    needed = ["contours", "solver", "images"]
    index.add_sdist("plots", "0.9")
    for name in needed:
        index.add(name, "1.0", on=300)
    for version, on in (("1.0", 300), ("2.0", 700), ("3.0", 3000)):
        index.add("plots", version, on=on, requires=needed)
    assert versions(run_probe("import lib", index.add("lib", "1.0", requires=["plots"])))["plots"] == "1.0"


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


def test_a_builds_own_index_supplies_its_companions_and_nothing_else(run_probe, index, undated_index):
    index.add("model", "1.0", requires=["vision", "numbers"])
    index.add("vision", "1.0", requires=["lib==1.0"])
    index.add("numbers", "2.0")
    undated_index.add("vision", "1.0+cpu", requires=["lib==1.0"])
    undated_index.add("numbers", "1.0")
    own = {"requires": ("model",), "own_index": undated_index.url, "from_own_index": ("vision", "unlisted")}
    result = run_probe("pass", undated_index.add("lib", "1.0+cpu"), environment=own)
    assert versions(result) == {"lib": "1.0+cpu", "model": "1.0", "vision": "1.0+cpu", "numbers": "2.0"}


def test_a_nightly_that_only_a_page_of_links_has_is_installed(run_probe, index, undated_index):
    undated_index.add("driver-nightly", "0.1.dev20240916")
    wheel = index.add("lib", "1.0", requires=['driver-nightly==0.1.dev20240916; extra == "tpu"'])
    linked = {"requires": ("lib[tpu]",), "links": (f"{undated_index.url}/driver-nightly/",)}
    assert "driver-nightly" in versions(run_probe("pass", wheel, environment=linked))


def test_room_is_made_for_a_wheel_whose_size_the_index_does_not_give(run_probe, undated_index, monkeypatch):
    asked = []
    monkeypatch.setattr("runners.cache.entries.Cache.trim", lambda _, room=0: asked.append(room))
    run_probe("pass", undated_index.add("lib", "1.0", files={"ballast": "x" * 100_000}))
    assert asked[0] > 100_000


def test_a_lock_from_another_platform_gives_the_same_versions_here(run_probe, index, lib):
    lock = run_probe("import lib", lib, on=2, environment={"prefers": {"dep": "1.0"}}).packages
    foreign = [each.model_copy(update={"url": each.url.replace("none-any", "none-macosx_11_0_arm64")}) for each in lock]
    result = run_probe("import lib", lib, on=2, environment={"lock": foreign})
    assert versions(result) == {"lib": "1.0", "dep": "1.0"}
    assert "another platform" in result.notes[0]


@pytest.mark.parametrize(("path", "status"), [("/nowhere", "unavailable"), ("/usr/bin", "exited")])
def test_a_missing_compiler_is_no_evidence_even_where_the_error_matches(run_probe, path, status):
    if status == "exited" and not shutil.which("g++", path=path):
        pytest.skip("there is no g++")
    script = "raise RuntimeError('BackendCompilerFailed: InvalidCxxCompiler: No working C++ compiler found')"
    assert run_probe(script, env={"PATH": path}, fails_with="BackendCompilerFailed").status == status


def test_a_small_wheel_is_only_unpacked_unless_it_needs_another(run_probe, index, home):
    index.add("dep", "1.0")
    for version, requires, installed in (("1.0", 'dep; extra == "more"', ["lib"]), ("1.1", "dep", ["dep", "lib"])):
        listed = index.add("lib", version, requires=[requires])
        wheel = Package(
            name="lib", version=version, url=listed["url"], sha256=listed["hashes"]["sha256"], size=listed["size"]
        )
        script = "import lib, importlib.metadata as m\nprint(m.version('lib'))"
        result = run_probe(script, listed, environment={"wheel": wheel})
        assert (result.stdout, [package.name for package in result.packages]) == (f"{version}\n", installed)
        assert bool(list(home.glob("cache/stamps/resolution-*"))) == ("dep" in installed)


def test_a_new_runner_knows_the_builds_that_its_cache_holds(run_probe, index):
    wheel = index.add("lib", "1.0")
    run_probe("import lib", wheel)
    runner = Runner(RunnerSettings.from_environment())
    assert runner.holdings.at_start == (wheel["url"],)
    runner.cache.trim(budget=0)
    assert Runner(RunnerSettings.from_environment()).holdings.at_start == ()


def test_two_installs_at_once_download_a_large_wheel_that_they_share_once(run_probe, index, home, monkeypatch):
    monkeypatch.setattr("runners.install.environments.LARGE_WHEEL_BYTES", 0)
    index.cache_control = "public"  # as from a proxy that does not say how long a file keeps
    shared = index.add("cuda", "1.0")

    def package(file):
        name, version = file["filename"].split("-")[:2]
        return Package(name=name, version=version, url=file["url"], sha256=file["hashes"]["sha256"], size=file["size"])

    locks = [(package(shared), package(index.add("lib", version))) for version in ("1.0", "1.1")]
    respond = index.respond
    index.respond = lambda *request: time.sleep(0.3) or respond(*request)
    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(lambda lock: run_probe("import cuda", environment={"lock": lock}), locks))
    assert [each.exit_code for each in results] == [0, 0]
    assert len(Cache(home, 0).wheels_of([("cuda", "1.0")])) == 1
