"""Eager says which side is wrong. Each world gives what the harness would report."""

from collections import Counter

import pytest

from bot.present.compose import compose
from bot.present.markdown import render
from bot.present.sentences import say
from runners.contract import Check, Compared, CompilerStage, Raised, Statement
from tests.support.simulation import answer, simulate

CODE = "```python\nimport lib, torch\nprint(torch.compile(lib.f)(1))\n```\n"
FIXED = ("fixed", None, None, "1.1")
CRASH = Raised(type="InductorError", message="no lowering for this kind of layout", inside_package=True)


def call(**fields):
    return Compared(**{"place": "2#1", "by": "compile", **fields})


def ran(*calls, **last):
    return {"compared": calls, "statements": (Statement(), Statement(**last))}


WRONG, RIGHT = ran(call(aspect="values", got="tensor(1)", expected="tensor(2)")), ran(call())


def finding(said, *builds):
    def world(position, probe, _):
        if probe.references.locate:
            stage = CompilerStage(backend="inductor", subsystem="lowerings", last_right="aot_eager")
            return {"compared": (call(place=probe.references.locate, stage=stage),)}
        return builds[position]

    return simulate(world, len(builds), report=CODE + said)


def test_the_answer_gives_both_values_and_the_stage():
    found = finding("The two disagree.", WRONG, RIGHT)
    assert (answer(found), found.stage.label) == (FIXED, "module: inductor")
    assert render(compose(found)).startswith(
        "**Fixed in lib 1.1: upgrade.** On 1.0 the compiled function returns `tensor(1)` where eager returns `tensor(2)`. "
        "`aot_eager` is right and `inductor` is wrong, in its lowerings."
    )


def test_on_a_device_the_cpu_is_the_reference():
    def world(position, probe, _):
        assert probe.references.against_cpu
        return ran(call(by="device", **({"aspect": "values", "got": "3", "expected": "2"} if position else {})))

    found = simulate(world, 2, report="It is wrong.\n```python\nimport lib\nprint(lib.net(1))\n```", devices=["cuda"])
    assert (answer(found), found.stage) == (("regression", "1.0", "1.1", None), None)
    assert say(found.against_eager) == "On 1.1 the module on the device returns `3` where the CPU returns `2`."


def test_an_exit_status_that_points_the_other_way_does_not_turn_the_verdict():
    refused = Raised(type="IndexError", message="index 1 is out of range", inside_package=True)
    leaves = {"raised": Raised(type="SystemExit", message="1")}
    builds = ran(call(aspect="does_not_raise", raised=refused)), ran(call(raised=refused), **leaves)
    assert answer(finding("It skips the check.", *builds)) == FIXED


def test_eagers_own_error_is_not_the_bug_once_the_compiled_call_raises_it_too():
    refused = Raised(type="IndexError", message="index 1 is out of range", inside_package=True)
    mended = ran(call(raised=refused), caught=(refused,))
    found = finding(
        "Eager gives this, and the compiled one a tensor:\n```\nIndexError: index 1 is out of range\n```",
        mended,
        mended,
    )
    assert (found.verdict.kind, found.verdict.reason.code) == ("inconclusive", "raises_as_eager")


def test_numbers_prove_nothing_where_eager_itself_is_sometimes_far_off():
    garbage = ran(call(aspect="values", gap=2.0, error=2.0, reference_error=0.0))
    unsound = ran(call(unsure=True, gap=2.0, error=0.0, reference_error=2.0))
    runs = Counter()

    def world(position, probe, _):
        runs[position] += 1
        return unsound if runs[position] == 2 else (RIGHT, garbage)[position]

    found = simulate(world, 2, report=CODE + "The two disagree.")
    assert (found.verdict.kind, found.verdict.reason.code) == ("inconclusive", "unsound_reference")


