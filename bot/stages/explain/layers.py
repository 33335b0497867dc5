"""Finds the first layer of a watched model that goes wrong, given the good side's weights and inputs."""

from bot.model.evidence import Evidence
from bot.model.lookups import Divergence, Traced
from bot.model.need import Done, Step
from bot.model.target import Override
from bot.reasons import reason
from bot.targets.requirements import request
from bot.verdict.builder import contrast
from bot.verdict.facts import DeviceResult


def find_divergence(evidence: Evidence, result: DeviceResult) -> Step[Divergence | None]:
    sides = contrast(result)
    if not sides or not all(any(each.watches for each in evidence.results(side.target)) for side in sides):
        return Done(None)
    traces: list[str] = []
    for side in sides:
        traced = side.overridden((side.target.override or Override()).model_copy(update={"traced": True}))
        purpose = reason("on_reference" if traces else "saves_reference")
        if need := request(evidence, traced, 1, purpose, reference=traces[0] if traces else None):
            return need
        trace = next((each.tensors for each in evidence.results(traced.target) if each.tensors), None)
        if not trace:
            return Done(None)
        traces.append(trace)
    return evidence.ask(Traced(reference=traces[0], suspect=traces[1]))
