"""Where one release saves and another loads, each half runs on its own builds, and the files are passed along."""

from dataclasses import replace

from bot.builds.releases.selection import find
from bot.model.evidence import Evidence
from bot.model.need import Done, Need, Step, gather, once
from bot.model.target import Candidate, Override
from bot.reasons import Reason, reason
from bot.recipe.claims import Handover
from bot.targets.candidates import Candidates
from bot.targets.lines import changed
from bot.targets.requirements import request
from bot.verdict.builder import sides_of
from bot.verdict.facts import BuildRange, DeviceResult


def hand_over(candidates: Candidates, builds: BuildRange) -> Need[None] | Done[BuildRange | Reason]:
    """Every build of the range loads what the release that the report names has saved."""
    handover = candidates.evidence.recipe.claims.handover
    if not handover:
        return Done(builds)
    build = builds.catalog and find(builds.catalog, handover.version)
    files = _saved(candidates.evidence, handover, candidates.wheels([build])[0]) if build else Done(None)
    if isinstance(files, Need):
        return files
    if not build or not files.value:
        return Done(reason("nothing_saved", build=handover.version))
    line = changed(builds.candidates, lambda each: replace(each, changes={**each.changes, "files": files.value}))
    return Done(replace(builds, candidates=line, limits=(*builds.limits, reason("saved_by", build=build.label))))


def fill_grid(result: DeviceResult) -> Step[DeviceResult]:
    """The two builds that tell most also load each other's files, and their own."""
    found = result.bisection
    if not found or not found.seen or not (handover := found.oracle.recipe.claims.handover):
        return Done(result)
    evidence, catalog = found.oracle.evidence, result.range and result.range.catalog
    ends = {each.target: each for each in sides_of(result) or (found.ran[0], found.ran[-1])}.values()
    named = catalog and find(catalog, handover.version)
    saved = {each.target.build: _saved(evidence, handover, each) for each in ends if each.build != named}
    cells = [
        each.overridden(Override(saved_by=writer), files=files.value)
        for writer, files in saved.items()
        for each in ends
        if files.value
    ]
    needs = (request(evidence, each, 1, reason("fills_grid")) for each in cells)
    return once(replace(result, also_shown=(*result.also_shown, *cells)), gather(*saved.values(), *needs))


def _saved(evidence: Evidence, handover: Handover, build: Candidate) -> Need[None] | Done[str | None]:
    saving = replace(build, target=replace(build.target, script=handover.script), changes={})
    saving = saving.overridden(Override(saves=True))
    files = (each.files for each in evidence.results(saving.target) if each.exit_code == 0)
    return request(evidence, saving, 1, reason("saves")) or Done(next(files, None))
