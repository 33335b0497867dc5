"""Where two builds on a GPU could not have one flavour of CUDA, tests whether that is what differs."""

from bot.model.evidence import Evidence
from bot.model.finding import Culprit
from bot.model.need import Done, Step, once
from bot.model.target import Candidate, Override
from bot.oracles.oracle import Oracle
from bot.reasons import reason
from bot.stages.bisecting import narrow, read, require
from bot.verdict.facts import Cause


def search_flavour(oracle: Oracle, good: Candidate, bad: Candidate) -> Step[Cause]:
    evidence = oracle.evidence
    was, now = _flavour_of(evidence, good), _flavour_of(evidence, bad)
    if not was or not now or was == now:
        return Done(Cause())
    for side, other in ((bad, was), (good, now)):
        wheel = next(
            (each for each in evidence.records_of(side.target)[0].environment.flavours if each.cuda == other), None
        )
        if not wheel:
            continue
        changes = {"wheel": wheel.wheel, "own_index": wheel.own_index, "flavours": (wheel,)}
        swapped = side.overridden(Override(swapped=(("CUDA", other),)), **changes)
        line = [swapped, bad] if side is bad else [good, swapped]
        pair = read(oracle, line)
        if need := require(pair, [0, 1], reason("other_flavour")) or narrow(pair):
            return once(Cause(), need)
        if pair.points:
            culprit = Culprit(
                kind="dependency", package="CUDA", good=was, bad=now, confidence=pair.points[0].confidence
            )
            return Done(Cause(culprit, dependency_sides=tuple(line)))
        if len(pair.seen) == 2:
            return Done(Cause())
    return Done(Cause(remarks=(reason("flavour_moved", good=was, bad=now),)))


def _flavour_of(evidence: Evidence, side: Candidate) -> str | None:
    return next((record.flavour for record in evidence.records_of(side.target) if record.flavour), None)
