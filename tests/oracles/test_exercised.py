"""No verdict unless the report's claim was put to the test, and none in a direction that it does not give."""

import pytest

from bot.engine.tasks import make_task
from bot.present.sentences import say
from bot.reading.reader import assemble, read_text
from runners.contract import Statement
from tests.support.judging import finding_for
from tests.support.simulation import answer, release, simulate

FIXED, REGRESSION = ("fixed", None, None, "1.1"), ("regression", "1.0", "1.1", None)
CHANGED, ALWAYS = ("changed", "1.0", "1.1", None), ("always_fails", None, None, None)
ODD = "raise ValueError('the side is odd')"
TRACEBACK = "```\nTraceback (most recent call last):\n  File 'a.py'\nValueError: the side is odd\n```\n"
CALL = "lib.area(3)"
CAUGHT = f"try:\n    {CALL}\nexcept Exception as error:\n    print('failed:', error)"


def report(code, rest=""):
    return f"```python\nimport lib\n{code}\n```\n{rest}"


def releases(*bodies):
    return [
        f"import struct, warnings\n__version__ = '1.{minor}'\ndef area(side):\n    {body}\n"
        for minor, body in enumerate(bodies)
    ]


def returning(*values):
    return releases(*(f"return {value}" for value in values))


@pytest.mark.parametrize(
    ("code", "assumption"),
    [
        (f"def show():\n    {CALL}", "Assumed `show()` at"),
        ("async def show(side=3):\n    lib.area(side)", 'Assumed `__import__("asyncio").run(show())` at'),
        (f"assert lib.__version__ == '1.1'\n{CALL}", "Set aside `assert lib.__version__ == '1.1'`"),
        (f"mine = lib.__version__\nif mine != '1.1':\n    raise SystemExit('no')\n{CALL}", "Set aside `if mine != "),
        (f"size = 1 +\n{CALL}", "Joined a wrapped line into `size = 1 + lib.area(3)`"),
    ],
)
def test_a_repair_lets_the_claim_run_and_is_listed(judge, code, assumption):
    finding = judge(report(code, TRACEBACK), *releases("return 9", ODD))
    assert answer(finding) == REGRESSION
    assert any(say(note).startswith(assumption) for note in finding.notes)


@pytest.mark.parametrize(("prepared", "kind"), [("sides", "inconclusive"), ("other", "always_fails")])
def test_a_failure_counts_only_if_the_lines_that_prepare_it_could_run(judge, prepared, kind):
    code = f"sides = [3]\nother = []\nlib.make_even({prepared})\nside = sides[0]\nlib.area(side)"
    verdict = judge(report(code, TRACEBACK), *releases(ODD, ODD)).verdict
    assert (verdict.kind, "`lib.make_even(sides)`" in say(verdict.reason)) == (kind, kind == "inconclusive")


def test_time_is_not_shown_where_the_symptom_is_an_error(judge):
    finding = judge(report(CALL, f"It is much slower now, and then:\n{TRACEBACK}"), *releases("return 9", ODD))
    assert any(each.metrics for each in finding.trace)
    assert (answer(finding), [row.metrics for row in finding.rows]) == (REGRESSION, [{}, {}])


def test_a_check_that_nobody_calls_is_called_in_a_script_too(judge):
    script = "import lib\ndef check():\n    assert lib.area(3) == 9\nprint('ready')\n"
    assert answer(judge(script, *returning(9, 6), name="bug.py")) == REGRESSION


@pytest.mark.parametrize(
    ("code", "line"),
    [
        (f"assert lib.area(2)\n# {CALL}  # uncomment to crash", f"{CALL}  # uncomment to crash"),
        ("def show(side):\n    lib.area(side)", "def show(side):"),
        (f"CRASH = False\nif CRASH:\n    {CALL}", "if CRASH:"),
        (f"raise SystemExit\n{CALL}", CALL),
        ("lib.area(2)\nlib.area(3 and so on", "lib.area(3 and so on"),
    ],
)
def test_a_line_that_did_not_run_is_named(judge, code, line):
    verdict = judge(report(code, TRACEBACK), *releases(f"if side % 2: {ODD}\n    return 4")).verdict
    assert (verdict.kind, say(verdict.reason)) == (
        "inconclusive",
        f"it passes, but this line may never have run: `{line}`",
    )


@pytest.mark.parametrize(
    ("pasted", "bodies", "expected"),
    [
        (TRACEBACK, (ODD, ODD), ALWAYS),
        ("Output:\n```\nfailed: the side is odd\n```", ("pass", ODD), REGRESSION),
    ],
)
def test_the_reported_error_counts_though_the_script_catches_it(judge, pasted, bodies, expected):
    assert answer(judge(report(CAUGHT, pasted), *releases(*bodies))) == expected


