"""Sets what a compiled call gave beside what its eager original did, as PyTorch's own accuracy suite does."""

from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple

import numpy

TOLERANCES = {"bfloat16": 1.6e-2, "float16": 1e-3, "float32": 1e-4, "complex64": 1e-4, "float64": 1e-7}
TOLERANCES["complex128"] = TOLERANCES["float64"]
FEW_ELEMENTS = 1000  # an error over fewer varies more by chance
PARTS = ("values", "mutation", "gradients")


class Value(NamedTuple):
    text: str
    data: Any = None  # a NumPy array, where it holds numbers that can be read
    dtype: str = ""
    shape: Optional[Tuple[int, ...]] = None
    strides: Optional[Tuple[int, ...]] = None


class Outcome(NamedTuple):
    """`parts` holds what it returned, its inputs afterwards, and its gradients."""

    parts: Dict[str, List[Value]]
    raised: Optional[Dict[str, Any]] = None
    random: bool = False  # it drew random numbers
    promised: Optional[List[Optional[Tuple[int, ...]]]] = None  # the shapes that fake tensors foretold


Finding = Dict[str, Any]
Exact = Callable[[], Optional[Outcome]]


def compare(got: Outcome, expected: Outcome, exact: Exact) -> Finding:
    """With no `aspect`, they agree. `exact` runs the original in float64; it is asked only if they are not close."""
    if got.raised or expected.raised:
        aspect = None if got.raised and expected.raised else "raises" if got.raised else "does_not_raise"
        return {"aspect": aspect, "raised": got.raised or expected.raised}
    for shape, value in zip(got.promised or (), expected.parts["values"]):
        if shape is not None and value.shape not in (None, shape):
            return _departure("fake_shape", list(shape), list(value.shape or ()))
    found: List[Finding] = []
    for part in (each for each in PARTS if each in got.parts and each in expected.parts):
        if len(got.parts[part]) != len(expected.parts[part]):
            return _departure("shape", *("{} values".format(len(each.parts[part])) for each in (got, expected)))
        for at, (one, other) in enumerate(zip(got.parts[part], expected.parts[part])):
            found.append(_compare_values(part, one, other, lambda part=part, at=at: _exact_data(exact(), part, at)))  # type: ignore[misc]
    return max(found, key=_gravity, default={})


def _gravity(found: Finding) -> Tuple[bool, bool, bool, float]:
    """Strides differ often, and mostly by right."""
    aspect = found.get("aspect")
    return (
        aspect not in (None, "strides"),
        bool(found.get("unsure")),
        bool(aspect),
        0 if aspect else found.get("gap", 0),
    )


def _exact_data(outcome: Optional[Outcome], part: str, at: int) -> Any:
    values = outcome.parts.get(part, []) if outcome else []
    return values[at].data if at < len(values) else None


def _departure(aspect: str, got: object, expected: object) -> Finding:
    return {"aspect": aspect, "got": str(got), "expected": str(expected)}


def _compare_values(part: str, got: Value, expected: Value, exact: Callable[[], Any]) -> Finding:
    if got.shape != expected.shape:
        return _departure("shape", *(each.text if each.shape is None else list(each.shape) for each in (got, expected)))
    if got.dtype != expected.dtype:
        return _departure("dtype", got.dtype, expected.dtype)
    if got.shape is None:
        return {} if got.text == expected.text else _departure(part, got.text, expected.text)
    if got.data is None or expected.data is None:
        return {}
    with numpy.errstate(all="ignore"):
        found = _compare_numbers(got, expected, exact)
    if found.pop("wrong", False):
        return dict(found, **_departure(part, got.text, expected.text))
    if part == "values" and got.strides != expected.strides:
        return dict(found, **_departure("strides", got.strides, expected.strides))
    return found


def _compare_numbers(got: Value, expected: Value, exact: Callable[[], Any]) -> Finding:
    """Between surely rounding and surely wrong, it is `unsure`."""
    one, other, tolerance = got.data, expected.data, TOLERANCES.get(expected.dtype, 0)
    unequal = (one != other) & ~(numpy.isnan(one) & numpy.isnan(other))
    if not unequal.any():
        return {}
    gap = float(numpy.abs(one[unequal].astype(complex) - other[unequal]).max())
    scale = float(numpy.abs(other[numpy.isfinite(other)].astype(complex)).max(initial=0))
    found: Finding = {"gap": gap if numpy.isfinite(gap) else 1e300}
    if gap <= tolerance * scale:
        return found
    truth = exact()
    if truth is None or truth.shape != other.shape:  # then it takes half of the digits to be wrong
        return dict(found, wrong=True) if not gap <= tolerance**0.5 * max(scale, 1) else dict(found, unsure=True)
    error, usual = _distance(one, truth), _distance(other, truth)
    times = 3 if tolerance >= TOLERANCES["float16"] or other.size < FEW_ELEMENTS else 2
    found.update(error=min(error, 1e300), reference_error=min(usual, 1e300))
    if tolerance:  # between integers, a tie that falls the other way has any size
        found["size"] = min(_distance(numpy.zeros_like(truth), truth), 1e300)
    if error <= times * usual and usual <= tolerance**0.5 * scale:
        return found
    is_close = numpy.allclose(one, other, rtol=tolerance, atol=tolerance, equal_nan=True)
    # Where float64 sides with the compiled call, eager may be the one that is wrong.
    return dict(found, unsure=True) if is_close or error <= times * usual + tolerance / 10 else dict(found, wrong=True)


def _distance(values: Any, truth: Any) -> float:
    """The root mean square. It is infinite where only one of them is finite."""
    same = (values == truth) | (numpy.isnan(values) & numpy.isnan(truth))
    distance = float(numpy.sqrt(numpy.mean(numpy.where(same, 0, numpy.abs(values.astype(complex) - truth)) ** 2)))
    return distance if numpy.isfinite(distance) else float("inf")


def leaves(value: Any) -> List[Any]:
    if isinstance(value, dict):
        return [leaf for key in sorted(value, key=str) for leaf in leaves(value[key])]
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, (list, tuple)) else [value]


def plain(value: Any) -> Value:
    """Anything but a tensor. Of an object that is no number or text, nothing is compared."""
    if isinstance(value, (float, complex)):
        return Value(repr(value), numpy.array(value), "float32", ())  # it has often been through a tensor
    return Value(repr(value)[:2000] if value is None or isinstance(value, (int, str)) else "an object")
