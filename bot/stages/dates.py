"""Before "not reproduced" or "always fails": the same build with the dependencies of other days."""

from dataclasses import replace

from bot.model.need import Done, Step, once
from bot.model.target import TODAY, Override
from bot.oracles.exception import ExceptionOracle
from bot.reasons import reason
from bot.stages.bisecting import narrow, read, require
from bot.verdict.builder import kind_of
from bot.verdict.facts import DeviceResult


def try_other_days(result: DeviceResult) -> Step[DeviceResult]:
    found, builds, kind = result.bisection, result.range, kind_of(result)
    if not found or not builds or not builds.catalog or builds.ends_only:
        return Done(result)
    if kind not in ("not_reproduced", "always_fails") or result.failing:
        return Done(result)
    evidence, recipe, fails = found.oracle.evidence, found.oracle.recipe, kind == "always_fails"
    own = found.candidates[builds.reported if builds.reported in found.seen and not fails else found.seen[-1]]
    if len(evidence.results(own.target)[0].packages) < 2 or not own.build.date:
        return Done(result)
    others = [own.overridden(Override(day=TODAY), as_of=None, prefers={})]
    day = recipe.reported or recipe.hints.opened
    if day and day.isoformat() >= own.build.date[:10]:
        others.insert(0, own.overridden(Override(day=day.isoformat()), as_of=f"{day}T23:59:59Z"))
    for other in others:
        # The pass comes last: an old wheel that newer dependencies break is no symptom, unless someone named that day.
        named = bool(recipe.reported) and other is not others[-1]
        inferred = ExceptionOracle(evidence, found.oracle.results([other, own]), [], asked_for=False, any_error=named)
        pair = read(found.oracle if fails else inferred, [own, other])
        result = replace(result, also_shown=(*result.also_shown, other))
        if need := require(pair, [1], reason("other_day")) or narrow(pair):
            return once(result, need)
        if pair.points:
            return Done(replace(result, other_day=pair))
    return Done(result)
