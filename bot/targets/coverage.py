"""Which runs record the lines that they execute."""

import re

from bot.model.evidence import Evidence
from bot.model.need import ProbeRequest
from bot.model.target import Candidate
from bot.targets.templates import may_overlay

# Tracing would change what these measure or do.
DISTURBED = re.compile(
    r"(?m)^[ \t]*(import|from) .*\b(time|timeit|cProfile|profiler?|tracemalloc|weakref|gc|pdb)\b"
    r"|settrace|setprofile|getrefcount|torch\.(compile|_dynamo|profiler)"
)


def should_cover(evidence: Evidence, request: ProbeRequest) -> bool:
    """One run of each end of a range whose commits are cheap, and of each side of a boundary that may be followed."""
    task, recipe, target = evidence.task, evidence.recipe, request.candidate.target
    script = target.script or recipe.script
    bisects = task.mode == "bisect" or task.auto_bisect or task.commits
    if not (bisects and recipe.repo and script) or task.pull_request or target.override or recipe.metrics:
        return False
    if DISTURBED.search(script) or (recipe.stepwise and "hangs" in recipe.stepwise.complaints):
        return False
    leads_to_commits = task.mode == "bisect" and recipe.good and may_overlay(evidence, request.candidate)
    is_end = request.purpose.code in ("asked_for", "end_of_range")
    wanted = (is_end and (request.candidate.kind == "commit" or leads_to_commits)) or request.purpose.code == "confirms"
    return bool(wanted) and not any(record.covers for record in evidence.records_of(target))


def coverage_of(evidence: Evidence, candidate: Candidate) -> str | None:
    return next((result.coverage for result in evidence.results(candidate.target) if result.coverage), None)
