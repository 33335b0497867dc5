import numpy
import pytest

from runners.harness.repro_closeness import Outcome, Value, compare

EXACT = numpy.linspace(1, 2, 50)


def outcome(data, dtype="float32", strides=(1,), **fields):
    data = numpy.asarray(data, dtype=float)
    return Outcome({"values": [Value("text", data, dtype, data.shape, strides)]}, **fields)


def judged(got, expected, exact=EXACT):
    found = compare(got, expected, lambda: exact if exact is None else outcome(exact, "float64"))
    return found.get("aspect") or ("unsure" if found.get("unsure") else "agrees")


@pytest.mark.parametrize(
    ("error", "eager_error", "dtype", "expected"),
    [
        (0, 0, "float32", "agrees"),
        (1e-6, 0, "float32", "agrees"),
        (1e-2, 1e-7, "float32", "values"),
        (1e-2, 1e-7, "bfloat16", "agrees"),
        (0.5, 1e-2, "bfloat16", "values"),
        (2e-3, -1e-3, "float32", "agrees"),  # as far from float64 as eager is
        (0, 0.5, "float32", "unsure"),  # eager is the one that is off
        (numpy.nan, 0, "float32", "values"),
        (1, 0, "int64", "values"),
    ],
)
def test_numbers_are_judged_by_their_dtype_against_float64(error, eager_error, dtype, expected):
    assert judged(outcome(EXACT + error, dtype), outcome(EXACT + eager_error, dtype)) == expected


def test_small_values_that_are_far_apart_are_not_called_rounding():
    assert judged(outcome(EXACT * 2e-7), outcome(EXACT * 1e-7), EXACT * 1e-7) == "unsure"


@pytest.mark.parametrize(("error", "expected"), [(1e-3, "unsure"), (1, "values")])
def test_without_float64_only_a_gross_difference_counts(error, expected):
    assert judged(outcome(EXACT + error), outcome(EXACT), None) == expected


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (outcome(EXACT, "float16"), "dtype"),
        (outcome(EXACT[1:]), "shape"),
        (outcome(EXACT, strides=(2,)), "strides"),
        (outcome(EXACT, promised=[(1, 50)]), "fake_shape"),
        (Outcome({}, {"type": "KeyError"}), "raises"),
    ],
)
def test_what_else_can_depart(got, expected):
    assert judged(got, outcome(EXACT)) == expected


def test_raising_is_right_where_eager_raises():
    raising = Outcome({}, {"type": "KeyError"})
    assert (judged(raising, raising), judged(outcome(EXACT), raising)) == ("agrees", "does_not_raise")
