"""Fills the table, then follows each device's gravest cell as any other symptom is followed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.model.evidence import Evidence
from bot.model.finding import PRECEDENCE, Cell
from bot.model.need import Done, Need, Step, gather, once
from bot.model.target import Candidate
from bot.oracles.cell import CellOracle
from bot.reasons import Reason, reason
from bot.recipe.accuracy import EAGER
from bot.stages.accuracy.grid import columns_of, fill_table
from bot.stages.accuracy.layers import find_layer
from bot.stages.bisecting import read
from bot.stages.blame.cause import find_cause, find_fix
from bot.stages.locate.main import add_main
from bot.stages.locate.ranges import range_on
from bot.stages.locate.versions import search_with
from bot.targets.candidates import Candidates
from bot.targets.cells import running, script_for
from bot.targets.lines import changed
from bot.verdict.builder import kind_of
from bot.verdict.cells import Grid, Spot, cell_of
from bot.verdict.facts import BuildRange, DeviceResult, Investigation
from runners.contract import Device, Distance

MAX_TRACED = 8  # cells: each costs up to two probes

Rows = Sequence[Sequence[Spot]]


def tabulate(evidence: Evidence) -> Step[Investigation]:
    recipe = evidence.recipe
    chosen = {device: _builds(Candidates(evidence, device, None)) for device in recipe.devices}
    if need := gather(*chosen.values()):
        return once(Investigation((DeviceResult(recipe.devices[0], None),)), need)
    ranges = {device: step.value for device, step in chosen.items() if isinstance(step.value, BuildRange)}
    filled = fill_table(evidence, {device: columns_of(evidence, builds) for device, builds in ranges.items()})
    grid = {row: spots for row, spots in filled.value.items() if row[1] in recipe.modes}
    if isinstance(filled, Need) and not evidence.exhausted:
        waiting = DeviceResult(recipe.devices[0], None)
        return once(Investigation((waiting,), accuracy=_cells(evidence, grid, {})), filled)
    steps = [_on_device(evidence, device, step.value, grid) for device, step in chosen.items()]
    results = [replace(step.value, finished=step.value.finished and isinstance(filled, Done)) for step in steps]
    lead = min(range(len(results)), key=lambda at: PRECEDENCE.index(kind_of(results[at])))
    explained = replace(results[lead], bisection=None) if gather(steps[lead]) else results[lead]
    cause, fix = find_cause(explained), find_fix(explained)
    results[lead] = replace(results[lead], cause=cause.value, fix=fix.value)
    firsts = _worth_tracing(evidence, grid)
    traces = [find_layer(evidence, spot) for spot in firsts]
    layers = {id(spot): step.value for spot, step in zip(firsts, traces, strict=True)}
    found = Investigation(tuple(results), lead, decided=not gather(*steps), accuracy=_cells(evidence, grid, layers))
    return once(found, filled, *steps, *traces, cause, fix)


def _builds(candidates: Candidates) -> Step[BuildRange | Reason | None]:
    """Main is built only where it is named."""
    chosen = range_on(candidates)
    if isinstance(chosen, Need) or isinstance(chosen.value, Reason) or chosen.value.open_ended:
        return chosen
    return add_main(candidates, chosen.value)


def _on_device(
    evidence: Evidence, device: Device, builds: BuildRange | Reason | None, grid: Grid
) -> Step[DeviceResult]:
    if not isinstance(builds, BuildRange):
        return Done(DeviceResult(device, None, objection=builds))
    rows = [spots for (_, _, own), spots in grid.items() if own == device]
    if failing := _failing(evidence, rows):
        return _follow(evidence, builds, failing[0])
    return Done(_without_failure(evidence, builds, rows))


def _failing(evidence: Evidence, rows: Rows) -> Rows:
    """The gravest first: what got worse and stayed so, then what still fails. Eager's fault is every mode's."""

    def gravity(row: Sequence[Spot]) -> tuple[bool, bool, bool]:
        outcomes = [spot.outcome for spot in row if spot.outcome in ("pass", "fail")]
        return outcomes[-1] != "fail", "pass" not in outcomes, row[0].mode != EAGER

    bad = [row for row in rows if any(spot.outcome == "fail" for spot in row) and not row[0].is_known(evidence.recipe)]
    return sorted(bad, key=gravity)


def _worth_tracing(evidence: Evidence, grid: Grid) -> list[Spot]:
    """Each model's gravest cell comes before any model's second."""
    spots = [_first_failure(row) for row in _failing(evidence, list(grid.values()))]
    turns = [sum(each.model == spot.model for each in spots[:at]) for at, spot in enumerate(spots)]
    return [spots[at] for at in sorted(range(len(spots)), key=turns.__getitem__)][:MAX_TRACED]


def _first_failure(row: Sequence[Spot]) -> Spot:
    """Of the row's last spell of them."""
    judged = [spot for spot in row if spot.outcome in ("pass", "fail")]
    at = max(at for at, spot in enumerate(judged) if spot.outcome == "fail")
    while at and judged[at - 1].outcome == "fail":
        at -= 1
    return judged[at]


