"""On real wheels. Each script that comes back is then run without reprobot, and with `--slow` so is its test."""

import json
import subprocess
import sys

import pytest

from bot.present import markdown
from bot.present.minimal import minimal_blocks
from tests.support.simulation import MARKS, simulate

PADDING = "import json\nsettings = {'size': 64, 'name': 'unused'}\nfor step in range(3):\n    json.dumps(settings)\n"


def area(body):
    return f"import os, warnings\ndef area(side, unit='m'):\n    {body}\n"


@pytest.fixture
def shrink(judge, tmp_path, pytestconfig):
    commands = [["script.py"]]
    if pytestconfig.getoption("--slow"):  # reprobot has run it under pytest already, on both builds
        commands.append(["-m", "pytest", "--disable-plugin-autoload", "test_it.py"])

    def shrink(text, *sources, name="report.md", bad=1):
        finding = judge(text, *sources, name=name, task={"minimize": "asked"})
        assert finding.minimal and finding.minimal.confirmed and finding.minimal.tested, (
            finding.verdict,
            finding.remarks,
        )
        (tmp_path / "script.py").write_text(finding.minimal.script)
        (tmp_path / "test_it.py").write_text(finding.minimal.test)
        env = {"PYTHONPATH": str(tmp_path)}
        for at, source in enumerate(sources):
            (tmp_path / "lib.py").write_text(source)
            for command in commands:
                done = subprocess.run([sys.executable, "-B", *command], cwd=tmp_path, env=env, capture_output=True)
                assert bool(done.returncode) == (at == bad), done
        assert "json" not in finding.minimal.script
        return finding.minimal.script

    return shrink


def report(call, said):
    return f"```python\nimport lib\n{PADDING}{call}\n```\n{said}\n\nlib version: 1.1"


def test_an_exception(shrink):
    script = f"import lib\n{PADDING}def main():\n    side = 3\n    print(lib.area(side, unit='cm'))\nmain()\n"
    broken = area("return 1 / (side - 3)")
    assert shrink(script, area("return side"), broken, name="bug.py") == "import lib\n\nlib.area(3)\n"


def test_a_cut_that_fails_on_the_good_build_too_is_not_kept(shrink):
    script = f"import lib\n{PADDING}side = 100\nside += 1\nfound = lib.area(side)\nassert found == 10201\n"
    small = shrink(script, area("return side * side"), area("return side"), name="bug.py")
    assert "side += 1" in small and "100" in small


def test_with_no_good_build_the_failing_values_must_stay_as_they_are(shrink):
    script = f"import lib\n{PADDING}sides = [3]\nsides.append(5)\nassert lib.area(sum(sides)) == 64\n"
    assert "append(5)" in shrink(script, area("return side + side"), name="bug.py", bad=0)


def test_a_script_that_exits_gets_a_test_that_asserts(judge):
    script = "import sys, lib\ngot = lib.area(3)\nprint(got)\nsys.exit(0 if got == 9 else 1)\n"
    minimal = judge(script, area("return 9"), area("return 6"), name="bug.py", task={"minimize": "asked"}).minimal
    assert minimal.tested and "assert " in minimal.test and "sys" not in minimal.test


def test_a_test_that_only_pytest_would_fail_on_the_good_build_is_not_given(shrink):
    """Its arguments are pytest's own there."""
    script = "import argparse, lib\nparser = argparse.ArgumentParser()\nparser.add_argument('-s', default=3)\n"
    script += "assert lib.area(parser.parse_args().s) == 9\n"
    assert "parse_args" in shrink(script, area("return side * side"), area("return side"), name="bug.py")


def test_where_pytest_cannot_start_the_test_is_the_script_apart_and_that_is_said(judge, monkeypatch):
    monkeypatch.setattr("runners.install.pytests.MODULES", ("pytest",))
    finding = judge("import lib\nlib.area(3)\n", area("1 / 0"), name="bug.py", task={"minimize": "asked"})
    assert finding.minimal.confirmed and "subprocess.run" in finding.minimal.test
    assert "has not been run under pytest" in markdown.render(minimal_blocks(finding))


PICKS = """
KNOWN = {}
def register(name): KNOWN[name] = 1
def find(name): raise KeyError(name)
def pick(values, at): raise IndexError("index out of range")
def half(number): return number // 2
"""


@pytest.mark.parametrize(
    "cause",
    [
        "values = [10, 20, 30, 40, 50]\nprint(lib.pick(values, 3))\n",
        'handle = lib.register("a")\nlib.find("a")\n',
    ],
    ids=["an argument", "the package's state"],
)
def test_with_no_good_build_a_cut_does_not_lead_to_an_error_that_is_right(shrink, cause):
    script = f"import lib\n{PADDING}print(lib.half(8))\n{cause}print('done')\n"
    assert shrink(script, PICKS, name="bug.py", bad=0) == f"import lib\n\n{cause}"


