import pytest

from tests.support.simulation import answer


def test_a_change_shows_through_last_digits_that_vary(judge):
    sources = [f"import random\ndef loss(): return {level} + random.random() / 1e6" for level in (0.25, 0.5)]
    assert answer(judge("```python\nimport lib\nprint(lib.loss())\n```", *sources))[0] == "changed"


@pytest.mark.parametrize(
    ("areas", "expected"),
    [((9, 6), ("regression", "1.0", "1.1", None)), ((9, 9), ("not_reproduced", None, None, None))],
)
def test_an_assertion_in_a_report_leaves_its_other_claims_standing(judge, areas, expected):
    report = "```python\nimport lib\nassert lib.area(3) > 0\nprint(lib.area(3))\n```\nActual: `6`\n\nExpected: `9`"
    assert answer(judge(report, *(f"def area(side): return {each}" for each in areas))) == expected


@pytest.mark.parametrize("name", ["report.md", "script.py"])
@pytest.mark.parametrize(
    ("check", "kind"),
    [
        ("assert len(lib.sides()) == 2", "regression"),
        ("import sys; sys.exit(125 if lib.sides() else 0)", "not_reproduced"),
        ("print(lib.sides())\nassert lib.sides", "not_reproduced"),
    ],
)
def test_a_script_that_checks_itself_is_judged_alike_in_a_report_and_in_a_file(judge, name, check, kind):
    script = f"import lib\n{check}\n"
    text = f"```python\n{script}```" if name == "report.md" else script
    sources = ["def sides(): return [1, 2]", "def sides(): return None"]
    assert judge(text, *sources, name=name).verdict.kind == kind
