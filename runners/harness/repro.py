"""What a recipe's script may import. Outside reprobot, `metric` prints and the others do nothing."""

import json
import os
from typing import Any, Optional

__all__ = ["metric", "record", "watch"]


def metric(name: str, value: Any, step: Optional[float] = None) -> None:
    """Adds a point to the metric's curve. The last point is its value."""
    if not _emit(event="metric", name=name, value=repr(float(value)), step=None if step is None else float(step)):
        print(name, float(value))


def record(name: str, tensor: Any, reference: Any = None) -> None:
    """Keeps a tensor, array or list to compare across builds, devices and variants.

    `reference` is the same quantity computed in float64; it tells rounding from a bug.
    """
    if "REPRO_TENSORS" in os.environ:
        import repro_arrays

        repro_arrays.write("record", name, tensor)
        if reference is not None:
            repro_arrays.write("reference", name, reference)


def watch(model: Any) -> None:
    """Has reprobot name the first module of a torch model that departs from the reference build or device."""
    _emit(event="watch")
    if "REPRO_WATCH" in os.environ:
        import repro_torch.layers

        repro_torch.layers.attach(model)


def _emit(**event: Any) -> bool:
    if "REPRO_EVENTS" not in os.environ:
        return False
    with open(os.environ["REPRO_EVENTS"], "a") as events:
        events.write(json.dumps(event) + "\n")
    return True
