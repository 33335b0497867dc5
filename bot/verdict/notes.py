"""What was taken from a report, what was assumed, and what had to be relaxed."""

from bot.builds.model import History
from bot.builds.releases.selection import version_of
from bot.model.evidence import Evidence
from bot.reasons import Reason, quoted, reason
from bot.recipe.model import Recipe
from bot.verdict.builder import deciding_point
from bot.verdict.facts import DeviceResult
from bot.verdict.shown import repairs_of
from runners.contract import Result

MAX_NOTES = 40


def notes_on(evidence: Evidence, lead: DeviceResult) -> list[Reason]:
    recipe, hints = evidence.recipe, evidence.recipe.hints
    usual = [record for record in evidence.records if not record.target.override]
    results = [(record.target.build, record.result) for record in usual if record.result and record.result.python]
    installed = {package.name for _, result in results for package in result.packages}
    taken = [
        hints.version and f"{recipe.package} {hints.version}",
        None if recipe.python else hints.python and f"Python {hints.python}",
        *(f"{name} {version}" for name, version in hints.pins.items() if name in installed),
        hints.exception and reason("symptom", type=hints.exception),
    ]
    notes = [reason("taken", items=list(filter(None, taken)))] if any(taken) else []
    reading = lead.range.reading if lead.range else None
    if reading and recipe.claims.readings:  # the reading has its own notes on how the script was put together
        notes += [*(note for note in hints.notes if note.code == "assumed_package"), *reading.notes, reason("stepwise")]
    else:
        notes += [*hints.notes, *(reading.notes if reading else ())]
    notes += [reason("assumed_import", statement=line) for line in repairs_of(lead)]
    main = [each.build for each in (lead.range.candidates[-1:] if lead.range else ()) if each.build.commit]
    notes += [reason("main_is", commit=build.commit, day=str(build.date)[:10]) for build in main]
    histories = [answer for answer in (evidence.answers or {}).values() if isinstance(answer, History)]
    tags = {version: tag for history in histories for version, tag in history.tags.items()}
    notes += [reason("assumed_tag", version=version, tag=tag) for version, tag in sorted(tags.items())]
    by_note: dict[str, tuple[Reason, dict[str, None]]] = {}
    for build, result in results:
        for note in _relaxed(recipe, result):
            by_note.setdefault(note.model_dump_json(), (note, {}))[1][build] = None
    notes += [reason("on_builds", builds=list(builds)[:6], note=note) for note, builds in by_note.values()]
    unjudged = {name for _, result in results for name in result.metrics if recipe.higher_is_better(name) is None}
    notes += [reason("unjudged_metric", metric=name) for name in sorted(unjudged)]
    if (found := lead.bisection) and found.oracle.metric and not found.estimate.noisy and deciding_point(lead):
        notes.append(reason("identical_repeats"))
    return notes[:MAX_NOTES]


def _relaxed(recipe: Recipe, result: Result) -> list[Reason]:
    hints = recipe.hints
    relaxed = [
        reason("pin_relaxed", package=package.name, version=hints.pins[package.name])
        for package in result.packages
        if package.name in hints.pins and version_of(package.version) != version_of(hints.pins[package.name])
    ]
    if hints.python and not recipe.python and not f"{result.python}.".startswith(f"{hints.python}."):
        relaxed.append(reason("other_python", python=str(result.python).rpartition(".")[0]))
    return [*relaxed, *filter(None, map(quoted, result.notes))]
