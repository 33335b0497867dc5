"""The stages, in their order."""

from dataclasses import replace

from bot.bisect.change_points import FEWEST_TO_CONFIRM
from bot.builds.model import Build
from bot.model.evidence import Evidence
from bot.model.finding import PRECEDENCE
from bot.model.lookups import head_of
from bot.model.need import Done, Need, Step, gather, once
from bot.model.target import Candidate
from bot.reasons import Reason, reason
from bot.stages.accuracy.table import tabulate
from bot.stages.bisecting import require
from bot.stages.blame.cause import find_cause, find_fix, swap_meanwhile
from bot.stages.explain.compiler import find_stage
from bot.stages.explain.layers import find_divergence
from bot.stages.explain.minimize import minimize
from bot.stages.explain.tensors import compare_tensors
from bot.stages.locate.dates import try_other_days
from bot.stages.locate.handover import fill_grid, hand_over
from bot.stages.locate.main import add_main
from bot.stages.locate.named_environments import compare_environments
from bot.stages.locate.optional import try_optional_packages
from bot.stages.locate.ranges import range_on
from bot.stages.locate.readings import choose_reading
from bot.stages.locate.versions import search_versions
from bot.targets.candidates import Candidates
from bot.targets.requirements import request
from bot.verdict.builder import kind_of
from bot.verdict.facts import Bisection, DeviceResult, Investigation
from runners.contract import Device


def investigate(evidence: Evidence) -> Step[Investigation]:
    """Certainty is paid for once: a commit that is steadily to blame also confirms the two releases around it."""
    recipe = evidence.recipe
    if recipe.hints.no_script:
        return Done(Investigation((DeviceResult(recipe.devices[0], None, objection=recipe.hints.no_script),)))
    if recipe.models:
        replay = _replay(evidence)
        return once(Investigation((DeviceResult(recipe.devices[0], None),)), replay) if replay else tabulate(evidence)
    alone = len(recipe.devices) == len(recipe.variant_names) == 1
    if evidence.task.mode == "bisect" and recipe.repo and recipe.good and recipe.bad and alone:
        found = _investigate(replace(evidence, provisional=True))
        result = found.value.results[0]
        steady = result.cause.commits and not any(each.estimate.noisy for each in result.cause.bisections)
        releases = result.bisection if result.range and result.range.catalog else None
        fetched = evidence.ask(head_of(recipe.repo)) if releases and isinstance(found, Need) else None  # while they run
        repeats = _put_off_repeats(releases) if releases and steady else None
        if (steady and not repeats) or (gather(found, repeats) and not evidence.exhausted):
            return once(found.value, found, repeats, fetched)
    return _investigate(evidence)


def _put_off_repeats(releases: Bisection) -> Need[None] | None:
    boundaries = [at for point in releases.estimate.change_points for at in (point.before, point.after)]
    return require(releases, boundaries, reason("confirms"), FEWEST_TO_CONFIRM)


def _investigate(evidence: Evidence) -> Step[Investigation]:
    """Each device and variant gets a verdict. The gravest of the first variant's is then explained."""
    recipe = evidence.recipe
    steps = [_examine(evidence, device, variant) for device in recipe.devices for variant in recipe.variant_names]
    results = [step.value for step in steps]
    firsts = [at for at, result in enumerate(results) if result.variant == recipe.variant_names[0]]
    lead = min(firsts, key=lambda at: PRECEDENCE.index(kind_of(results[at])))
    unfinished = gather(*(steps[at] for at in firsts if results[at].bisection))
    if unfinished and not evidence.exhausted:
        return once(Investigation(tuple(results), lead), *steps, swap_meanwhile(results[lead]))
    dated: Step[DeviceResult] = Done(results[lead])
    for further in () if unfinished else (try_other_days, try_optional_packages, fill_grid):
        dated = further(dated.value) if isinstance(dated, Done) else dated
    cause, fix = find_cause(dated.value), find_fix(dated.value)
    tensors, layers = compare_tensors(dated.value), find_divergence(evidence, dated.value)
    results[lead] = replace(dated.value, cause=cause.value, fix=fix.value)
    results = [replace(each, exhaustive=True) for each in results]
    smaller = Done(None) if gather(steps[lead], dated) else minimize(evidence, results[lead])
    stage = Done(None) if gather(steps[lead], dated) else find_stage(results[lead])
    decided = not gather(*steps, dated)
    found = Investigation(tuple(results), lead, tensors.value, layers.value, smaller.value, stage.value, decided)
    return once(found, *steps, dated, cause, stage, fix, tensors, layers, smaller)


def _examine(evidence: Evidence, device: Device, variant: str | None) -> Step[DeviceResult]:
    nothing = DeviceResult(device, variant)
    candidates = Candidates(evidence, device, variant)
    chosen, replay = range_on(candidates), _replay(evidence)
    if isinstance(chosen.value, Reason):
        return once(replace(nothing, objection=chosen.value), replay if chosen.value.code != "no_runner" else None)
    if isinstance(chosen, Need) or replay:
        return once(nothing, replay, chosen)
    whole = add_main(candidates, chosen.value)
    if not whole.value.candidates:
        return once(nothing, whole)
    read = choose_reading(evidence, whole.value)
    ready = read if isinstance(read, Need) else hand_over(candidates, read.value)
    if isinstance(ready, Need):
        return once(nothing, whole, ready)
    if isinstance(ready.value, Reason):
        return Done(replace(nothing, objection=ready.value))
    named = evidence.recipe.environments and not evidence.task.pull_request
    found = (compare_environments if named else search_versions)(evidence, ready.value)
    return once(found.value, whole, found)


def _replay(evidence: Evidence) -> Need[None] | None:
    """A replay first runs all that the original run showed, on exactly the same packages."""
    candidates = [
        Candidate(target, Build(label=target.build, kind="release"), exact=environment)
        for target, environment in evidence.task.replays
        if not (environment.template and evidence.needs_own_wheel(target.build))
        if not environment.files  # those must be saved again first
    ]
    return gather(*(request(evidence, candidate, 1, reason("replayed")) for candidate in candidates))
