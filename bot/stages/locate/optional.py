"""Before "not reproduced": once more with the optional packages that the reporter may have, and did not think of."""

from dataclasses import replace

from bot.model.need import Done, Step, once
from bot.model.target import Override
from bot.oracles import best_oracle
from bot.oracles.oracle import Fit
from bot.reasons import reason
from bot.stages.bisecting import narrow, read, require
from bot.verdict.builder import kind_of
from bot.verdict.facts import DeviceResult


def try_optional_packages(result: DeviceResult) -> Step[DeviceResult]:
    found, builds = result.bisection, result.range
    if not found or not builds or not builds.catalog or builds.ends_only:
        return Done(result)
    if kind_of(replace(result, exhaustive=True)) != "not_reproduced":
        return Done(result)
    evidence = found.oracle.evidence
    own = found.candidates[builds.reported] if builds.reported is not None else found.ran[-1]
    installed = {package.name for package in found.oracle.usable(own.target)[0].packages}
    if not (added := tuple(name for name in evidence.task.profile.optional if name not in installed)):
        return Done(result)
    usual = evidence.records_of(own.target)[0].environment.optional
    other = own.overridden(Override(added=added), optional=(*usual, *added))
    symptom = best_oracle(evidence, [own, other])
    pair = read(symptom if symptom.fit >= Fit.DIRECTED else found.oracle, [own, other])
    result = replace(result, also_shown=(*result.also_shown, other))
    if need := require(pair, [1], reason("with_optional")) or narrow(pair):
        return once(result, need)
    why = reason("needs_optional", build=own.target.build, packages=added)
    return Done(replace(result, objection=why) if pair.points else result)
