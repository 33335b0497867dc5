import pytest

from bot.present.sentences import say
from tests.support.simulation import PASS, answer, raises, simulate

TYPE_ERROR = raises("TypeError", "'>' not supported between 'NoneType' and 'float'")
VALUE_ERROR = raises("ValueError", "shapes do not match")


def verdict_of(*results, **options):
    return simulate(lambda position, *_: results[position], len(results), **options)


@pytest.mark.parametrize(
    "failure",
    [
        raises("NameError", "name 'my_graph' is not defined"),
        raises("SyntaxError", "invalid syntax"),
        raises("ModuleNotFoundError", "No module named 'helper'"),
        raises("FileNotFoundError", "data.csv"),
        raises("AttributeError", "module 'lib' has no attribute 'new'"),
        raises("ValueError", "numpy.dtype size changed", inside_package=True, while_importing=True),
        {"status": "timeout", "exit_code": None},
        {"exit_code": 127},
    ],
)
def test_a_broken_script_is_never_always_fails(failure):
    finding = verdict_of(failure, failure)
    assert finding.verdict.kind == "inconclusive"
    assert {row.outcome for row in finding.rows} == {"other_failure"}


@pytest.mark.parametrize(
    ("result", "advice"),
    [
        ({"exit_code": 125}, "skipped"),
        (raises("RuntimeError", "CUDA out of memory. Tried to allocate"), "out of memory"),
        (raises("URLError", "Temporary failure in name resolution"), "declare the files under `data`"),
        (raises("URLError", "<urlopen error [Errno 111] Connection refused>"), "declare the files under `data`"),
        (raises("OSError", "[Errno 30] Read-only file system: '/out'"), "outside its own folder"),
        ({"exit_code": 2, "stderr": "x.py: error: the following arguments are required: --data"}, "arguments"),
        (raises("OSError", "No space left on device"), "disk was full"),
        ({"status": "signalled", "signal": "SIGKILL", "exit_code": None}, "killed"),
        ({"status": "limit", "reason": "started more than 5 processes", "exit_code": None}, "5 processes"),
    ],
)
def test_obstacles_are_unavailable_and_never_a_regression(result, advice):
    finding = verdict_of(PASS, result)
    assert finding.verdict.kind == "not_reproduced"
    assert finding.rows[1].outcome == "unavailable"
    assert advice in say(finding.verdict.limits[0])


def test_running_out_of_memory_counts_where_it_is_the_reported_symptom():
    failure = raises("RuntimeError", "CUDA out of memory. Tried to allocate 2 GiB")
    finding = verdict_of(PASS, failure, prose="RuntimeError: CUDA out of memory. Tried to allocate 9 GiB")
    assert finding.verdict.kind == "regression"


@pytest.mark.parametrize(
    "failure",
    [
        {"status": "signalled", "signal": "SIGSEGV", "exit_code": None},
        {"status": "timeout", "exit_code": None},
        raises("ImportError", "cannot import name 'gone'", inside_package=True, while_importing=True),
        raises("TypeError", "f() got an unexpected keyword argument 'axis'"),
    ],
)
def test_these_are_the_symptom_after_a_build_that_passes(failure):
    assert answer(verdict_of(PASS, failure)) == ("regression", "1.0", "1.1", None)


def test_an_api_that_old_builds_lack_is_no_rival():
    old = raises("TypeError", "f() got an unexpected keyword argument 'axis'")
    assert answer(verdict_of(old, PASS, VALUE_ERROR)) == ("regression", "1.1", "1.2", None)


def test_rival_symptoms_are_inconclusive_and_both_shown():
    verdict = verdict_of(PASS, TYPE_ERROR, VALUE_ERROR).verdict
    assert verdict.kind == "inconclusive"
    assert "TypeError" in say(verdict.reason) and "ValueError" in say(verdict.reason)


@pytest.mark.parametrize(
    "prose",
    ["lib==1.1", "Traceback (most recent call last):\nTypeError: '>' not supported between 'NoneType' and 'int'"],
)
def test_the_report_settles_rivals(prose):
    finding = verdict_of(PASS, TYPE_ERROR, VALUE_ERROR, prose=prose)
    assert [row.outcome for row in finding.rows] == ["pass", "fail", "other_failure"]


def test_another_error_than_the_reported_one_is_not_the_symptom():
    assert verdict_of(VALUE_ERROR, VALUE_ERROR, prose="KeyError: 'weight'").verdict.kind == "inconclusive"


def test_fails_with_overrules_inference():
    finding = verdict_of(PASS, TYPE_ERROR, {**VALUE_ERROR, "matched": True}, fails_with="shapes")
    assert answer(finding) == ("regression", "1.0", "1.2", None)


def test_numbers_in_a_message_do_not_make_another_symptom():
    results = [raises("ValueError", f"expected 3 but got {n} at 0x7f{n}0") for n in (4, 5)]
    assert verdict_of(*results).verdict.kind == "always_fails"


def test_a_default_metric_that_the_script_never_prints_does_not_void_its_passes():
    finding = verdict_of(PASS, raises(), metrics={"accuracy": {"pattern": "Accuracy=(.+)"}})
    assert answer(finding) == ("regression", "1.0", "1.1", None)


@pytest.mark.parametrize(
    ("kind", "message", "why"),
    [
        ("ValueError", "Connection error, and we cannot find the requested files in the cached path.", "needs_network"),
        (
            "RuntimeError",
            "Unknown backend: 'gpu' requested, but no platforms that are instances of gpu are present",
            "needs_gpu",
        ),
        ("BackendCompilerFailed", "backend='inductor' raised:\nInvalidCxxCompiler: none was found", "needs_compiler"),
    ],
)
def test_what_the_sandbox_lacks_is_no_symptom(kind, message, why):
    finding = simulate(lambda at, *_: raises(kind, message, inside_package=True) if at == 0 else PASS, 2)
    assert finding.verdict.kind != "fixed"
    assert (finding.rows[0].outcome, finding.rows[0].detail.code) == ("unavailable", why)


def test_wrapped_errors_are_compared_by_what_they_wrap():
    inner = ["KeyError: 'stride'", None, "AssertionError: the graph has a cycle"]
    wrapped = [each and f"backend='inductor' raised:\n{each}" for each in inner]

    def world(at, *_):
        return raises("BackendCompilerFailed", wrapped[at], inside_package=True) if wrapped[at] else PASS

    finding = simulate(world, 3)
    assert [row.outcome for row in finding.rows] == ["other_failure", "pass", "fail"]
