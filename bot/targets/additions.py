"""A runner adds a package that a script's error asks for. That hides a bug which is a dropped dependency."""

from bot.model.evidence import Evidence
from bot.model.finding import Finding
from runners.contract import Result


def withheld_so_far(evidence: Evidence) -> tuple[str, ...]:
    return next((record.environment.withheld for record in evidence.records if record.environment.withheld), ())


def hiding_the_bug(evidence: Evidence, finding: Finding) -> tuple[str, ...]:
    """Where both ends of a bisect pass: what one of them brings along, and the other had to be given."""
    verdict = finding.verdict
    both_pass = verdict.reason and verdict.reason.code == "both_pass"
    if not both_pass or evidence.withheld or evidence.exhausted or evidence.task.replays:
        return ()
    old, new = _first_result(evidence, verdict.oldest), _first_result(evidence, verdict.newest)
    if not old or not new:
        return ()
    on_both = {package.name for package in old.packages} & {package.name for package in new.packages}
    return tuple(sorted(on_both & (set(old.added) ^ set(new.added))))


def _first_result(evidence: Evidence, build: str | None) -> Result | None:
    """Repeats get its packages, so nothing is added to them."""
    own = (record for record in evidence.records if record.target.build == build and not record.overlaid)
    return next((record.result for record in own), None)
