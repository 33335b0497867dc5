"""Every cut that is offered is taken, since with no good build no run could speak against one."""

import ast

import pytest

from bot.shrink.causes import UNKNOWN
from bot.shrink.edits import with_the_same_cause

NOISE = """\
import json
sizes = [1, 2]
for size in sizes:
    print(json.dumps(size), lib.area(size))
other = lib.Table()
other.add(1)
def unused():
    lib.reset()
"""


def shrunk(script, failing, last):
    while smaller := [each for _, each in with_the_same_cause(script, failing, {}) if last in each]:
        script = smaller[0]
    return script


@pytest.mark.parametrize(
    "cause",
    [
        "values = [10, 20, 30, 40, 50]\nlib.pick(values, 3)",
        "t = lib.Table(strict=True)\nfor row in range(5):\n    t.add(row)\nt.get(3)",
        "t = lib.Table()\nresult = t.add(1)\nprint(t.add(2))\nt.get(1)",
        "t = lib.Table()\nrows = t.rows\nsame = rows\nsame.append(1)\nt.get(0)",
        "t, u = lib.Table(), lib.Table()\nt.join(u)\nu.add(1)\nt.get(0)",
        "t = lib.Table()\ndef fill():\n    t.add(1)\nfill()\nt.get(0)",
        "def fill(table):\n    table.add(1)\nt = lib.Table()\nfill(t)\nt.get(0)",
        "at = 5\nat -= 2\nlib.pick('abcd', at)",
        "m = lib.random(3)\nm = m @ m.T\nlib.cholesky(m)",
        "options = {}\noptions['key'] = 1\nlib.load(options)",
        "import os\nos.environ['MODE'] = 'x'\nlib.register('a')\nlib.strict = False\nlib.find('a')",
        "with open('a', 'w') as file:\n    file.write('1')\nlib.load('a')",
        "numbers = lib.count()\nfor number in numbers:\n    break\nlib.check(numbers)",
        "try:\n    tried = lib.first()\n    mode = 1\nexcept KeyError:\n    mode = 2\nlib.use(mode)",
        "class Data:\n    width = 3\n    def __len__(self):\n        return 3\nlib.load(Data())",
        "got = lib.is_odd(7)\nassert got == True",
    ],
)
def test_what_feeds_the_failure_stays_and_the_rest_goes(cause):
    failing = cause.splitlines()[-1]
    script = f"import lib\n{NOISE}{cause}\nlib.later()\n"
    assert shrunk(script, failing, failing) == ast.unparse(ast.parse(f"import lib\n{cause}")) + "\n"


def test_a_failure_inside_a_function_keeps_its_callers_arguments():
    script = (
        "import lib\n\ndef main(size):\n    print(size)\n    values = [0] * size\n    lib.pick(values, 3)\nmain(5)\n"
    )
    assert shrunk(script, "lib.pick(values, 3)", "\nmain(") == script.replace("    print(size)\n", "")


def test_where_no_statement_is_known_to_fail_all_that_act_stay():
    script = "import lib\nq = lib.Queue()\nsent = q.put(1)\nprint(q)\ngot = q.get()\n"
    assert shrunk(script, UNKNOWN, "q.get") == script.replace("print(q)\n", "")
