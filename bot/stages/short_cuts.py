"""A short cut may choose what runs. Where it may have misled, its runs are set aside and the stages start again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from bot.builds.releases.selection import version_of
from bot.model.evidence import Evidence
from bot.model.finding import Finding
from bot.model.target import Record, ShortCut, Target
from bot.reasons import Reason

ABOUT_TO_CLEAR = {"reported", "other_day", "with_optional"}  # the purposes of runs that look for a symptom in vain


@dataclass(frozen=True)
class Rule:
    has_misled: Callable[[Evidence, Finding, list[Reason]], bool]  # given the purposes of the probes that are next
    rests_on_it: Callable[[Record], bool]


def first_to_give_up(evidence: Evidence, finding: Finding, next_purposes: list[Reason]) -> ShortCut | None:
    taken = [] if evidence.exhausted else [name for name in RULES if evidence.takes(name)]
    return next((name for name in taken if RULES[name].has_misled(evidence, finding, next_purposes)), None)


def without(evidence: Evidence, short_cuts: Iterable[ShortCut]) -> Evidence:
    """Runs that are set aside still count against the budget."""
    for name in filter(evidence.takes, dict.fromkeys(short_cuts)):
        kept = [each for each in evidence.records if name in each.given_up or not RULES[name].rests_on_it(each)]
        budget = evidence.task.max_probes - (len(evidence.records) - len(kept))
        task = evidence.task.model_copy(update={"max_probes": budget})
        evidence = replace(evidence, task=task, records=kept, given_up=(*evidence.given_up, name))
    return evidence


def as_stages_see_it(evidence: Evidence) -> Evidence:
    """A heavy library starts on the builds that all reports share, without this reporter's Python and pins."""
    if not _is_heavy(evidence):
        return evidence
    recipe = evidence.recipe
    hints = recipe.hints.model_copy(update={"pins": _pins_that_matter(evidence)})
    if evidence.takes("usual_surroundings"):
        pins = hints.pins if "cuda" in recipe.devices else {}  # they also choose the flavour of CUDA
        hints = hints.model_copy(update={"python": None, "pins": pins})
    recipe = recipe.model_copy(update={"hints": hints})
    return replace(evidence, task=evidence.task.model_copy(update={"recipe": recipe}))


def _pins_that_matter(evidence: Evidence) -> dict[str, str]:
    """Without a GPU, a build's own GPU libraries are loaded and never used, and others would take gigabytes."""
    recipe = evidence.recipe
    libraries = () if "cuda" in recipe.devices else recipe.libraries.values()
    bundled = tuple(prefix for library in libraries for prefix in library.bundled)
    return {name: pin for name, pin in recipe.hints.pins.items() if not name.startswith(bundled)}


def _is_heavy(evidence: Evidence) -> bool:
    return any(library.heavy_modules for library in evidence.recipe.libraries.values())


def _forks_disagree(evidence: Evidence, finding: Finding, next_purposes: list[Reason]) -> bool:
    """With each other too: the chance behind that may be one that forks share."""
    outcomes: dict[Target, set[str]] = {each.target: set() for each in evidence.records if _is_forked_evidence(each)}
    for record, decision in zip(evidence.records, finding.trace, strict=True):
        if record.target in outcomes and decision.outcome:
            outcomes[record.target].add(decision.outcome)
    varies = any(search.noisy for search in finding.searches)
    return any(len(seen) > 1 or varies for seen in outcomes.values())


def _is_forked_evidence(record: Record) -> bool:
    """Screening only proposes scripts, which fresh processes then confirm."""
    screens = record.target.override and record.target.override.batch
    return (record.result.forked if record.result else record.forks) and not screens


def _symptom_is_missing(evidence: Evidence, finding: Finding, next_purposes: list[Reason]) -> bool:
    looked_enough = finding.done or any(purpose.code in ABOUT_TO_CLEAR for purpose in next_purposes)
    shown = finding.boundaries or any(row.outcome == "fail" for row in finding.rows)
    return bool(looked_enough and not shown and _is_heavy(evidence) and any(map(_differs(evidence), evidence.records)))


def _differs(evidence: Evidence) -> Callable[[Record], bool]:
    """Whether a run had another Python than the reporter, or loaded another version of a package."""
    recipe, hints, pins = evidence.recipe, evidence.recipe.hints, _pins_that_matter(evidence)

    def differs(record: Record) -> bool:
        if not (result := record.result) or not result.python:
            return False
        other_python = hints.python and not recipe.python and not f"{result.python}.".startswith(f"{hints.python}.")
        loaded = [each for each in result.packages if each.name in pins and each.name not in result.unused]
        return bool(other_python) or any(version_of(each.version) != version_of(pins[each.name]) for each in loaded)

    return differs


RULES: dict[ShortCut, Rule] = {
    "forks": Rule(_forks_disagree, _is_forked_evidence),
    "usual_surroundings": Rule(_symptom_is_missing, lambda record: True),
}
