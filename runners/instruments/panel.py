"""All that can be recorded in a probe, in the order in which it is read."""

from runners.instruments import (
    accuracy,
    coverage,
    files,
    imports,
    logs,
    outcome,
    references,
    screening,
    statements,
    tensors,
)
from runners.instruments.bench import Bench, Ending, Fields, Instrument

INSTRUMENTS: tuple[Instrument, ...] = (
    outcome,
    statements,
    screening,
    coverage,
    tensors,
    references,
    accuracy,
    logs,
    files,
    imports,
)


def set_up(bench: Bench) -> None:
    for instrument in INSTRUMENTS:
        instrument.set_up(bench)


def read(bench: Bench, ending: Ending) -> Fields:
    for instrument in INSTRUMENTS:
        ending.fields.update(instrument.read(bench, ending))
    return ending.fields