@pytest.mark.parametrize(
    "text",
    [
        report(f"assert {CALL} == 6", "lib 1.1"),
        report(f"assert {CALL} == 6  # should be 9"),
        report(f"assert {CALL} == 6", "This script passes, and it should not."),
        report(f"print({CALL})  # 9", "lib 1.1"),
    ],
)
def test_the_bugs_start_is_not_called_its_fix(judge, text):
    assert answer(judge(text, *returning(9, 6))) == CHANGED


def test_a_bare_truth_value_in_a_comment_gives_no_direction(judge):
    assert answer(judge(report(f"print({CALL})  # False"), *returning(False, True))) == CHANGED


def test_an_error_that_the_reporter_misses_is_not_fixed_by_going(judge):
    text = report(CALL, f"I no longer get this error:\n{TRACEBACK}")
    assert answer(judge(text, *releases(ODD, "pass"))) == CHANGED


@pytest.mark.parametrize(
    ("code", "value", "expected"),
    [
        (f"print({CALL})", None, CHANGED),
        (f"size = {CALL}\nprint(size)", 6, CHANGED),
        (f"size = {CALL}\nprint(size + 0)", None, CHANGED),
        (f"print({CALL})", 9.0, FIXED),
    ],
)
def test_a_crash_is_fixed_only_where_the_expected_value_follows(judge, code, value, expected):
    assert (
        answer(judge(report(code, f"{TRACEBACK}Expected output: `9`"), *releases(ODD, f"return {value}"))) == expected
    )


def test_a_reworded_warning_is_no_fix(judge):
    text = report(CALL, "```\na.py:2: UserWarning: sides are going away\n```\nIt should not warn.")
    bodies = "warnings.warn('sides are going away')", "warnings.warn('use edges', FutureWarning)"
    assert answer(judge(text, *releases(*bodies))) == CHANGED


def test_an_error_that_is_called_unhelpful_is_fixed_by_another(judge):
    text = report(CALL, f"It fails with an unhelpful traceback.\n{TRACEBACK}")
    assert answer(judge(text, *releases(ODD, "raise ValueError('pass an even number')"))) == FIXED


def test_a_question_can_ask_for_a_warning(judge):
    text = report(CALL, "Shouldn't there be a warning for odd sides?")
    assert answer(judge(text, *releases("pass", "warnings.warn('odd')"))) == FIXED


@pytest.mark.parametrize(
    ("said", "right", "wrong"),
    [
        ("Actual:\n```\n[1,\n 6]  # <-- here\n```\nExpected:\n```\n[1,\n 9]  <-- there\n```", "[1, 9]", "[1, 6]"),
        ("I get `Array(6, dtype=int64)`. I expected `Array(9)`.", "'Array(9, dtype=int32)'", "'Array(6, dtype=int32)'"),
        ("I get `Square()`. I expected `Square(side=3, area=9)`.", "'Square(area=9, side=3)'", "'Square()'"),
        ("Actual: `'a '`\n\nExpected: `'a'`", "repr('a')", "repr('a ')"),
    ],
)
def test_a_value_is_found_as_people_paste_it(judge, said, right, wrong):
    assert answer(judge(report(f"print({CALL})", said), *returning(right, wrong))) == REGRESSION


def test_a_dtype_counts_where_it_is_the_complaint(judge):
    text = report(f"print({CALL})", "I get `Array(6, dtype=int32)`. I expected `Array(6, dtype=int64)`.")
    assert answer(judge(text, *returning("'Array(6, dtype=int32)'", "'Array(6, dtype=int8)'"))) == CHANGED


def test_an_error_type_in_lower_case(judge):
    text = report(CALL, TRACEBACK.replace("ValueError", "struct.error") + "lib 1.1")
    finding = judge(text, *releases("pass", "raise struct.error('the side is odd')"))
    assert (answer(finding), finding.shown.reported) == (REGRESSION, "error: the side is odd")


def test_each_repeat_of_a_statement_has_its_own_pasted_value(judge):
    text = (
        "```\n>>> import lib\n>>> n = 3\n>>> lib.area(n)\n9\n>>> n = -3\n>>> lib.area(n)\n-9\n>>> n * n * 1.0\n9.0\n```"
    )
    assert answer(judge(text, *returning("abs(side) * side", "side * side"))) == FIXED


@pytest.mark.parametrize(
    "text",
    [
        report(f"print({CALL})\nassert lib.area", "Actual: `6`\n\nExpected: `9`"),
        report(f"assert lib.area\nprint({CALL})", "That looks wrong."),
        report(f"{CALL}\nassert lib.area", "This should raise."),
        "```python\ndef test_it():\n    assert lib.area(3) > 0\n```",
    ],
)
def test_an_assertion_that_passes_clears_no_other_claim(judge, text):
    assert judge(text, *returning(7, 7)).verdict.kind == "inconclusive"


def test_one_build_is_not_said_to_be_like_the_others(judge):
    assert say(judge(report(CALL), *returning(6)).verdict.reason).endswith("only one build gave evidence")


