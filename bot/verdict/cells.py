"""Judges each cell of an accuracy table, by the cells around it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.builds.model import short
from bot.model.finding import Cell
from bot.model.target import Candidate
from bot.oracles.cell import TYPICAL_LAYER, Fault, FaultKind, departures, drift, why_unjudged
from bot.oracles.oracle import Observation
from bot.reasons import Reason, reason
from bot.recipe.accuracy import EAGER, is_listed
from bot.recipe.model import Recipe
from runners.contract import Measured

RUNS_TO_FAIL = 2

Row = tuple[str, str, str]  # a model, a mode and a device


@dataclass(frozen=True)
class Spot:
    """One cell, with what has been measured of it."""

    model: str
    mode: str
    candidate: Candidate  # that measures it
    runs: Sequence[Measured] = ()
    seen: Observation | None = None  # None while it waits
    fault: Fault | None = None
    peer: "Spot | None" = None  # the cell that shows its fault

    @property
    def build(self) -> str:
        return self.candidate.target.build

    @property
    def outcome(self) -> str | None:
        return self.seen.outcome if self.seen else None

    @property
    def is_suspect(self) -> bool:
        return bool(self.fault) and self.outcome is None

    def is_known(self, recipe: Recipe) -> bool:
        return is_listed(recipe.known_failures, self.model, self.mode, self.candidate.target.device)


Grid = Mapping[Row, Sequence[Spot]]  # each row's oldest build first


def judge(grid: Grid, recipe: Recipe) -> Grid:
    """Eager and the CPU go first, since the others are set against them."""
    judged: dict[Row, Sequence[Spot]] = {}
    for model, mode, device in sorted(grid, key=lambda row: (row[2] != "cpu", row[1] != EAGER)):
        row, done = grid[model, mode, device], list[Spot]()
        for at, spot in enumerate(row):
            eager, on_cpu = (
                _on_build(judged.get(each, ()), spot) for each in ((model, EAGER, device), (model, mode, "cpu"))
            )
            earlier = next((each for each in reversed(done) if each.outcome == "pass"), None)
            done.append(_judged(spot, _Around(earlier, eager, on_cpu, row[at + 1 :]), recipe) if spot.runs else spot)
        judged[model, mode, device] = done
    return {row: judged[row] for row in grid}


def cell_of(spot: Spot, recipe: Recipe) -> Cell:
    measured = spot.runs[0] if spot.runs else Measured(mode=spot.mode)
    errors = [each.error for each in measured.distances if each.what != TYPICAL_LAYER]
    if spot.fault and spot.fault.kind == "other_answers":  # then the earlier build's float64 is the reference
        errors += [drift(*pair) for pair in departures("other_answers", measured, spot.fault.yardstick)]
    return Cell(
        model=spot.model,
        mode=spot.mode,
        build=spot.build,
        device=spot.candidate.target.device,
        outcome=spot.seen.outcome if spot.seen else None,
        error=max(errors, default=None),
        agreement=measured.agreement,
        top1=measured.top1,
        seconds=measured.seconds,
        detail=spot.seen.detail if spot.seen else None,
        known=spot.is_known(recipe),
    )


@dataclass(frozen=True)
class _Around:
    earlier: Spot | None  # the last build before it on which it passed
    eager: Spot | None
    on_cpu: Spot | None
    later: Sequence[Spot]


def _on_build(row: Sequence[Spot], spot: Spot) -> Spot | None:
    return next((each for each in row if each.build == spot.build), None)


def _judged(spot: Spot, around: _Around, recipe: Recipe) -> Spot:
    """A fault counts once a second run shows it too."""
    unjudged = why_unjudged(spot.runs[0], recipe)
    if unjudged and (unjudged.outcome == "unavailable" or not spot.runs[0].raised):
        return replace(spot, seen=unjudged)
    for fault, peer in _faults_of_an_error(spot, around) if unjudged else _faults_of_numbers(spot, around):
        symptoms = [fault.shown_in(each) for each in spot.runs]
        if symptoms[0] and len(symptoms) < RUNS_TO_FAIL:
            return replace(spot, fault=fault, peer=peer)
        if symptoms[0] and all(symptoms):
            return replace(spot, seen=Observation("fail", symptoms[0]), fault=fault, peer=peer)
        if symptoms[0]:
            return replace(spot, seen=Observation("unavailable", reason("did_not_repeat")))
    return replace(spot, seen=unjudged or Observation("pass"))


def _faults_of_an_error(spot: Spot, around: _Around) -> Iterator[tuple[Fault, Spot | None]]:
    """Not every model runs in every mode. It must where it did before, and on a device that later runs it."""
    cpu_may_run_it = spot.candidate.target.device != "cpu" and (not around.on_cpu or around.on_cpu.outcome == "pass")
    runs_later = any(run.distances for each in around.later for run in each.runs)
    if around.earlier or (cpu_may_run_it and runs_later):
        yield Fault("stops_running", spot.runs[0]), around.earlier


def _faults_of_numbers(spot: Spot, around: _Around) -> Iterator[tuple[Fault, Spot | None]]:
    before = reason("beside_build", build=short(around.earlier.build)) if around.earlier else None
    comparisons: tuple[tuple[FaultKind, Spot | None, Reason | None], ...] = (
        ("lost_precision", around.earlier, before),
        ("lost_bit", around.earlier, before),
        ("other_answers", around.earlier, before),
        ("less_exact", around.eager, reason("beside_eager")),
        ("less_exact", around.on_cpu, reason("beside_cpu")),
    )
    for kind, peer, beside in comparisons:
        if peer and peer.outcome == "pass":
            yield Fault(kind, peer.runs[0], beside), peer
    yield Fault("beyond_dtype", spot.runs[0]), None
