"""Says what was taken from a report, what was assumed, and what had to be relaxed."""

from collections import defaultdict

from bot.builds.selection import version_of
from bot.search.inquiry import Inquiry
from bot.search.lanes import Lane
from bot.search.signals import MetricSignal
from bot.search.verdicts import short

MAX_NOTES = 20


def notes_on(inquiry: Inquiry, lane: Lane | None) -> list[str]:
    recipe = inquiry.recipe
    hints = recipe.hints
    results = [(r.trial.build, r.result) for r in inquiry.records if r.result and r.result.python and not r.trial.twist]
    installed = {package.name for _, result in results for package in result.packages}
    taken = [
        hints.version and f"{recipe.package} {hints.version}",
        None if recipe.python else hints.python and f"Python {hints.python}",
        *(f"{name} {version}" for name, version in hints.pins.items() if name in installed),
        hints.exception and f"the symptom {hints.exception}",
    ]
    notes = [f"Taken from the report: {', '.join(filter(None, taken))}."] if any(taken) else []
    notes += hints.notes
    builds_by_note: dict[str, dict[str, None]] = defaultdict(dict)
    for build, result in results:
        relaxed = [
            f"the report's {package.name} {hints.pins[package.name]} was relaxed to suit the build"
            for package in result.packages
            if package.name in hints.pins and version_of(package.version) != version_of(hints.pins[package.name])
        ]
        if hints.python and not recipe.python and not f"{result.python}.".startswith(f"{hints.python}."):
            relaxed.append(f"Python {str(result.python).rpartition('.')[0]} was used, not the report's")
        for note in (*relaxed, *result.notes):
            builds_by_note[note][short(build)] = None
    notes += [f"On {', '.join(list(builds)[:6])}: {note}." for note, builds in builds_by_note.items()]
    unjudged = {name for _, result in results for name in result.metrics if recipe.higher_is_better(name) is None}
    notes += [f"{name} is shown but not judged: set its `higher_is_better`." for name in sorted(unjudged)]
    if lane and lane.step and isinstance(lane.walk.signal, MetricSignal) and not lane.walk.estimate.noisy:
        notes.append("Repeats gave identical values. If the script fixes its seed, use REPRO_SEED to rule out luck.")
    return notes[:MAX_NOTES]