@pytest.mark.parametrize(
    ("said", "ends", "outcomes"),
    [
        ("That looks wrong.\n\nlib 1.0", (None, None), ["differs", "differs"]),
        ("I get `6`.", (None, None), ["fail", "differs"]),
        ("That looks wrong.\n\nlib 1.1", ("1.0", "1.1"), ["differs", "differs"]),
    ],
)
def test_a_change_does_not_call_the_reported_build_good(judge, said, ends, outcomes):
    finding = judge(report(f"print({CALL})", said), *returning(6, 9))
    verdict = finding.verdict
    assert (verdict.changed_between, (verdict.last_good, verdict.first_bad)) == (("1.0", "1.1"), ends)
    assert [row.outcome for row in finding.rows] == outcomes


@pytest.mark.parametrize(("with_it", "kind"), [(6, "inconclusive"), (9, "not_reproduced")])
def test_optional_packages_are_tried_before_a_report_is_cleared(index, with_it, kind):
    source = "def area(side):\n    try: from bottleneck import AREA\n    except ImportError: return 9\n    return AREA"
    index.add("xarray", "1.0", source, on=1)
    index.add("bottleneck", "1.0", f"AREA = {with_it}")
    index.add("flox", "1.0")
    recipe = assemble(read_text("bug.py", "import xarray\nassert xarray.area(3) == 9\n"))
    verdict = finding_for(make_task(recipe)).verdict
    assert verdict.kind == kind
    assert ("bottleneck" in say(verdict.reason)) == (kind == "inconclusive")


@pytest.mark.parametrize(
    ("between", "second"), [("returns `4` as expected.", CALL), ("returns `4`, as expected", f"{CALL}.conjugate()")]
)
def test_a_block_after_a_working_example_is_code(judge, between, second):
    text = report("lib.area(2)", f"{between}\n```python\n{second}\n```\nreturns `6`, and should be `9`.")
    assert answer(judge(text, *returning("side * side", "2 * side"))) == REGRESSION


@pytest.mark.parametrize("text", ["This script passes, and it should not.", "This passes, showing the bug."])
def test_a_check_that_may_be_reversed_is_also_run_on_older_builds(index, text):
    for minor, source in enumerate(returning(9, 6)):
        index.add("lib", f"1.{minor}", source, on=minor)
    recipe = assemble(
        read_text("a.md", report(f"assert {CALL} == 6", f"{text}\n\nlib 1.1")), overrides={"package": "lib"}
    )
    assert answer(finding_for(make_task(recipe), steady=True)) == CHANGED


def test_a_patch_release_may_fix_what_a_development_build_still_has(judge):
    assert answer(judge(report(CALL, f"{TRACEBACK}lib 2.0.dev0"), *releases(ODD, "pass"))) == FIXED


def test_the_end_of_another_crash_is_not_taken_for_a_lost_error(judge):
    text = report(CALL, f"{TRACEBACK}\nOnly a negative side should raise an error.")
    assert judge(text, *releases("raise KeyError(side)", "pass")).verdict.kind != "regression"


def test_the_error_that_is_asked_for_may_come_in_other_words(judge):
    text = report(CALL, f"{TRACEBACK}### Expected behavior\n```\nTypeError: no odd sides\n```")
    assert answer(judge(text, *releases(ODD, "raise TypeError('pass an even number, please')"))) == FIXED


def test_the_error_that_is_asked_for_may_come_earlier_too(judge):
    text = report(f"lib.area(1)\n{CALL}", f"{TRACEBACK}### Expected behavior\n```\nTypeError: no odd sides\n```")
    sources = releases(f"if side > 1: {ODD}", "raise TypeError('pass an even number, please')")
    assert answer(judge(text, *sources)) == FIXED


def test_an_error_that_should_stay_as_it_is_is_not_one_that_is_missing(judge):
    text = report(CALL, "This is unsupported. A negative side should still raise an error.")
    assert answer(judge(text, *releases("raise KeyError(side)", "pass"))) == FIXED


def test_an_error_is_known_by_its_module_of_exceptions():
    claims = assemble(read_text("a.md", report(CALL, "```\nlib.exc.Unsupported: the side is odd\n```"))).claims
    assert [(each.type, each.message) for each in claims.named("actual")] == [("Unsupported", "the side is odd")]


def test_a_name_that_is_called_is_not_taken_for_the_module_of_that_name(judge):
    sources = [f"from lib import export\nVALUE = {value}" for value in (9, 6)]
    finding = judge(
        report("assert export() == 9"), *sources, export="import lib\n\ndef export():\n    return lib.VALUE"
    )
    assert answer(finding) == REGRESSION


@pytest.mark.parametrize(("last", "kind"), [("9", "inconclusive"), ("8", "changed")])
def test_a_version_that_a_function_prints_is_no_change(last, kind):
    outputs = ["1.0.0+cpu\narea: 9\n", f"1.1.0+cpu\narea: {last}\n"]

    def world(position, *_):
        return {"statements": (Statement(), Statement(output=outputs[position]))}

    found = simulate(world, report=report("lib.main()"), releases=[release("1.0.0"), release("1.1.0")])
    assert found.verdict.kind == kind
