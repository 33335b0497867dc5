"""Chooses how to read a report's code, by running each reading on the builds that the report is about."""

from collections.abc import Sequence
from dataclasses import replace

from bot.model.evidence import Evidence
from bot.model.lookups import Runners
from bot.model.need import Done, Need, Step, gather, once
from bot.model.target import Candidate
from bot.oracles import best_oracle
from bot.oracles.oracle import Fit
from bot.oracles.statements import is_good
from bot.reading.gpu import on_cpu
from bot.reasons import reason
from bot.recipe.claims import Reading
from bot.targets.lines import changed, published, unbuildable
from bot.targets.requirements import request
from bot.verdict.facts import BuildRange

MAX_GOOD_BUILDS = 2


def choose_reading(evidence: Evidence, builds: BuildRange) -> Step[BuildRange]:
    """The range, with that reading as each target's script."""
    recipe, claims = evidence.recipe, evidence.recipe.claims
    if not recipe.hints.claims or not recipe.script:  # it does not come from a report
        return Done(builds)
    readings = list(claims.readings) or [Reading(script=recipe.script)]
    if recipe.devices == ("cpu",) and any(on_cpu(each.script) != each.script for each in readings):
        gpus = evidence.ask(Runners(device="cuda"))
        if isinstance(gpus, Need):
            return once(builds, gpus)
        readings = readings if gpus.value.offered else [_on_cpu(each) for each in readings]
    if not claims.readings:
        return Done(builds if readings[0].script == recipe.script else _reading(builds, readings[0]))
    good = [at for at, each in published(builds.candidates).items() if is_good(claims, each)][-MAX_GOOD_BUILDS:]
    builds = builds if builds.ends_only else replace(builds, named=tuple(sorted({*builds.named, *good})))
    if len(readings) == 1:
        return Done(_reading(builds, readings[0]))
    tried = []
    for read in (_reading(builds, reading) for reading in readings):
        anchors = _anchors(evidence, read)
        if need := gather(*(request(evidence, each, 1, reason("reading")) for each in anchors)):
            return once(read, need)
        tried.append((best_oracle(evidence, anchors).fit, read))
        if tried[-1][0] >= Fit.THROUGHOUT:
            break
    return Done(max(tried, key=lambda each: each[0])[1])


def _reading(builds: BuildRange, reading: Reading) -> BuildRange:
    line = changed(builds.candidates, lambda each: replace(each, target=replace(each.target, script=reading.script)))
    return replace(builds, candidates=line, reading=reading)


def _anchors(evidence: Evidence, builds: BuildRange) -> Sequence[Candidate]:
    """The reported build, those called good, and the ends: all of which the search would run anyway."""
    absent = unbuildable(evidence, builds.candidates)
    usable = [at for at in range(len(builds.candidates)) if at not in absent]
    ends = usable[-1:] if builds.open_ended else usable[:1] + usable[-1:]
    return [builds.candidates[at] for at in sorted({*builds.named, *ends})]


def _on_cpu(reading: Reading) -> Reading:
    script = on_cpu(reading.script)
    return Reading(script=script, notes=(*reading.notes, reason("on_cpu"))) if script != reading.script else reading
