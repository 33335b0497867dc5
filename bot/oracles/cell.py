"""A cell of an accuracy table has a fault: it lies too far from float64, beside another cell or for its dtype."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from bot.model.evidence import Evidence
from bot.oracles.failures import described, ending_of
from bot.oracles.obstacles import caused_by_sandbox, skip_reason
from bot.oracles.oracle import Fit, Observation, Oracle
from bot.oracles.precision import EPSILON, OF_OTHER_KERNELS, OF_THE_SAME_KERNELS, TOLERANCES, is_less_exact
from bot.oracles.ran import RanOracle
from bot.reasons import Reason, reason
from bot.recipe.model import Recipe
from runners.contract import Distance, Measured, Result

CLEARLY = 10  # times: beyond this, neither an estimate's roughness nor chance explains a distance
PART_OF_A_BIT = 1.4  # times
TYPICAL_LAYER = "typical layer"  # what the harness calls the median of the layers' errors
MANY_ELEMENTS = 1000
MEANINGLESS = 0.25  # an error that no implementation could avoid, and that leaves nothing to judge

FaultKind = Literal["stops_running", "other_answers", "lost_precision", "lost_bit", "less_exact", "beyond_dtype"]


def drift(own: Distance, other: Distance) -> float:
    """Between their float64 references."""
    size = math.hypot(*other.sketch)
    return math.dist(own.sketch, other.sketch) / size if size and len(own.sketch) == len(other.sketch) else 0


def _gives_other_answers(own: Distance, other: Distance) -> bool:
    """A wrong constant is as wrong in float64, so only another build shows it."""
    return drift(own, other) > CLEARLY * max(own.error, other.error, EPSILON["float32"]) + own.slack


def _is_less_exact(share: float, own: Distance, other: Distance) -> bool:
    error = own.error - own.slack
    return own.dtype == other.dtype and is_less_exact(error, other.error, own.dtype, own.elements, share)


def _has_lost_a_bit(own: Distance, other: Distance) -> bool:
    """Half precision's error is that of storing each layer's output, whichever kernels compute it."""
    is_steady = own.what == TYPICAL_LAYER or (bool(own.layer) and own.elements >= MANY_ELEMENTS)
    return is_steady and own.error > PART_OF_A_BIT * other.error > 0


def _is_beyond_its_dtype(own: Distance, _: Distance) -> bool:
    """Some models magnify rounding, so the tolerance alone does not decide."""
    allowed = max(TOLERANCES.get(own.dtype, 0), CLEARLY * (own.inevitable or 0)) + own.slack
    return own.inevitable is not None and own.error > min(allowed, CLEARLY * MEANINGLESS)


RULES: dict[FaultKind, Callable[[Distance, Distance], bool]] = {
    "other_answers": _gives_other_answers,
    "lost_precision": partial(_is_less_exact, OF_THE_SAME_KERNELS),
    "lost_bit": _has_lost_a_bit,
    "less_exact": partial(_is_less_exact, OF_OTHER_KERNELS),
    "beyond_dtype": _is_beyond_its_dtype,
}


def departures(kind: FaultKind, own: Measured, yardstick: Measured) -> Iterator[tuple[Distance, Distance]]:
    """Each of its distances that breaks the rule, in the order of execution, with the yardstick's."""
    if kind not in RULES or (kind == "other_answers" and not math.isclose(own.given, yardstick.given, rel_tol=1e-6)):
        return
    others: dict[tuple[str, str], list[Distance]] = {}
    for each in yardstick.distances:
        others.setdefault((each.what, each.layer), []).append(each)
    for each in own.distances:
        calls = others.get((each.what, each.layer))
        if calls and RULES[kind](each, other := calls.pop(0)):
            yield each, other


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    yardstick: Measured  # what the cell is set against. For an error, the run that raised it
    beside: Reason | None = None  # which cell that is, in words

    def shown_in(self, own: Measured) -> Reason | None:
        if self.kind == "stops_running":
            same = own.raised and self.yardstick.raised and own.raised.type == self.yardstick.raised.type
            return reason("stops_running", error=described(own.raised)) if own.raised and same else None
        for each, other in departures(self.kind, own, own if self.kind == "beyond_dtype" else self.yardstick):
            error = drift(each, other) if self.kind == "other_answers" else each.error
            usual = each.inevitable if self.kind == "beyond_dtype" else other.error
            return reason(self.kind, what=each.what, error=error, usual=usual, beside=self.beside or "")
        return None


def measured_in(result: Result, mode: str, recipe: Recipe) -> Measured | None:
    """Also where the package crashed, or raised an error, before the mode could report."""
    found = next((each for each in result.measured if each.mode == mode), None)
    if result.status == "unavailable" or (not found and skip_reason(result, recipe)):
        return None
    error = ending_of(result, recipe)
    is_the_packages = error and (result.signal or error.inside_package)
    return found or (Measured(mode=mode, raised=error) if is_the_packages else None)


def why_unjudged(measured: Measured, recipe: Recipe) -> Observation | None:
    if raised := measured.raised:
        obstacle = caused_by_sandbox(f"{raised.type} {raised.message}", recipe)
        return Observation("unavailable", obstacle) if obstacle else Observation("other_failure", described(raised))
    if measured.problem or not measured.distances:
        return Observation("unavailable", reason(measured.problem or "no_value"))
    if any((each.inevitable or 0) > MEANINGLESS for each in measured.distances if not each.slack):
        return Observation("other_failure", reason("too_coarse", dtype=measured.distances[0].dtype))
    return None


def why_unmeasured(result: Result, evidence: Evidence) -> Observation:
    seen = RanOracle(evidence).observe(result)
    return Observation("other_failure", reason("no_value")) if seen.outcome == "pass" else seen


class CellOracle(Oracle):
    """Looks for one fault, in any of these modes. The table has found it, so it takes no part in `best_oracle`."""

    fit = Fit.REFERENCE

    def __init__(self, evidence: Evidence, modes: tuple[str, ...], fault: Fault | None = None) -> None:
        super().__init__(evidence, RanOracle(evidence))
        self.modes, self.fault = modes, fault

    def observe(self, result: Result) -> Observation:
        seen = [self._observe(result, mode) for mode in self.modes]
        return next((each for each in seen if each.outcome in ("pass", "fail")), seen[0])

    def _observe(self, result: Result, mode: str) -> Observation:
        if not (measured := measured_in(result, mode, self.recipe)):
            return why_unmeasured(result, self.evidence)
        if symptom := self.fault and self.fault.shown_in(measured):
            return Observation("fail", symptom)
        return why_unjudged(measured, self.recipe) or Observation("pass")
