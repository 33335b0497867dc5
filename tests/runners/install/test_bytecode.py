import os
import sys

import pytest

HAS_BYTECODE = "import dep, os\nprint(os.path.exists(dep.__cached__), dep.VALUE)"


@pytest.fixture
def wheels(index):
    index.cache_control = "max-age=31536000, immutable"
    index.add("dep", "1.0", "VALUE = 1")
    return [index.add("lib", version, requires=["dep"]) for version in ("1.0", "1.1")]


def test_a_wheel_is_compiled_once_for_all_the_environments_that_have_it(run_probe, wheels):
    said = [run_probe(HAS_BYTECODE, wheels[at]).stdout for at in (0, 0, 1)]
    assert said == ["False 1\n", "True 1\n", "True 1\n"]


def test_damage_to_shared_bytecode_is_mended_in_each_environment(run_probe, wheels, home):
    for at in (0, 0, 1):
        run_probe(HAS_BYTECODE, wheels[at])
    os.truncate(next(home.glob("cache/uv/archive-v*/*/__pycache__/dep.*.pyc")), 20)
    assert [run_probe(HAS_BYTECODE, wheel).stdout.split()[1:] for wheel in wheels[::-1]] == [["1"], ["1"]]


def test_bytecode_that_one_wheel_brings_for_another_is_not_shared(run_probe, index, wheels, home):
    planted = f"__pycache__/dep.{sys.implementation.cache_tag}.pyc"
    other = index.add("other", "1.0", requires=["dep"], files={planted: "not bytecode"})
    for _ in range(2):
        run_probe("import other", other)
    assert list(home.glob("cache/uv/archive-v*/*/__pycache__/other.*.pyc"))
    assert run_probe(HAS_BYTECODE, wheels[0]).stdout == "False 1\n"


# With no compiler, a module can only come from bytecode that Python accepts.
ONLY_BYTECODE = """\
import importlib.machinery
importlib.machinery.SourceFileLoader.source_to_code = None
import big.m0
print(big.VERSION, big.m39.where() == big.m39.__file__)
"""


def big(index, version):
    files = {f"big/m{number}.py": f"from . import m{number + 1}" for number in range(39)}
    files["big/m39.py"] = "def where():\n    return where.__code__.co_filename"
    return index.add("big", version, f"import big.m0\nVERSION = {version}", module="big/__init__", files=files)


def test_a_second_run_compiles_nothing(run_probe, index):
    wheel = big(index, "1.0")
    run_probe("import big", wheel)
    assert run_probe(ONLY_BYTECODE, wheel).stdout == "1.0 True\n"
