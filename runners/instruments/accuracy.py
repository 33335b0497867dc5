"""How far a model lay from float64 in each mode."""

from contextlib import suppress

from pydantic import ValidationError

from runners.contract import Measured
from runners.instruments.bench import Bench, Ending, Fields
from runners.instruments.outcome import raised_from

MAX_MODES = 32


def set_up(bench: Bench) -> None:
    """Nothing: the script itself measures."""


def read(bench: Bench, ending: Ending) -> Fields:
    measured = []
    for event in [event for event in ending.events if event.get("event") == "measured"][:MAX_MODES]:
        raised = event.get("raised")
        with suppress(ValidationError):
            error = raised_from(bench.probe, bench.installed, raised) if isinstance(raised, dict) else None
            measured.append(Measured.model_validate(event | {"raised": error}))
    return {"measured": measured}
