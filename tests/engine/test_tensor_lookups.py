import numpy
import pytest

from bot.engine.lookups.tensors import compare_recordings, read_tensors
from runners.harness import repro_arrays

EXACT = numpy.random.default_rng(0).normal(size=2000)


@pytest.fixture
def record(tmp_path, monkeypatch):
    def record(values, reference=None):
        file = tmp_path / "tensors"
        file.write_bytes(b"")
        monkeypatch.setenv("REPRO_TENSORS", str(file))
        repro_arrays.write("record", "out", values)
        if reference is not None:
            repro_arrays.write("reference", "out", reference)
        return file.read_bytes()

    return record


def difference(first, second, tolerance=None):
    return compare_recordings(first, second, tolerance).tensors[0]


@pytest.mark.parametrize(
    ("other", "kind"),
    [
        (numpy.float32([1, 2]), "equal"),
        (numpy.float32([1, 2.000001]), "rounding"),
        (numpy.float32([1, 2.1]), "bug"),
        (numpy.float32([1, numpy.nan]), "nan"),
        (numpy.float32([1, -numpy.inf]), "inf"),
        (numpy.float32([[1, 2]]), "shape"),
        (numpy.float16([1, 2]), "dtype"),
    ],
)
def test_kinds_of_difference(record, other, kind):
    assert difference(record(numpy.float32([1, 2])), record(other)).kind == kind


def test_the_smallest_tolerances_pass_and_smaller_ones_do_not(record):
    one = EXACT.astype("float32")
    other = (EXACT + 3e-6).astype("float32")
    found = difference(record(one, EXACT), record(other, EXACT), (1e-3, 1e-7))
    one, other = one.astype(float), other.astype(float)
    assert found.kind == "rounding"
    assert found.mismatched_share == (~numpy.isclose(other, one, 1e-3, 1e-7)).mean() > 0
    for factor, passes in ((1.001, True), (0.99, False)):
        assert numpy.allclose(other, one, 1e-3, found.passing_atol * factor) is passes
        assert numpy.allclose(other, one, found.passing_rtol * factor, 1e-7) is passes
    assert found.distances == pytest.approx((abs(one - EXACT).max(), abs(other - EXACT).max()))


def test_float64_tells_which_side_is_wrong(record):
    found = difference(record((EXACT * 1.01).astype("float32"), EXACT), record(EXACT.astype("float32"), EXACT))
    assert (found.kind, found.culpable) == ("bug", "first")


@pytest.mark.parametrize(
    "blob", [b"\x80\x04pickle", b"[]\n", b'{"count": 99999999999, "shape": [99999999999], "code": "d"}\n', b"{}\n"]
)
def test_what_the_harness_did_not_write_is_ignored(blob):
    assert read_tensors(blob) == []


def test_a_loss_of_precision_inside_the_tolerance_shows_as_it_does_in_a_table(record):
    found = difference(record(EXACT.astype("float32"), EXACT), record((EXACT * (1 + 5e-5)).astype("float32"), EXACT))
    assert (found.kind, found.culpable) == ("bug", "second")
