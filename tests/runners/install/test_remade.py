import pytest


def versions(result):
    assert result.exit_code == 0, (result.reason, result.stderr)
    return {package.name: package.version for package in result.packages}


def test_an_sdist_is_built_in_the_sandbox_and_its_lock_works_from_an_empty_cache(
    run_probe, index, tmp_path, monkeypatch
):
    index.add("dep", "1.0")
    outside = tmp_path / "outside"
    outside.touch()
    spy = f"import os\nassert not os.path.exists('{outside}')"
    sdist = index.add_sdist("lib", "1.0", "import dep", requires=["dep"], while_building=spy)
    result = run_probe("import lib", sdist)
    assert versions(result) == {"lib": "1.0", "dep": "1.0"}
    assert sdist["url"] in [package.url for package in result.packages]
    monkeypatch.setenv("REPROBOT_HOME", str(tmp_path / "other"))
    assert run_probe("import lib", sdist, environment={"lock": result.packages}).exit_code == 0


def test_a_build_gets_the_known_packages_that_it_imports(run_probe, index):
    index.add("numpy", "1.0")
    assert versions(run_probe("import lib", index.add_sdist("lib", "1.0", while_building="import numpy"))) == {
        "lib": "1.0"
    }


def test_a_build_within_an_install_does_not_wait_for_it_to_make_room(run_probe, index, monkeypatch):
    monkeypatch.setenv("REPROBOT_CACHE_GB", "0.00001")
    assert versions(run_probe("import lib", index.add_sdist("lib", "1.0"))) == {"lib": "1.0"}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"while_building": "1 / 0"}, "does not build"),
        ({"requires": ["dep @ http://127.0.0.1:9/dep.whl"]}, "requires an address"),
    ],
)
def test_an_sdist_that_cannot_be_used_is_unavailable(run_probe, index, fields, reason):
    result = run_probe("import lib", index.add_sdist("lib", "1.0", **fields))
    assert (result.status, result.transient) == ("unavailable", False)
    assert reason in result.reason


@pytest.mark.parametrize(("requirement", "version"), [("dep", "2.0"), ("dep==1.*", "1.1"), ("dep>=1,<1.1", "1.0")])
def test_a_dependency_with_only_sdists_is_built(run_probe, index, requirement, version):
    for on, each in enumerate(["1.0", "1.1", "2.0", "3.0"]):
        index.add_sdist("dep", each, on=on)
    assert versions(run_probe("import dep", index.add("lib", "1.0", requires=[requirement]), on=2))["dep"] == version


def test_a_compiled_dependency_is_not_built(run_probe, index):
    index.add_sdist("dep", "1.0")
    index.add_sdist("dep", "2.0")
    index.add("dep", "2.0", tag="cp27-cp27m-win32")
    assert run_probe("import dep", index.add("lib", "1.0", requires=["dep"])).status == "unavailable"


@pytest.mark.parametrize("on", [3, 30, 900])
def test_a_dependency_with_no_wheel_of_the_day_stays_close_to_it(run_probe, index, on):
    index.add("dep", "1.0", on=on)
    if on < 400:
        index.add("dep", "2.0", on=on * 20)
    assert versions(run_probe("import dep", index.add("lib", "1.0", requires=["dep"])))["dep"] == "1.0"


@pytest.mark.parametrize("through", ["lib", "middle"])
def test_metadata_that_uv_refuses_is_mended(run_probe, index, through):
    for version in ("1.0", "2.0"):
        index.add("dep", version)
    malformed = ["dep (>=1.0 <2.0-final!)", "git+x (>=?); extra == 'tests'"]
    index.add("middle", "1.0", requires=malformed)
    wheel = index.add("lib", "1.0", requires=malformed if through == "lib" else ["middle"])
    result = run_probe("import dep, lib", wheel)
    assert versions(result)["dep"] == "1.0"
    assert result.notes == (f"the metadata of {through} is malformed, and was mended",)


def test_mended_metadata_comes_before_a_later_release(run_probe, index):
    index.add("dep", "2018")
    index.add_sdist("middle", "0.9")
    index.add("middle", "1.0", requires=["dep (>=2011k)"])
    index.add("middle", "2.0", on=3)
    assert versions(run_probe("import dep", index.add("lib", "1.0", requires=["middle"])))["middle"] == "1.0"
