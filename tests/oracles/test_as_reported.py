"""Reports that need more than one plain run on each build."""

import pytest

from bot.present.compose import compose
from bot.present.markdown import render
from tests.support.simulation import answer

SAVED_AND_LOADED = """\
Save with lib 1.0:
```python
import lib
lib.save("state.txt")
```
Then load with lib 1.1:
```python
import lib
print(lib.load("state.txt"))
```
Actual: `6`

Expected: `9`
"""


def test_what_one_release_saves_is_loaded_by_each_and_shown_as_a_grid(judge):
    source = "def save(path): open(path, 'w').write('{}')\ndef load(path): return int(open(path).read())"
    finding = judge(SAVED_AND_LOADED, source.format(6), source.format(9))
    assert finding.verdict.kind == "always_fails"
    grid = "| loaded by | saved by 1.0 | saved by 1.1 |\n| --- | --- | --- |\n| 1.0 | ❌ fail | ✅ pass |\n| 1.1 | ❌ fail | ✅ pass |"
    assert grid in render(compose(finding))


@pytest.mark.parametrize(("keeps", "kind"), [("kept.append", "always_fails"), ("len", "not_reproduced")])
def test_a_leak_needs_no_build_without_it(judge, keeps, kind):
    report = "# Memory leak\n```python\nimport lib\nfor _ in range(20):\n    lib.step()\n```"
    assert judge(report, f"kept = []\ndef step(): {keeps}(b'x' * 1_000_000)").verdict.kind == kind


@pytest.mark.parametrize(
    ("said", "seconds", "kind"),
    [
        ("It is 3x slower in lib 1.1 than in lib 1.0.", 0.02, "not_reproduced"),
        ("It is slow, and takes 2 s.", 0.22, "always_fails"),
    ],
)
def test_builds_that_are_equally_fast_get_a_verdict(judge, said, seconds, kind):
    report = f"{said}\n```python\nimport lib\nfor _ in range(5):\n    lib.step()\n```\nlib version: 1.1"
    sources = [f"import time\ndef step(): time.sleep({seconds})"] * (2 if kind == "not_reproduced" else 1)
    assert judge(report.replace("version: 1.1", f"version: 1.{len(sources) - 1}"), *sources).verdict.kind == kind


def test_a_reported_crash_that_does_not_show_is_run_a_dozen_times(judge):
    finding = judge("```python\nimport lib\nlib.step()\n```\n```\nSegmentation fault\n```\nlib 1.0", "def step(): pass")
    assert (answer(finding)[0], finding.rows[0].runs) == ("not_reproduced", 12)


@pytest.mark.parametrize(
    ("last", "offered"),
    [
        ("print(lib.Array())", "assert lib.Array().tolist() =="),
        ("print(1 if lib else 2)", "assert (1 if lib else 2) =="),
        ("for step in range(2):\n    print(step)", None),
        ("def main():\n    print(3)\nmain()", None),
    ],
)
def test_an_assertion_is_offered_only_where_it_would_run(judge, last, offered):
    finding = judge(
        f"```python\nimport lib\n{last}\n```", "class Array:\n    def __repr__(self): return 'Array([1, 2])'"
    )
    assert finding.assertion.startswith(offered) if offered else not finding.assertion
