"""Compares recorded tensors, and tells rounding from a bug."""

import io
import json
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy

from bot.model.lookups import Difference, Differences, Divergence
from bot.oracles.precision import EPSILON, is_less_exact

Array = numpy.ndarray[Any, numpy.dtype[numpy.float64]]
# (rtol, atol), as torch.testing.assert_close has them.
TOLERANCES = {"bfloat16": (1.6e-2, 1e-5), "float16": (1e-3, 1e-5), "float32": (1.3e-6, 1e-5), "float64": (1e-7, 1e-7)}
ILL_CONDITIONED = 0.01  # both sides may be this far from float64, as a share of the largest value
MAX_TENSORS = 20_000


@dataclass(frozen=True)
class Tensor:
    header: dict[str, Any]
    raw: Array  # as stored, and not yet copied

    @property
    def values(self) -> Array:
        return self.raw.astype(numpy.float64)

    def __getitem__(self, field: str) -> str:
        return str(self.header.get(field))[:100]


def read_tensors(blob: bytes | None) -> list[Tensor]:
    """Up to the first thing that is not as the harness writes it: the script could write there too."""
    tensors: list[Tensor] = []
    stream = io.BytesIO(blob or b"")
    try:
        while len(tensors) < MAX_TENSORS and (line := stream.readline(10_000)):
            header = json.loads(line)
            if not 0 <= header["count"] == math.prod(header["shape"]):
                break
            raw = numpy.frombuffer(
                blob or b"", {"f": "<f4", "d": "<f8"}[header["code"]], header["count"], stream.tell()
            )
            stream.seek(raw.nbytes, io.SEEK_CUR)
            tensors.append(Tensor(header, raw))
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        pass
    return tensors


def compare_recordings(
    first: bytes | None, second: bytes | None, tolerance: tuple[float, float] | None, precision: str | None = None
) -> Differences:
    sides = [{(tensor["kind"], tensor["name"]): tensor for tensor in read_tensors(blob)} for blob in (first, second)]
    differences = []
    for kind, name in sides[0]:
        if kind == "record" and (kind, name) in sides[1]:
            references = [side["reference", name] for side in sides if ("reference", name) in side]
            one, other = (_computed_in(precision, side[kind, name]) for side in sides)
            differences.append(compare(one, other, references, tolerance))
    return Differences(tensors=tuple(sorted(differences, key=lambda found: not found.beyond_rounding)[:50]))


def _computed_in(precision: str | None, tensor: Tensor) -> Tensor:
    """A result is no more exact than its computation, whatever it is stored as."""
    is_float = precision and tensor["dtype"] in EPSILON
    return Tensor({**tensor.header, "dtype": precision, "coarsened": True}, tensor.raw) if is_float else tensor


def first_departure(reference: bytes | None, suspect: bytes | None) -> Divergence:
    """The trace is in the order of execution, so all that came before the first difference was equal."""
    traces = [[tensor for tensor in read_tensors(blob) if "module" in tensor.header] for blob in (reference, suspect)]
    expected: dict[tuple[str, ...], list[Tensor]] = {}
    for tensor in traces[0]:
        expected.setdefault((tensor["mode"], tensor["kind"], tensor["name"]), []).append(tensor)
    # A gradient that is zero but for rounding has no scale of its own.
    gradient_scale = max((_scale(t.values) for t in traces[0] if t["kind"].startswith("gradient")), default=0.0)
    compared = 0
    for tensor in traces[1]:
        if calls := expected.get((tensor["mode"], tensor["kind"], tensor["name"])):
            compared += 1
            floor = gradient_scale if tensor["kind"].startswith("gradient") else 0.0
            difference = compare(calls.pop(0), tensor, [], None, floor)
            if difference.beyond_rounding:
                where = {"module": tensor["name"], "module_type": tensor["module"], "what": tensor["kind"]}
                return Divergence(**where, mode=tensor["mode"], difference=difference, compared=compared)
    return Divergence(compared=compared)


