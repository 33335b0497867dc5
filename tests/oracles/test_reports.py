"""Reports that show a bug and assert nothing, against a small library whose releases differ in one function."""

import json

import pytest

from bot.present import markdown
from bot.present.compose import compose
from bot.present.sentences import say
from tests.support.simulation import answer

FIXED, REGRESSION = ("fixed", None, None, "1.1"), ("regression", "1.0", "1.1", None)
CHANGED, ALWAYS = ("changed", "1.0", "1.1", None), ("always_fails", None, None, None)
CALL = "```python\nimport lib\nlib.area(3)\n```\n"
TRACEBACK = "```\nTraceback (most recent call last):\n  File 'a.py'\nValueError: the side is odd\n```\n"
ODD = "raise ValueError('the side is odd')"


def area(body):
    return f"import time, warnings\ndef area(side):\n    {body}\n"


def gives(*values):
    return [area(f"return {value}") for value in values]


@pytest.mark.parametrize(
    "report",
    [
        "```\n>>> import lib\n>>> lib.area(3)\n6\n```\nThat should be 9.",
        CALL + "### Actual\n```\n6\n```\n### Expected\n```\n9\n```",
        "```python\nimport lib\nprint(lib.area(3))  # prints 6 instead of 9\n```",
        CALL + "I would expect `9` but I get `6`.",
        "```\nimport lib\nprint(lib.area(3))\n\nOutput:\n6\n```\nThe right answer is 9.",
        "`lib.area(3)` returns 6, and should return 9",
        "```\nIn [1]: lib.aera(3)\nAttributeError: no\n\nIn [2]: area(3)\nOut[2]: 6\n```\nExpected: `9`",
    ],
)
def test_a_wrong_value_is_found_wherever_it_is_said(judge, report):
    assert answer(judge(report, *gives(6, 9))) == FIXED


@pytest.mark.parametrize(
    ("values", "expected"), [((9, 6), REGRESSION), ((6, 6), ALWAYS), ((6, 7), CHANGED), ((9, 9), ("not_reproduced",))]
)
def test_the_direction_comes_from_the_values(judge, values, expected):
    finding = judge(CALL + "It shows `6`. It should be `9`.", *gives(*values))
    assert answer(finding)[: len(expected)] == expected


def test_with_no_expected_value_no_side_is_called_good_and_both_are_shown(judge):
    finding = judge(CALL + "This gives `6`, which looks odd.", *gives(6, 9))
    comment = markdown.render(compose(finding))
    assert answer(finding) == CHANGED
    assert "| reported | on 1.0 | on 1.1 |" in comment and "| `6` | `6` | `9` |" in comment
    assert "✅" not in comment and "❌" not in comment


def test_a_build_that_the_reporter_calls_good_passes_and_so_does_one_that_behaves_like_it(judge):
    finding = judge(CALL + "lib 1.1 gives `6`. It worked on 1.0.", *gives(9, 6, 9))
    assert answer(finding) == ("fixed", "1.0", "1.1", "1.2")


def test_agreeing_with_the_form_that_works_is_the_fix(judge):
    report = "```\n>>> import lib\n>>> lib.area(3)\n9\n>>> lib.area(-3)\n-9\n```"
    assert answer(judge(report, *gives("abs(side) * side", "side * side"))) == FIXED


def test_a_wrong_truth_value_has_only_one_right_one(judge):
    assert answer(judge("```\n>>> import lib\n>>> lib.area(3)\nFalse\n```", *gives(False, True))) == FIXED


def test_a_script_that_checks_nothing_gets_its_value_and_the_assertion_to_add(judge):
    finding = judge(CALL + "This is wrong.", *gives(6, 6))
    assert (finding.verdict.kind, say(finding.shown.observed[0].value)) == ("inconclusive", "6")
    assert "assert lib.area(3) == " in markdown.render(compose(finding))


def test_a_value_that_varies_by_itself_is_no_change(judge):
    assert judge(CALL, *gives("time.time()", "time.time()")).verdict.kind == "inconclusive"


def test_of_a_block_that_works_and_one_that_fails_the_second_is_judged(judge):
    report = "This works:\n```python\nimport lib\nlib.area(2)\n```\nThis does not:\n" + CALL + TRACEBACK
    assert answer(judge(report, area("pass"), area(f"if side % 2: {ODD}"))) == REGRESSION


def test_a_block_is_tried_alone_where_an_earlier_one_hides_the_bug(judge):
    report = "A workaround:\n```python\nimport lib\nlib.area = print\n```\nWithout it:\n" + CALL + TRACEBACK
    finding = judge(report, area(ODD), area("pass"))
    assert (answer(finding), finding.script) == (FIXED, "import lib\nlib.area(3)\n")


def test_another_error_in_place_of_the_reported_one_is_a_change(judge):
    assert answer(judge(CALL + TRACEBACK, area(ODD), area("raise TypeError('no')"))) == CHANGED


def test_a_traceback_under_expected_is_what_should_happen(judge):
    report = CALL + "It is accepted.\n### Expected behaviour\n" + TRACEBACK
    assert answer(judge(report, area("pass"), area(ODD))) == FIXED


@pytest.mark.parametrize("said", ["should be rejected", "is silently accepted", "is never validated"])
def test_a_report_that_says_it_should_raise_needs_no_traceback(judge, said):
    assert answer(judge(f"{CALL}An odd side {said}.", area("pass"), area(ODD))) == FIXED


