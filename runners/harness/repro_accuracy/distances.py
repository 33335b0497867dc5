"""How far a mode's tensors lie from those of float64."""

import functools
import math
import statistics
from typing import Any, Dict, List, NamedTuple

import numpy
import torch
from repro_accuracy.answering import OUTPUT, Values, parts_of
from repro_accuracy.models import Subject

TYPICAL_LAYER, FEWEST_LAYERS = "typical layer", 3
SKETCH_NUMBERS, SKETCH_WIDTH = 16, 4096
SMALLEST_SCALE = 1e-4  # of its kind's: a gradient that is zero but for rounding has no scale of its own

Distances = Dict[str, Dict[str, Any]]


class Sums(NamedTuple):
    gap: float  # of squares
    size: float
    elements: int
    sketch: Any


def by_kind(got: Values, exact: Values) -> Distances:
    """All outputs together, all gradients together, and so on."""
    kinds: Dict[str, List[Sums]] = {}
    for number, key in enumerate(key for key in exact if not _is_a_layers_output(key)):
        kinds.setdefault(parts_of(key)[0], []).append(_sums(got.get(key), exact[key], number))
    return {what: _distance(what, Sums(*map(sum, zip(*each)))) for what, each in kinds.items()}


def by_layer(got: Values, exact: Values, model: Any) -> Distances:
    """In the order of execution. A layer is left out where the mode gives it another shape."""
    types = {name: type(layer).__name__ for name, layer in model.named_modules()}
    sums = {key: _sums(got[key], exact[key], 0) for key in exact if key in got and got[key].shape == exact[key].shape}
    largest: Dict[str, float] = {}
    for key, each in sums.items():
        what = parts_of(key)[0]
        largest[what] = max(largest.get(what, 0), each.size / max(1, each.elements))
    distances = {}
    for key, each in sums.items():
        what, layer = parts_of(key)
        least = SMALLEST_SCALE**2 * largest[what] * each.elements if what == "gradient" else 0
        distance = _distance(what, each._replace(size=max(each.size, least)))
        distances[key] = dict(distance, layer=layer, layer_type=types[layer])
    return distances


def of_typical_layer(got: Values, exact: Values) -> Distances:
    """The median error of the layers' outputs. Chance moves that far less than it moves the model's own."""
    keys = [key for key in exact if _is_a_layers_output(key) and key in got]
    errors = [_distance("", _sums(got[key], exact[key], 0))["error"] for key in keys]
    return (
        {TYPICAL_LAYER: {"what": TYPICAL_LAYER, "error": statistics.median(errors)}}
        if len(errors) >= FEWEST_LAYERS
        else {}
    )


def _is_a_layers_output(key: str) -> bool:
    what, layer = parts_of(key)
    return what == "output" and bool(layer)


def top_answers(subject: Subject, got: Values, exact: Values) -> Dict[str, float]:
    """How many of them agree with float64's, and with the labels."""
    shape = exact[OUTPUT].shape
    if not subject.classifies or len(shape) < 2 or shape[-1] < 2 or got[OUTPUT].shape != shape:
        return {}
    answers = got[OUTPUT].double().argmax(-1)
    found = {"agreement": (answers == exact[OUTPUT].argmax(-1)).double().mean().item()}
    if subject.labels is not None and subject.labels.shape == answers.shape:
        found["top1"] = (answers == subject.labels).double().mean().item()
    return found


def _distance(what: str, sums: Sums) -> Dict[str, Any]:
    error = math.sqrt(sums.gap / (sums.size or 1))
    error = error if math.isfinite(error) else math.inf
    return {"what": what, "error": error, "elements": sums.elements, "sketch": sums.sketch.tolist()}


def _sums(got: Any, exact: Any, number: int) -> Sums:
    exact = exact.double()
    finite = torch.where(torch.isfinite(exact), exact, torch.zeros(1, dtype=torch.float64))
    gap = math.inf
    if got is not None and got.shape == exact.shape:
        got = got.double()
        is_same = (got == exact) | (torch.isnan(got) & torch.isnan(exact))
        gap = (got - exact).masked_fill_(is_same, 0).pow_(2).sum().item()
    return Sums(gap, finite.pow(2).sum().item(), exact.numel(), _sketch(finite, number))


def _sketch(values: Any, seed: int) -> Any:
    """A few random projections. Two sketches lie about as far apart, for their size, as their tensors do."""
    flat = values.reshape(-1)
    rows = torch.cat([flat, flat.new_zeros(-len(flat) % SKETCH_WIDTH)]).view(-1, SKETCH_WIDTH)
    return _signs(seed + 1, len(rows)) @ rows @ _signs(0, SKETCH_WIDTH, SKETCH_NUMBERS)


@functools.lru_cache(maxsize=8)
def _signs(seed: int, *shape: int) -> Any:
    """NumPy's old generator gives the same numbers in every release, and torch's need not."""
    return torch.from_numpy(numpy.random.RandomState(seed).choice([-1.0, 1.0], shape))