def test_a_printed_value_becomes_an_assertion(shrink):
    small = shrink(
        report("print('area:', lib.area(3))", "It prints `area: 6`, and should print `area: 9`."),
        area("return 9"),
        area("return 6"),
    )
    assert small == "import lib\n\nassert lib.area(3) == 9\n"


def test_a_long_value_is_named(shrink):
    small = shrink(report("print(lib.area(3))", "That looks odd."), area("return 'a' * 90"), area("return 'b' * 90"))
    assert small == f'import lib\n\nexpected = "{"a" * 90}"\nassert str(lib.area(3)) == expected\n'


@pytest.mark.slow
def test_a_value_whose_last_digits_vary_is_asserted_roughly(shrink):
    sources = [area(f"return {each} + os.urandom(1)[0] / 1e6") for each in (0.512, 0.256)]
    small = shrink(report("print(lib.area(3))", "That looks odd."), *sources)
    assert small == "import lib\nimport math\n\nassert math.isclose(lib.area(3), 0.512, rel_tol=0.02)\n"


@pytest.mark.slow
def test_a_warning_becomes_an_error(shrink):
    said = "It now warns:\n```\na.py:2: UserWarning: sides are deprecated\n```"
    assert "filterwarnings" in shrink(
        report("lib.area(3)", said), area("pass"), area("warnings.warn('sides are deprecated')")
    )


def test_an_error_that_is_missing(shrink):
    small = shrink(
        report("lib.area(-3)", "A negative side should raise a ValueError."),
        area("raise ValueError('negative')"),
        area("pass"),
    )
    assert "except ValueError" in small


@pytest.mark.slow
def test_a_crash(shrink):
    assert "lib.area" in shrink(f"import lib\n{PADDING}lib.area(3)\n", area("pass"), area("os.abort()"), name="bug.py")


@pytest.mark.slow
def test_a_metric_gets_a_bound_between_the_builds(shrink):
    script = f"import lib, repro\n{PADDING}for step in range(9):\n    loss = lib.area(3)\n    repro.metric('loss', loss, step)\n"
    assert "assert loss < 6" in shrink(script, area("return 4"), area("return 9"), name="bug.py")


@pytest.mark.slow
def test_output_that_changes_in_a_plain_script(shrink):
    script = f"import lib\n{PADDING}print('starting')\nprint(f'it is {{lib.area(3)}} wide')\n"
    assert "it is 9 wide" in shrink(script, area("return 9"), area("return 6"), name="bug.py")


@pytest.mark.parametrize(
    ("world", "why"),
    [
        ("..", "no_symptom_to_keep"),
        (lambda at, _, chance: MARKS["x" if at and chance.random() < 0.5 else "."], "too_flaky_to_shrink"),
    ],
)
def test_what_cannot_be_shrunk_says_why_only_if_asked(world, why):
    remarks = [
        [each.code for each in simulate(world, 2, task={"minimize": how}).remarks] for how in ("asked", "automatic")
    ]
    assert remarks == [[why], []]


@pytest.mark.slow
def test_code_that_works_only_at_the_top_of_a_module_still_gets_a_test(shrink):
    script = f"import lib, pickle\n{PADDING}class Square:\n    pass\nlib.area(pickle.dumps(Square()))\n"
    assert "class Square" in shrink(script, area("pass"), area("assert b'Square' not in side"), name="bug.py")


@pytest.mark.waits
@pytest.mark.slow
def test_a_hang(shrink):
    recipe = json.dumps({"script": f"import lib\n{PADDING}lib.area(3)", "timeout": 4})
    small = shrink(recipe, area("pass"), area("__import__('time').sleep(60)"), name="bug.yaml")
    assert "signal.alarm" in small


@pytest.mark.waits
@pytest.mark.slow
def test_a_slowdown(shrink):
    slow = area("__import__('time').sleep(0.3)")
    assert "assert seconds <" in shrink(report("lib.area(3)", "This is much slower now."), area("pass"), slow)


def test_the_first_back_end_to_fail_is_named(judge):
    def compiling(failing):
        return (
            "import types\ndef compile(function, backend='inductor'):\n"
            f"    assert backend not in {failing}, 'no graph'\ntorch = types.SimpleNamespace(compile=compile)\n"
        )

    sources = compiling(()), compiling(("aot_eager", "inductor"))
    finding = judge("from lib import torch\ntorch.compile(len)\n", *sources, name="bug.py", task={"minimize": "asked"})
    assert finding.minimal.backend == "aot_eager"


def test_pytest_does_not_collect_a_librarys_own_test_function(shrink):
    own = "def test():\n    raise SystemError\n"
    sources = own + area("return side"), own + area("raise KeyError"), own + area("return side")
    script = shrink("from lib import *\nprint(area(2))\n", *sources, name="bug.py")
    assert "area" in script
