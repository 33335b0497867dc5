"""Names the first layer of a failing cell, by the rule that failed the cell."""

from bot.model.evidence import Evidence
from bot.model.need import Done, Need, Step, gather
from bot.model.target import Override
from bot.oracles.cell import departures, measured_in
from bot.reasons import reason
from bot.targets.cells import running, script_for
from bot.targets.requirements import request
from bot.verdict.cells import Spot
from runners.contract import Distance, Measured


def find_layer(evidence: Evidence, spot: Spot) -> Step[Distance | None]:
    """None also where the fault goes away once each layer's output is kept, as a compiler's may."""
    if not spot.fault or spot.fault.kind == "stops_running":
        return Done(None)
    peer = spot.peer or spot
    is_in_one_run = peer.candidate.target.row == spot.candidate.target.row
    own = _traced(evidence, spot, spot.mode)
    other = _traced(evidence, spot if is_in_one_run else peer, peer.mode)
    if need := gather(own, other):
        return need
    if not own.value or not other.value:
        return Done(None)
    first = next((each for each, _ in departures(spot.fault.kind, own.value, other.value)), None)
    return Done(first if first and first.layer else None)


def _traced(evidence: Evidence, spot: Spot, mode: str) -> Need[None] | Done[Measured | None]:
    """Of the run that has the spot's own mode, and eager."""
    alone = running(spot.candidate, script_for(evidence.recipe, spot.model, (spot.mode,)))
    traced = alone.overridden((alone.target.override or Override()).model_copy(update={"traced": True}))
    if need := request(evidence, traced, 1, reason("traces_layers", model=spot.model)):
        return need
    return Done(next((measured_in(each, mode, evidence.recipe) for each in evidence.results(traced.target)), None))
