"""Runs a model in some modes, and says how far each lies from float64. What that means is for the bot to say."""

import os
import time
import traceback
from types import ModuleType
from typing import Any, Callable, Dict, List

import repro_launch
import torch
from repro_accuracy import devices, distances, models
from repro_accuracy.answering import Answering, Values, sample, whole
from repro_accuracy.models import Subject
from repro_accuracy.modes import eager
from repro_closeness import TOLERANCES

__all__ = ["measure", "models"]

REPEATS_WITHIN = 1e-5
HALF_PRECISIONS = ("bfloat16", "float16")
TRACED_SAMPLES = 4  # every layer's output is kept

Run = Callable[[Any, List[Any]], Values]


def measure(load: Callable[[], Subject], *modes: ModuleType) -> None:
    """The model is loaded once. A mode that raises spoils only itself."""
    devices.ask_for_full_precision()
    torch.manual_seed(0)
    session = _Session(load(), traced="REPRO_WATCH" in os.environ)
    for mode in modes:
        name = mode.__name__.rpartition(".")[2]
        try:
            found = session.measure(mode)
        except Exception as error:
            traceback.print_exc()
            found = {"raised": repro_launch.describe(error, "", b"")}
        repro_launch.emit(dict(found, event="measured", mode=name))
        print(name, *("{what}: {error:.2g}".format(**each) for each in found.get("distances", ())), sep="\n  ")


class _Session:
    def __init__(self, subject: Subject, traced: bool) -> None:
        self.subject = subject.first(TRACED_SAMPLES) if traced else subject
        self.traced = traced
        self.references: Dict[Run, Values] = {}
        self.is_steady = self._repeats_itself()

    def measure(self, mode: Any) -> Dict[str, Any]:
        dtype, exact_run = getattr(mode, "DTYPE", "float32"), getattr(mode, "reference", eager.run)
        started = time.perf_counter()
        got = self._run(mode.run, dtype, devices.under_test(), sampled=dtype in HALF_PRECISIONS)
        found = {"seconds": time.perf_counter() - started, "given": self.subject.fingerprint()}
        if not self.is_steady:
            return dict(found, problem="unsteady")
        try:
            exact = self._reference(exact_run)
        except Exception:
            traceback.print_exc()
            return dict(found, problem="no_reference")
        measured = self._distances(got, exact)
        if self.traced or any(not each["error"] <= TOLERANCES[dtype] for each in measured.values()):
            rounded = self._run(exact_run, "float64", "cpu", rounded_to=dtype)
            for key, each in self._distances(rounded, exact).items():
                measured.get(key, {})["inevitable"] = each["error"]
        if dtype in HALF_PRECISIONS and not self.traced:
            measured.update(distances.of_typical_layer(got, exact))
        slack = getattr(mode, "SLACK", {})
        listed = [dict(each, dtype=dtype, slack=slack.get(each["what"], 0)) for each in measured.values()]
        return dict(found, distances=listed, **distances.top_answers(self.subject, got, exact))

    def _reference(self, run: Run) -> Values:
        if run not in self.references:
            self.references[run] = self._run(run, "float64", "cpu", sampled=run is eager.run)
        return self.references[run]

    def _distances(self, got: Values, exact: Values) -> Dict[str, Dict[str, Any]]:
        if self.traced:
            return dict(distances.by_layer(got, exact, self.subject.model))
        return dict(distances.by_kind(got, exact))

    def _run(self, run: Run, dtype: str, device: Any, sampled: bool = False, rounded_to: str = "") -> Values:
        keep = whole if self.traced else sample if sampled else None
        model = Answering(self.subject, dtype, device, keep, rounded_to)
        # What a model makes for itself must be as exact as its weights.
        torch.set_default_dtype(torch.float64 if dtype == "float64" else torch.float32)
        return {key: value.detach().cpu() for key, value in run(model, model.inputs).items()}

    def _repeats_itself(self) -> bool:
        model = Answering(self.subject, "float32", "cpu")
        try:
            first, second = (eager.run(model, model.inputs) for _ in range(2))
        except Exception:  # each mode will say so
            return True
        return all(each["error"] <= REPEATS_WITHIN for each in distances.by_kind(first, second).values())
