import ast
import textwrap

import pytest

from bot.shrink import standalone
from bot.shrink.edits import smaller_scripts
from bot.shrink.trees import check_at, compared_in


def shrunk(script, check=None):
    """For as long as `crash` is still called with a 7, as running it would tell."""

    def crash(*arguments, **options):
        if 7 in arguments:
            raise ZeroDivisionError

    def fails(text):
        try:
            exec(text.replace("from lib import crash", "pass"), {"crash": crash, "__name__": "__main__"})
        except Exception as error:
            return isinstance(error, ZeroDivisionError)

    script, worked = f"from lib import crash\n{textwrap.dedent(script)}", {}
    while True:
        for name, smaller in smaller_scripts(script, check, worked):
            worked[name] = fails(smaller)
            if worked[name]:
                script = smaller
                break
        else:
            return script.removeprefix("from lib import crash\n").strip()


@pytest.mark.parametrize(
    "script",
    [
        "import os, json\nunused = [1, 2]\nprint(unused)\ncrash(1, 7, 3, flag=True)",
        "def helper(a, b=2):\n    'Doubles.'\n    c = a\n    return crash(c, b)\nresult = helper(7)",
        "def main():\n    for step in range(100):\n        if step == 0:\n            crash(7)\nif __name__ == '__main__':\n    main()",
        "for each in (1, 7, 9):\n    try:\n        crash(each)\n    except KeyError:\n        pass",
        "class Unused:\n    size = 3\nvalues = 7\nwith open('/dev/null') as file:\n    crash(int(values) + 0)",
    ],
)
def test_all_that_does_not_matter_goes(script):
    assert shrunk(script) == "crash(7)"


@pytest.mark.parametrize(
    ("script", "smaller"),
    [
        ("def f(x: int, **rest) -> int:\n    g(x)\n", "def f(x, **rest):\n    g(x)\n"),
        ("def f(x, **rest):\n    g(x)\n", "def f(x):\n    g(x)\n"),
        ("class A(B, C):\n    pass\n", "class A(C):\n    pass\n"),
        ("a, b = (1, 2)\nf(b)\n", "b = 2\nf(b)\n"),
        ("from m import a\na()\nimport n\nfrom m import b\nn.f(b)\n", "from m import a, b\nimport n\na()\nn.f(b)\n"),
        ("f()\nimport n\nn.g()\n", "import n\nf()\nn.g()\n"),
        ("size: int = 3\n", "size = 3\n"),
        ("train = load(1)\ntest = load(2)\nfit(train, test)\n", "train = load(1)\nfit(train, train)\n"),
    ],
)
def test_a_cut_is_offered(script, smaller):
    assert smaller in [each for _, each in smaller_scripts(script, None, {})]


def test_sizes_that_must_agree_shrink_together():
    scripts = [each for _, each in smaller_scripts("f(64, 3)\ng(64)\n", None, {})]
    assert "f(1, 3)\ng(1)\n" in scripts


def test_the_scripts_own_check_is_never_touched_and_no_name_is_left_undefined():
    script, check = "import lib\nx = lib.f(100, 5)\ny = 2\nassert x == 4, 'wrong'\n", "assert x == 4, 'wrong'"
    scripts = [each for _, each in smaller_scripts(script, check, {})]
    assert scripts and all(each.endswith(f"{check}\n") and "x = " in each for each in scripts)


def test_edits_that_worked_alone_are_tried_together_first():
    script = "f(1)\nf(2)\nf(3)\nf(4)\nf(5)\n"
    names = {each: name for name, each in smaller_scripts(script, None, {})}
    worked = {names[script.replace(f"f({number})\n", "")]: True for number in (1, 3)}
    assert next(smaller_scripts(script, None, worked))[1] == "f(2)\nf(4)\nf(5)\n"


def test_a_bare_raise_is_a_check_only_with_its_condition():
    check = check_at("x = 1\nif f(x) > 3:\n    raise SystemExit(1)\n", 3)
    assert (check, compared_in(check)) == ("if f(x) > 3:\n    raise SystemExit(1)", ("f(x)", "3"))


def test_nothing_of_reprobot_is_left():
    script = (
        "import os, repro\nseed = int(os.environ['REPRO_SEED'])\nrepro.watch(seed)\nf(os.getenv('REPRO_DEVICE', 'cpu'))"
    )
    assert standalone.without_reprobot(script, 5, "cuda") == "import os\nseed = 5\nf('cuda')\n"
    assert standalone.without_reprobot("open(os.environ['REPRO_DATA_MNIST'])", 5, "cpu") is None


def test_each_back_end_can_be_put_in():
    script = "@torch.compile\ndef f(): pass\ntorch.compile(g, mode='max-autotune', fullgraph=True)"
    calls = [
        ast.unparse(each)
        for each in ast.walk(ast.parse(standalone.with_backends(script)["eager"]))
        if isinstance(each, ast.Call)
    ]
    assert sorted(calls) == ["torch.compile(backend='eager')", "torch.compile(g, fullgraph=True, backend='eager')"]
    assert standalone.with_backends("f()") == {}


@pytest.mark.parametrize(
    ("imports", "first_line"),
    [
        ("from lib import *", "from lib import area, pi"),
        ("from lib import *\nfrom math import *", "import subprocess"),
        ("from lib import area, pi, test_data", "import subprocess"),
    ],
)
def test_a_test_imports_nothing_that_pytest_would_collect(imports, first_line):
    assert standalone.as_tests(f"{imports}\nprint(area(pi))\n")[0].splitlines()[0] == first_line


@pytest.mark.parametrize(
    ("ending", "last_line"),
    [
        ("sys.exit(0 if f() == 2 else 1)", "assert f() == 2"),
        ("raise SystemExit(1 if not f() else 0)", "assert f()"),
        ("exit(f())", "assert not f()"),
        ("if f() > 2:\n    sys.exit('too large')", "assert not f() > 2"),
        ("if f():\n    sys.exit(0)\ng()", 'subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)'),
    ],
)
def test_no_test_exits_inside_pytest(ending, last_line):
    assert standalone.as_tests(f"import sys\n{ending}\n")[0].splitlines()[-1].strip() == last_line