def compare(
    first: Tensor, second: Tensor, references: list[Tensor], tolerance: tuple[float, float] | None, floor: float = 0
) -> Difference:
    name = first["name"]
    if first.header["shape"] != second.header["shape"]:
        return Difference(name=name, kind="shape", detail=f"{first['shape']} against {second['shape']}")
    if first["dtype"] != second["dtype"]:
        return Difference(name=name, kind="dtype", detail=f"{first['dtype']} against {second['dtype']}")
    one, other = first.values, second.values
    special: Literal["nan", "inf"]
    for special, marks in (("nan", numpy.isnan), ("inf", lambda v: numpy.isinf(v) * numpy.sign(numpy.nan_to_num(v)))):
        if (marks(one) != marks(other)).any():
            counts = [int(numpy.count_nonzero(marks(values))) for values in (one, other)]
            side: Any = None if counts[0] == counts[1] else "first" if counts[0] > counts[1] else "second"
            detail = f"{counts[0]} against {counts[1]} of {one.size}"
            return Difference(name=name, kind=special, detail=detail, elements=one.size, culpable=side)
    finite = numpy.isfinite(one)
    one, other = one[finite], other[finite]
    precision = _precision(first["dtype"], one, other)
    rtol, atol = tolerance or TOLERANCES.get(precision, (0.0, 0.0))
    error, size = numpy.abs(one - other), numpy.abs(one)
    with numpy.errstate(all="ignore"):
        relative = numpy.where(error > 0, error / size, 0)
        needed_rtol = numpy.where(error > atol, (error - atol) / size, 0)
    scale = max(_scale(one), floor)
    # Rounding loses a few of the last digits; a bug loses half of them or more.
    allowed = max(math.sqrt(EPSILON.get(precision, 0)) * scale, TOLERANCES.get(precision, (0, 0))[1] / 10)
    kind: Any = "equal" if not error.any() else "rounding" if error.max() <= allowed else "bug"
    distances = _distances(one, other, references, finite, allowed)
    culpable: Literal["first", "second"] | None = None
    # A variant in half precision is meant to be the less exact.
    if distances and (kind == "bug" or "coarsened" not in first.header):
        errors = _error(one, references[0].values[finite]), _error(other, references[-1].values[finite])
        if is_less_exact(max(errors), min(errors), precision, one.size):
            kind, culpable = "bug", "first" if errors[0] > errors[1] else "second"
        elif kind == "bug" and max(distances) <= ILL_CONDITIONED * scale:
            kind = "rounding"
    return Difference(
        name=name,
        kind=kind,
        elements=finite.size,
        mismatched_share=int((error > atol + rtol * size).sum()) / max(1, finite.size),
        max_absolute=error.max(initial=0),
        max_relative=relative.max(initial=0),
        rtol=rtol,
        atol=atol,
        passing_rtol=needed_rtol.max(initial=0),
        passing_atol=(error - rtol * size).max(initial=0),
        distances=distances,
        culpable=culpable,
    )


def _error(values: Array, exact: Array) -> float:
    """As for a cell of an accuracy table."""
    return float(numpy.linalg.norm(values - exact) / (numpy.linalg.norm(exact) or 1))


def _scale(values: Array) -> float:
    return float(numpy.abs(values[numpy.isfinite(values)]).max(initial=0))


def _precision(dtype: str, one: Array, other: Array) -> str:
    """`.tolist()` and `.double()` widen a float32 result without making it any more exact."""
    with numpy.errstate(over="ignore"):
        widened = dtype == "float64" and all((values.astype(numpy.float32) == values).all() for values in (one, other))
    whole = all((values == numpy.round(values)).all() for values in (one, other))
    return "float32" if widened and not whole else dtype


def _distances(
    one: Array, other: Array, references: list[Tensor], finite: Any, allowed: float
) -> tuple[float, float] | None:
    """None where the two sides were not computing the same thing."""
    if not references or any(reference.raw.size != finite.size for reference in references):
        return None
    first, second = references[0].values[finite], references[-1].values[finite]
    if not numpy.abs(first - second).max(initial=0) <= allowed:
        return None
    return float(numpy.abs(one - first).max(initial=0)), float(numpy.abs(other - second).max(initial=0))
