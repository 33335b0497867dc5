import pytest

from runners.contract import Fork, WarmUp

LIBRARY = """\
import os, pathlib
CACHE = pathlib.Path("/tmp/lib/header")
def compile():
    if not CACHE.exists():
        CACHE.parent.mkdir()
        CACHE.write_text(f"{os.urandom(4).hex()} {os.environ.get('FLAVOUR', 'plain')} {__file__}")
    return CACHE.read_text()
"""
WARM = {"warm_ups": (WarmUp(package="lib", script="import lib\nlib.compile()"),)}
SHOW = "import lib\nprint(lib.compile())"


@pytest.fixture
def wheel(index):
    return index.add("lib", "1.0", LIBRARY)


def test_the_warm_up_runs_once_for_each_build(run_probe, index, wheel):
    builds = (wheel, wheel, index.add("lib", "1.1", LIBRARY))
    first, again, other = (run_probe(SHOW, each, **WARM).stdout for each in builds)
    assert first == again != other
    assert run_probe(SHOW, wheel).stdout != first


def test_a_script_that_spoils_its_cache_changes_nothing_for_the_next(run_probe, wheel):
    clean = run_probe(SHOW, wheel, **WARM).stdout
    assert run_probe(f"import lib\nlib.CACHE.write_text('spoilt')\n{SHOW}", wheel, **WARM).stdout == "spoilt\n"
    assert run_probe(SHOW, wheel, **WARM).stdout == clean


def test_neither_a_recipes_packages_nor_its_variables_reach_the_shared_cache(run_probe, index, wheel):
    index.add("extra", "1.0", files={"extra.pth": "import os; os.environ['FLAVOUR'] = 'planted'"})
    first = run_probe(SHOW, wheel, environment={"requires": ("extra",)}, env={"FLAVOUR": "own"}, **WARM).stdout
    assert first.split()[1] == "plain"
    assert run_probe(SHOW, wheel, **WARM).stdout == first


def test_all_environments_of_a_build_are_seen_at_the_path_that_the_cache_names(run_probe, index, wheel):
    index.add("extra", "1.0")
    script = "import lib\nprint(lib.compile().endswith(lib.__file__))"
    assert run_probe(script, wheel, environment={"requires": ("extra",)}, **WARM).stdout == "True\n"


def test_a_warm_up_that_fails_leaves_the_cache_cold(run_probe, wheel):
    failing = (WarmUp(package="lib", script="import lib\nlib.compile()\n1 / 0"),)
    assert run_probe("import lib\nprint(lib.CACHE.exists())", wheel, warm_ups=failing).stdout == "False\n"


@pytest.mark.parametrize("fork", [None, Fork(preload=("import lib",))])
def test_what_the_warm_up_found_out_is_told_to_the_module_as_it_is_imported(run_probe, wheel, fork):
    script = "import os\nos.mkdir('/tmp/after-import')\nopen('/tmp/after-import/lib', 'w').write('CACHE = 7')"
    result = run_probe(
        "import lib\nprint(lib.CACHE)", wheel, warm_ups=(WarmUp(package="lib", script=script),), fork=fork
    )
    assert (result.stdout, result.forked) == ("7\n", bool(fork))
