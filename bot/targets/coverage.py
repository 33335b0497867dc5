"""Which runs record the lines that they execute."""

from bot.model.evidence import Evidence
from bot.model.need import ProbeRequest
from bot.model.target import Candidate, Override
from bot.recipe import code
from bot.targets.templates import may_overlay

# Tracing would change what these measure or do.
DISTURBED = (
    *("time", "timeit", "cProfile", "profile", "tracemalloc", "weakref", "gc", "pdb"),
    *("sys.settrace", "sys.setprofile", "sys.getrefcount", "threading.settrace", "threading.setprofile"),
)


def should_cover(evidence: Evidence, request: ProbeRequest) -> bool:
    """One run of each end of a range whose commits are cheap, and of each side of a boundary that may be followed."""
    task, recipe, target = evidence.task, evidence.recipe, request.candidate.target
    script = target.script or recipe.script
    bisects = task.mode == "bisect" or task.auto_bisect or task.commits
    is_usual = not target.override or target.override == Override(binaries=target.override.binaries)
    if not (bisects and recipe.repo and script and is_usual) or task.pull_request or recipe.metrics:
        return False
    disturbed = {*DISTURBED, *(name for each in recipe.libraries.values() for name in each.disturbed_by_tracing)}
    if disturbed & code.dotted_names(script) or "hangs" in recipe.claims.complaints:
        return False
    leads_to_commits = task.mode == "bisect" and recipe.good and may_overlay(evidence, request.candidate)
    is_end = request.purpose.code in ("asked_for", "end_of_range", "reading")
    wanted = (is_end and (request.candidate.kind == "commit" or leads_to_commits)) or request.purpose.code == "confirms"
    return bool(wanted) and not any(record.covers for record in evidence.records_of(target))


def coverage_of(evidence: Evidence, candidate: Candidate) -> str | None:
    return next((result.coverage for result in evidence.results(candidate.target) if result.coverage), None)
