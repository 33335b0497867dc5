import pytest

from bot.oracles.failures import gist
from runners.cache.blobs import Blobs
from runners.contract import Coverage, Steps

LIB = """\
def at_import():
    return 1
def branch(x):
    if x:
        return "yes"
    return "no"
def forever():
    forever()
at_import()
"""


@pytest.mark.parametrize("steps", [None, Steps()])
@pytest.mark.parametrize("opening", ["", "'A docstring.'\n", "from __future__ import annotations\n"])
def test_only_the_packages_lines_that_the_script_runs_are_recorded(run_probe, index, home, steps, opening):
    script = f"{opening}import json, lib\nprint(json.dumps(lib.branch(0)))\n"
    result = run_probe(script, index.add("lib", "1.0", LIB), covers=True, steps=steps)
    covered = Coverage.model_validate_json(Blobs(home / "blobs").get(result.coverage)).files
    assert {file: {name: set(lines) for name, lines in each.items()} for file, each in covered.items()} == {
        "lib.py": {"branch": {4, 6}}
    }


@pytest.mark.parametrize(
    "script", ["import lib\nlib.forever()", "import lib, absent", "import lib\n\nlib.branch()", "def ("]
)
def test_a_script_fails_alike_whether_or_not_it_is_recorded(run_probe, index, script):
    wheel = index.add("lib", "1.0", LIB)
    plain, covered = (run_probe(script, wheel, covers=covers).raised for covers in (False, True))
    assert gist(plain.message) == gist(covered.message)
    assert plain == covered.model_copy(update={"message": plain.message})
