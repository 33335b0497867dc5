"""What was taken from a report, what was assumed, and what had to be relaxed."""

from bot.builds.model import History
from bot.builds.releases.selection import version_of
from bot.model.evidence import Evidence
from bot.reading.launch import as_typed
from bot.reasons import Reason, quoted, reason
from bot.recipe.model import Recipe
from bot.verdict.builder import deciding_point
from bot.verdict.facts import DeviceResult
from bot.verdict.shown import repairs_of
from runners.contract import Launch, Result

MAX_NOTES = 40

Ran = list[tuple[str, Result]]  # each with its build


def notes_on(evidence: Evidence, lead: DeviceResult) -> list[Reason]:
    recipe = evidence.recipe
    usual = [record for record in evidence.records if not record.target.override]
    ran = [(record.target.build, record.result) for record in usual if record.result and record.result.python]
    notes = [
        *_taken_from_the_report(recipe, ran),
        *_on_the_script(recipe, lead),
        *_on_commits(evidence, lead),
        *lead.cause.notes,
        *_on_builds(recipe, ran),
        *_on_metrics(recipe, ran, lead),
    ]
    return notes[:MAX_NOTES]


def _taken_from_the_report(recipe: Recipe, ran: Ran) -> list[Reason]:
    hints, installed = recipe.hints, {package.name for _, result in ran for package in result.packages}
    taken = [
        hints.version and f"{recipe.package} {hints.version}",
        None if recipe.python else hints.python and f"Python {hints.python}",
        *(f"{name} {version}" for name, version in hints.pins.items() if name in installed),
        hints.exception and reason("symptom", type=hints.exception),
    ]
    return [reason("taken", items=list(filter(None, taken)))] if any(taken) else []


def _on_the_script(recipe: Recipe, lead: DeviceResult) -> list[Reason]:
    reading = lead.range.reading if lead.range else None
    notes = [*recipe.hints.notes, *(reading.notes if reading else ())]
    if reading and recipe.claims.readings:  # the reading has its own notes on how the script was put together
        guesses = [note for note in recipe.hints.notes if note.code in ("assumed_package", "assumed_device")]
        notes = [*guesses, *reading.notes, reason("stepwise")]
    if (launch := recipe.claims.launch) != Launch():
        notes.append(reason("launched", command=as_typed(launch)))
    return notes + [reason("assumed_import", statement=line) for line in repairs_of(lead)]


def _on_commits(evidence: Evidence, lead: DeviceResult) -> list[Reason]:
    newest = lead.range.candidates[-1].build if lead.range and lead.range.candidates else None
    main = [reason("main_is", commit=newest.commit, day=str(newest.date)[:10])] if newest and newest.commit else []
    histories = [answer for answer in (evidence.answers or {}).values() if isinstance(answer, History)]
    tags = {version: tag for history in histories for version, tag in history.tags.items()}
    return main + [reason("assumed_tag", version=version, tag=tag) for version, tag in sorted(tags.items())]


def _on_builds(recipe: Recipe, ran: Ran) -> list[Reason]:
    """Each note once, with the builds that it holds for."""
    by_note: dict[str, tuple[Reason, dict[str, None]]] = {}
    for build, result in ran:
        for note in _relaxed(recipe, result):
            by_note.setdefault(note.model_dump_json(), (note, {}))[1][build] = None
    return [reason("on_builds", builds=list(builds)[:6], note=note) for note, builds in by_note.values()]


def _on_metrics(recipe: Recipe, ran: Ran, lead: DeviceResult) -> list[Reason]:
    unjudged = {name for _, result in ran for name in result.metrics if recipe.higher_is_better(name) is None}
    notes = [reason("unjudged_metric", metric=name) for name in sorted(unjudged)]
    if (found := lead.bisection) and found.oracle.metric and not found.estimate.noisy and deciding_point(lead):
        notes.append(reason("identical_repeats"))
    return notes


def _relaxed(recipe: Recipe, result: Result) -> list[Reason]:
    hints = recipe.hints
    relaxed = [
        reason("pin_relaxed", package=package.name, version=hints.pins[package.name])
        for package in result.packages
        if package.name in hints.pins and version_of(package.version) != version_of(hints.pins[package.name])
    ]
    if hints.python and not recipe.python and not f"{result.python}.".startswith(f"{hints.python}."):
        relaxed.append(reason("other_python", python=str(result.python).rpartition(".")[0]))
    if result.device_seen not in (None, "cpu"):
        relaxed.append(reason("ran_on", device=result.device_seen))
    return [*relaxed, *filter(None, map(quoted, result.notes))]
