"""Narrows a boundary between two releases to two nightlies."""

from bot.builds.releases.selection import version_of
from bot.model.need import Done, Need, Step, once
from bot.model.target import Candidate
from bot.stages.blame.commits import Search
from bot.verdict.facts import Cause


def search_nightlies(search: Search, old: Candidate, new: Candidate) -> Step[tuple[Cause, Candidate, Candidate]]:
    """With the closest builds on either side."""
    catalog = search.candidates.catalog(nightlies=True)
    if isinstance(catalog, Need):
        return once((Cause(), old, new), catalog)
    low, high = version_of(old.target.build), version_of(new.target.build)
    between = [b for b in catalog.value.nightlies if low and high and low < (version_of(b.label) or low) < high]
    if not between:
        return Done((Cause(), old, new))
    line = [old, *search.candidates.wheels(between, python=search.python_of(new)), new]
    bisection, point, need = search.along(line)
    closer = (line[point.before], line[point.after]) if point else (old, new)
    return once((Cause(bisections=(bisection,)), *closer), need)