@pytest.mark.parametrize(("sources", "expected"), [((ODD, "pass"), FIXED), (("pass", ODD), FIXED)])
def test_with_pytest_raises_the_reporters_build_has_the_bug(judge, sources, expected):
    raises = (
        "import contextlib\nclass Failed(BaseException): pass\n@contextlib.contextmanager\ndef raises(kind):\n"
        "    try: yield\n    except kind: return\n    raise Failed('DID NOT RAISE')\n"
    )
    script = "import lib\nfrom lib import pytest\nwith pytest.raises(ValueError):\n    lib.area(3)"
    finding = judge(f"```python\n{script}\n```\nlib version: 1.0", *map(area, sources), pytest=raises)
    assert answer(finding) == expected


def test_an_assertion_of_the_bug_itself_is_no_regression(judge):
    report = "```python\nimport lib\nassert lib.area(3) == 6  # sadly\n```\nlib version: 1.0"
    assert answer(judge(report, *gives(6, 9))) == CHANGED


def test_a_new_warning(judge):
    report = CALL + "It now warns:\n```\na.py:2: UserWarning: sides are deprecated\n```"
    assert answer(judge(report, area("pass"), area("warnings.warn('sides are deprecated')"))) == REGRESSION


def test_a_hang(judge, monkeypatch):
    monkeypatch.setattr("bot.targets.instruments.HANG_SECONDS", 1)
    finding = judge(CALL + "This never returns.", area("while True: pass"), area("pass"))
    assert (answer(finding), say(finding.symptom)) == (FIXED, "it does not finish")


def test_a_slowdown(judge):
    finding = judge(CALL + "It has become very slow.", area("time.sleep(0.02)"), area("time.sleep(1)"))
    assert (answer(finding), finding.symptom.facts["metric"]) == (REGRESSION, "seconds")


def test_a_leak_that_is_later_mended(judge):
    leaks = "warnings.kept = [str(n) for n in range(10**6)]"
    assert answer(judge(CALL + "It leaks.", *map(area, ["pass", leaks, leaks, "pass"]))) == (
        "fixed",
        "1.0",
        "1.1",
        "1.3",
    )


def test_a_picture_is_kept_for_each_side(judge):
    draws = [area(f"open('a.png', 'wb').write(b'\\x89PNG\\r\\n\\x1a\\n{side}')") for side in ("old", "new")]
    finding = judge(CALL + "The plot is squashed.", *draws)
    assert answer(finding) == CHANGED
    assert len({picture for side in finding.shown.observed for picture in side.pictures}) == 2


def test_missing_names_come_from_the_package_and_are_listed_and_in_the_script(judge):
    report = "```python\nprint(area(Square.side), lib.units.METRE, math.pi)\n```\n" + TRACEBACK
    finding = judge(report, area(ODD), area("pass"), shapes="\nclass Square:\n    side = 3", units="METRE = 1")
    repairs = ["from lib import area", "from lib.shapes import Square", "import lib.units", "import lib", "import math"]
    assert answer(finding) == FIXED
    assert all(
        line in finding.script.split("\n") and f"Assumed `{line}`." in map(say, finding.notes) for line in repairs
    )


def test_a_name_that_nothing_defines_is_named_and_no_symptom(judge):
    verdict = judge("```python\nimport lib\nlib.area(my_side)\n```", *gives(6, 6)).verdict
    assert verdict.kind == "inconclusive"
    assert "my_side" in say(verdict.reason)


@pytest.mark.parametrize(("values", "kind"), [((6, 9), "fixed"), ((9, 9), "inconclusive")])
def test_cuda_is_tried_on_the_cpu_where_a_pass_proves_nothing(judge, values, kind):
    sources = [area(f"return {{'cpu': {value}}}[side]") for value in values]
    finding = judge("```python\nimport lib\nassert lib.area('cuda:0') == 9\n```", *sources)
    assert finding.verdict.kind == kind
    assert "on_cpu" in [note.code for note in finding.notes]


def test_a_notebook_is_a_report(judge):
    cells = [
        {"cell_type": "code", "source": ["%matplotlib inline\n", "import lib"], "outputs": []},
        {"cell_type": "code", "source": "lib.area(3)", "outputs": [{"data": {"text/plain": ["6"]}}]},
        {"cell_type": "markdown", "source": ["It should be 9."]},
    ]
    assert answer(judge(json.dumps({"cells": cells}), *gives(6, 9), name="bug.ipynb")) == FIXED


@pytest.mark.parametrize(("middle", "kind"), [("other", "changed"), ("same\\nUserWarning: old", "inconclusive")])
def test_a_long_output_is_compared_whole(judge, middle, kind):
    script = "import lib\nprint('line\\n' * 3000 + lib.area(3) + '\\nline' * 3000)"
    assert judge(script, *gives("'same'", f"'{middle}'"), name="bug.py").verdict.kind == kind


def test_a_pass_clears_no_report_whose_script_breaks_on_a_build_that_may_be_the_reporters(judge):
    verdict = judge("```python\nimport lib\nassert lib.area(3) == 9\n```", "", area("return 9")).verdict
    assert (verdict.kind, verdict.reason.code) == ("inconclusive", "end_without_evidence")
    assert "no_evidence" not in [limit.code for limit in verdict.limits]  # it would say the same again


def test_an_unpasted_warning_is_not_one_that_an_import_gives(judge):
    noisy = "import warnings\nwarnings.warn('an old module')\n" + area("pass")
    assert answer(judge(CALL + "I miss a warning here.", noisy, area("pass")))[0] == "inconclusive"


def test_an_error_that_is_pasted_as_an_example_of_a_good_one_is_no_symptom(judge):
    report = CALL + "gives\n```\nValueError: the side is odd\n```\nOther inputs are never validated like this."
    raising = area("raise ValueError('the side is odd')")
    assert answer(judge(report, raising, raising))[0] != "always_fails"