def test_a_nan_on_one_side_is_given_no_size():
    spoilt = ran(call(aspect="values", got="a tensor", expected="a tensor", gap=1e300))
    assert "have NaN or infinity in different places" in say(finding("The two disagree.", spoilt, RIGHT).against_eager)


@pytest.mark.parametrize("said", ["It crashes.", "```\nFailed: no lowering for this kind of layout\n```"])
def test_a_crash_counts_though_the_script_catches_it(said):
    crashing = ran(call(aspect="raises", raised=CRASH), output="failed\n")
    assert finding(said, crashing, crashing).verdict.kind == "always_fails"


def test_a_crash_that_becomes_a_wrong_value_is_no_fix():
    found = finding("It crashes.", ran(call(aspect="raises", raised=CRASH), raised=CRASH), WRONG)
    old, _, new = say(found.against_eager).partition(" On 1.1 ")
    assert (found.verdict.kind, "raises" in old, "returns" in new) == ("changed", True, True)


def test_a_call_that_could_not_be_compared_is_no_fix():
    assert finding("The two disagree.", WRONG, ran(call(unsure=True))).verdict.kind == "inconclusive"


def test_a_difference_that_the_report_is_not_about_is_a_remark():
    found = finding("```\nKeyError: 'the graph has no such node'\n```", WRONG, WRONG)
    assert found.verdict.kind == "not_reproduced"
    assert say(found.remarks[0]).startswith("The report is not about this, but on 1.1 the compiled function returns")


@pytest.mark.parametrize(("said", "kind"), [("It is no longer contiguous.", "fixed"), ("It is odd.", "inconclusive")])
def test_strides_count_only_where_the_report_speaks_of_them(said, kind):
    assert finding(said, ran(call(aspect="strides")), RIGHT).verdict.kind == kind


@pytest.mark.parametrize(
    ("fields", "gap", "kind", "words"),
    [
        ({"random": True}, 1, "not_reproduced", "different random numbers"),
        ({"gap": 2e-7}, 2e-7, "not_reproduced", "differ by at most 2e-07"),
        ({"gap": 2e-7}, 3, "always_fails", ""),  # its check saw something that the harness did not
    ],
)
def test_no_bug_is_said_with_its_cause(fields, gap, kind, words):
    build = ran(call(**fields), output="False\n", checks=(Check(holds=False, gap=gap),))
    verdict = finding("It prints:\n```\nFalse\n```", build, build).verdict
    assert verdict.kind == kind and words in say(verdict.reason)


def test_a_printed_false_is_a_check():
    builds = (ran(output=f"same: {holds}\n", checks=(Check(holds=holds),)) for holds in (False, True))
    assert answer(finding("See for yourself.", *builds)) == FIXED


@pytest.mark.parametrize(("counts", "kind"), [((1, 0), "fixed"), ((3, 1), "changed"), ((2, 2), "always_fails")])
def test_a_graph_break_is_read_from_the_librarys_counter(counts, kind):
    found = simulate(
        lambda at, *_: ran() | {"counters": {"graph_breaks": counts[at]}}, 2, report=f"# Graph break in f\n{CODE}"
    )
    assert (found.verdict.kind, found.stage.label) == (kind, "module: dynamo")


@pytest.mark.parametrize(("later", "kind"), [((), "fixed"), ((("[__recompiles]", "Compiling f again"),), "changed")])
def test_a_pasted_log_line_is_gone_only_when_its_logger_is_silent(later, kind):
    pasted = (
        "V0101 04:35:19.099000 11 torch/_dynamo/guards.py:47] [0/1] [__recompiles] Recompiling function f in a.py:3"
    )
    logged = (("[__recompiles]", "Recompiling function f in /scratch/script.py:2"),), later

    def world(position, probe, _):
        assert probe.launch.env == {"TORCH_LOGS": "recompiles"}
        return ran() | {"logged": logged[position]}

    assert simulate(world, 2, report=f"# It recompiles\n{CODE}```\n{pasted}\n```").verdict.kind == kind
