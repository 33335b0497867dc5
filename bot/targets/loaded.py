"""Which dependencies can have had a part in what a script did."""

from bot.model.evidence import Evidence
from bot.model.target import Candidate
from bot.targets.warmth import starts_processes


def never_loaded(evidence: Evidence, candidate: Candidate) -> set[str]:
    """In any of its runs. What other processes load is not seen."""
    unused = [set(result.unused) for result in evidence.results(candidate.target) if result.python]
    script = candidate.target.script or evidence.recipe.script or ""
    return set.intersection(*unused) if unused and not starts_processes(script) else set()
