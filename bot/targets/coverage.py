"""Which runs record the lines that they execute."""

from bot.model.evidence import Evidence
from bot.model.need import ProbeRequest
from bot.model.target import Candidate, Override, Target
from bot.recipe import code
from bot.recipe.model import Recipe
from bot.targets.templates import may_overlay

# Tracing would change what these measure or do.
DISTURBED = (
    *("time", "timeit", "cProfile", "profile", "tracemalloc", "weakref", "gc", "pdb"),
    *("sys.settrace", "sys.setprofile", "sys.getrefcount", "threading.settrace", "threading.setprofile"),
)
RUNS_OF_AN_END = ("asked_for", "end_of_range", "reading")


def should_cover(evidence: Evidence, request: ProbeRequest) -> bool:
    """One run of each end of a range whose commits are cheap, and of each side of a boundary that may be followed."""
    target = request.candidate.target
    if not _searches_commits(evidence) or not _can_be_traced(evidence.recipe, target):
        return False
    wanted = request.purpose.code == "confirms" or _is_an_end_of_commits(evidence, request)
    return wanted and not any(record.covers for record in evidence.records_of(target))


def _searches_commits(evidence: Evidence) -> bool:
    task = evidence.task
    bisects = task.mode == "bisect" or task.auto_bisect or task.commits
    return bool(bisects and task.recipe.repo and not task.pull_request)


def _can_be_traced(recipe: Recipe, target: Target) -> bool:
    script = target.script or recipe.script
    is_usual = not target.override or target.override == Override(binaries=target.override.binaries)
    if not script or not is_usual or recipe.metrics or "hangs" in recipe.claims.complaints:
        return False
    disturbed = {*DISTURBED, *(name for each in recipe.libraries.values() for name in each.disturbed_by_tracing)}
    return not disturbed & code.dotted_names(script)


def _is_an_end_of_commits(evidence: Evidence, request: ProbeRequest) -> bool:
    """Or a wheel that stands in for one."""
    candidate = request.candidate
    stands_in = evidence.task.mode == "bisect" and bool(evidence.recipe.good) and may_overlay(evidence, candidate)
    return request.purpose.code in RUNS_OF_AN_END and (candidate.kind == "commit" or stands_in)


def coverage_of(evidence: Evidence, candidate: Candidate) -> str | None:
    return next((result.coverage for result in evidence.results(candidate.target) if result.coverage), None)
