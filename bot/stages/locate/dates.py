"""Before "not reproduced" or "always fails": the same builds with the dependencies of other days."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from bot.model.need import Done, Step, once
from bot.model.target import TODAY, Candidate, Override
from bot.oracles import best_oracle
from bot.oracles.oracle import Circumstances, Fit, Oracle
from bot.reasons import reason
from bot.stages.bisecting import narrow, read, require
from bot.targets.loaded import never_loaded
from bot.verdict.builder import kind_of
from bot.verdict.facts import Bisection, BuildRange, DeviceResult
from bot.verdict.pattern import pattern_of
from bot.verdict.proof import may_clear

DAYS_EARLIER = (45, 365)  # a dependency may have broken the script before the build came out
MAX_BUILDS, MAX_COSTLY_BUILDS = 12, 3


def try_other_days(result: DeviceResult) -> Step[DeviceResult]:
    found, builds, kind = result.bisection, result.range, kind_of(result)
    if not found or not builds or not builds.catalog or builds.ends_only:
        return Done(result)
    if kind not in ("not_reproduced", "always_fails") or result.failing:
        return Done(result)
    fails = kind == "always_fails"
    if fails and found.oracle.evidence.task.patch:  # the question is only whether that cures it
        return Done(result)
    for own, day in _when_it_fails(found) if fails else _when_it_passes(found, builds):
        changes: dict[str, object] = {"as_of": None, "prefers": {}} if day == TODAY else {"as_of": f"{day}T23:59:59Z"}
        other = own.overridden(Override(day=day), **changes)
        pair = read(found.oracle if fails else _symptom(found.oracle, own, other, day), [own, other])
        result = replace(result, also_shown=(*result.also_shown, other))
        if need := require(pair, [1], reason("other_day")) or narrow(pair):
            return once(result, need)
        if pair.points and pattern_of(pair, None).kind in ("regression", "fixed"):
            return Done(replace(result, other_day=pair))
    return Done(result)


def _when_it_fails(found: Bisection) -> Iterator[tuple[Candidate, str]]:
    for own in _with_dependencies(found, _published(found)[-1:]):
        built = date.fromisoformat(str(own.build.date)[:10])
        later = [day for day in [_reported_day(found)] if day and day >= built.isoformat()]
        earlier = [(built - timedelta(days)).isoformat() for days in DAYS_EARLIER]
        yield from ((own, day) for day in (*later, TODAY, *earlier))


def _when_it_passes(found: Bisection, builds: BuildRange) -> Iterator[tuple[Candidate, str]]:
    """With no word on which build the reporter had, it may be any of those that were asked for."""
    recipe = found.oracle.recipe
    if not (recipe.claims.must_pass or _reported_day(found) or may_clear(recipe, builds)):
        return
    if builds.reported is not None and builds.reported in found.seen:
        suspects = [found.candidates[builds.reported]]
    else:
        suspects = _published(found)[::-1]
    suspects, day = _with_dependencies(found, suspects), _reported_day(found)
    most = MAX_COSTLY_BUILDS if found.costs.costly else MAX_BUILDS
    if day:
        yield from [(own, day) for own in suspects if str(own.build.date)[:10] <= day][:most]
    yield from ((own, TODAY) for own in suspects[: 1 if builds.open_ended or recipe.hints.claims else most])


def _published(found: Bisection) -> list[Candidate]:
    """What a reporter can have installed."""
    return [each for each in found.ran if not each.build.from_source and each.kind != "patch"] or found.ran


def _with_dependencies(found: Bisection, candidates: list[Candidate]) -> list[Candidate]:
    def loads_any(candidate: Candidate) -> bool:
        installed = {package.name for package in found.oracle.usable(candidate.target)[0].packages}
        return len(installed - never_loaded(found.oracle.evidence, candidate)) > 1

    return [each for each in candidates if each.build.date and loads_any(each)]


def _reported_day(found: Bisection) -> str | None:
    day = found.oracle.recipe.reported or found.oracle.recipe.hints.opened
    return day.isoformat() if day else None


def _symptom(passing: Oracle, own: Candidate, other: Candidate, day: str) -> Oracle:
    """An old wheel that newer dependencies break is no symptom, unless someone named that day."""
    named = bool(passing.recipe.reported) and day != TODAY
    best = best_oracle(passing.evidence, [own, other], Circumstances(reporters_day=named))
    return best if best.fit >= Fit.DIRECTED else passing