def _follow(evidence: Evidence, builds: BuildRange, row: Sequence[Spot]) -> Step[DeviceResult]:
    """From the build that it is set against, if that is another: what came before is not known to match it."""
    spot = _first_failure(row)
    start = spot.peer.build if spot.peer and spot.peer.build != spot.build else row[0].build
    script = script_for(evidence.recipe, spot.model, (spot.mode,))
    line = changed(builds.candidates[_position(builds, start) :], lambda each: running(each, script))
    shown = [each.build for each in row]
    named = (
        (0, len(line) - 1) if builds.ends_only else tuple(at for at, each in enumerate(line) if _label(each) in shown)
    )
    own = replace(builds, candidates=line, named=named, reported=None, open_ended=False)
    return search_with(CellOracle(evidence, (spot.mode,), spot.fault), own)


def _without_failure(evidence: Evidence, builds: BuildRange, rows: Rows) -> DeviceResult:
    """The cell with the most evidence speaks for the table."""
    row = max(rows, key=lambda row: [spot.outcome in ("pass", "fail") for spot in reversed(row)])
    line = [spot.candidate for spot in row]
    own = replace(builds, candidates=line, named=(), reported=None, open_ended=False)
    found = read(CellOracle(evidence, (row[0].mode,)), line)
    return DeviceResult(line[0].target.device, None, own, found, objection=_lost_evidence(builds, rows, row))


def _lost_evidence(builds: BuildRange, rows: Rows, best: Sequence[Spot]) -> Reason | None:
    """A change is not cleared while a cell that passed before it cannot be measured after it."""
    lost = [row[-1] for row in rows if builds.ends_only and row[0].outcome == "pass"]
    if all(spot.outcome not in ("pass", "fail") for spot in best):
        lost = [best[-1]]
    for spot in lost:
        if spot.seen and spot.seen.outcome not in ("pass", "fail"):
            why = reason("of_cell", model=spot.model, mode=spot.mode, why=spot.seen.detail or reason("no_value"))
            return reason("end_without_evidence", build=spot.build, why=why)
    return None


def _cells(evidence: Evidence, grid: Grid, layers: Mapping[int, Distance | None]) -> tuple[Cell, ...]:
    """`layers` is by the spot's `id`."""
    cells = []
    for spot in (spot for row in grid.values() for spot in row):
        cell, layer = cell_of(spot, evidence.recipe), layers.get(id(spot))
        where = {"layer": layer.layer, "layer_type": layer.layer_type, "departs": layer.what} if layer else {}
        cells.append(cell.model_copy(update=where))
    return tuple(cells)


def _position(builds: BuildRange, label: str) -> int:
    return next(at for at, each in enumerate(builds.candidates) if _label(each) == label)


def _label(candidate: Candidate) -> str:
    return candidate.target.build
