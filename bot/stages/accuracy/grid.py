"""Measures each model once on each build and device, in all of its modes."""

from collections.abc import Mapping, Sequence

from bot.model.evidence import Evidence
from bot.model.need import Done, Need, Step, gather, once
from bot.model.target import Candidate
from bot.oracles.cell import measured_in, why_unmeasured
from bot.oracles.oracle import Observation
from bot.reasons import Reason, reason
from bot.recipe.accuracy import EAGER, MAX_BUILDS, source_of
from bot.targets.cells import HELD, NOTHING, running, script_for
from bot.targets.pretrained import models_of
from bot.targets.requirements import request, why_unbuildable
from bot.verdict.cells import RUNS_TO_FAIL, Grid, Row, Spot, judge
from bot.verdict.facts import BuildRange
from runners.contract import Device, Result

Columns = Mapping[Device, Sequence[Candidate]]


def columns_of(evidence: Evidence, builds: BuildRange) -> list[Candidate]:
    """Of a long range only the ends. A cell that differs there is then searched like any other symptom."""
    line = builds.candidates
    if builds.open_ended:
        releases = [at for at, each in enumerate(line) if each.kind == "release" and not each.build.yanked]
        return [line[at] for at in sorted({*releases[-2:], *builds.named})]
    whole = len(line) <= (2 if builds.ends_only or evidence.task.watching else MAX_BUILDS)
    return list(line) if whole else [line[0], *line[-2 if evidence.task.patch else -1 :]]


def fill_table(evidence: Evidence, columns: Columns) -> Step[Grid]:
    recipe = evidence.recipe
    spots: dict[Row, list[Spot]] = {}
    needs = []
    for model in recipe.models:
        for mode in dict.fromkeys([EAGER, *recipe.modes]):
            for device, builds in columns.items():
                steps = [_measure(evidence, model, mode, build) for build in builds]
                spots[model, mode, device] = [step.value for step in steps]
                needs += steps if mode in recipe.modes else []
    grid = judge(spots, recipe)
    suspects = [spot for (_, mode, _), row in grid.items() for spot in row if spot.is_suspect and mode in recipe.modes]
    repeats = [request(evidence, spot.candidate, RUNS_TO_FAIL, reason("confirms_failure")) for spot in suspects]
    return once(grid, _find_versions_to_hold(evidence, columns) or gather(*needs, *repeats))


def _find_versions_to_hold(evidence: Evidence, columns: Columns) -> Need[None] | None:
    """From the oldest build that installs."""
    builds = next(iter(columns.values()), ())
    if len(builds) < 2 or not set(HELD) & set(evidence.recipe.hints.packages):
        return None
    for build in (running(each, NOTHING) for each in builds):
        if need := request(evidence, build, 1, reason("holds_versions")):
            return need
        if any(result.python for result in evidence.results(build.target)):
            break
    return None


def _measure(evidence: Evidence, model: str, mode: str, build: Candidate) -> Step[Spot]:
    """With the model's other modes. Where that run is cut short, each mode that it did not reach runs alone."""
    recipe = evidence.recipe
    candidate = running(build, script_for(recipe, model, recipe.modes))
    if any(_was_cut_short(result, mode) for result in evidence.results(candidate.target)):
        candidate = running(build, script_for(recipe, model, (mode,)))
    if why := why_unbuildable(evidence, candidate) or _why_absent(evidence, model, candidate):
        return Done(Spot(model, mode, candidate, seen=Observation("unavailable", why)))
    listed = models_of(evidence, candidate.target)
    if need := gather(listed) or request(evidence, candidate, 1, reason("measures", model=model)):
        return once(Spot(model, mode, candidate), need)
    results = evidence.results(candidate.target)[:RUNS_TO_FAIL]
    runs = [measured_in(result, mode, recipe) for result in results]
    if None in runs:
        return Done(Spot(model, mode, candidate, seen=why_unmeasured(results[runs.index(None)], evidence)))
    return Done(Spot(model, mode, candidate, list(filter(None, runs))))


def _was_cut_short(result: Result, mode: str) -> bool:
    """Once the model had loaded. A mode that lacks its compiler makes a whole result unavailable."""
    lacks_it = result.status == "unavailable" or all(each.mode != mode for each in result.measured)
    return bool(result.measured) and lacks_it


def _why_absent(evidence: Evidence, model: str, candidate: Candidate) -> Reason | None:
    """No build need be installed to learn that the hub does not give a model."""
    listed = models_of(evidence, candidate.target).value or ()
    problem = next((each.problem for each in listed if each.name == source_of(model).name), None)
    return reason("model_absent", problem=problem) if problem else None
