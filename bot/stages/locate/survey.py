"""Chooses which builds of a range to look at, before and beyond what narrowing a change point asks for."""

import itertools
from datetime import date, timedelta

from bot.model.need import Need, gather
from bot.reasons import reason
from bot.stages.bisecting import narrow, reach, require
from bot.verdict.exercise import could_fail
from bot.verdict.facts import Bisection, BuildRange

RUN_WHOLE_UP_TO = 12  # releases are not monotonic, and a bug can live for one of them
FILL_IN_CHEAP_UP_TO = 32  # when nothing else has shown the symptom
FILL_IN_COSTLY_UP_TO = 5
LOOK_BACK = timedelta(days=730)  # for a symptom that no recent build shows


def survey(bisection: Bisection, builds: BuildRange) -> Need[None] | None:
    if builds.ends_only:
        return _start(bisection, builds) or narrow(bisection) or _confirm_failure(bisection)
    return (
        _start(bisection, builds)
        or reach(bisection, len(bisection.candidates) - 1)
        or narrow(bisection)
        or _widen(bisection, builds)
        or _confirm_failure(bisection)
    )


def look_between(bisection: Bisection) -> Need[None] | None:
    """Where builds fail in different ways, one that passes between them may tell which is the bug."""
    most = FILL_IN_COSTLY_UP_TO if bisection.costs.costly else RUN_WHOLE_UP_TO
    return _fill_in(bisection, most, min(bisection.tried), max(bisection.tried))


def _start(bisection: Bisection, builds: BuildRange) -> Need[None] | None:
    last, runs = len(bisection.candidates) - 1, bisection.oracle.recipe.repeats
    usable = [at for at in range(last + 1) if at not in bisection.samples.broken or at in bisection.tried]
    ends = usable[-1:] if builds.open_ended else usable[:1] + usable[-1:]
    need = gather(
        require(bisection, builds.named, reason("asked_for"), runs),
        require(bisection, ends, reason("end_of_range"), runs),
    )
    whole = not builds.open_ended and not builds.ends_only and len(usable) <= RUN_WHOLE_UP_TO
    # Costly builds are searched first, so that a boundary is confirmed before the others can evict its builds.
    if whole and not (bisection.costs.costly and (need or narrow(bisection))):
        return gather(need, require(bisection, usable, reason("small_range"), runs))
    if need and builds.ends_only and last > RUN_WHOLE_UP_TO:
        spare = bisection.policy.width - len(ends)  # machines, each of which can make a build meanwhile
        cuts = [last * cut // (spare + 1) for cut in range(1, spare + 1)]
        return gather(need, require(bisection, cuts, reason("idle_runner")))
    return need


def _widen(bisection: Bisection, builds: BuildRange) -> Need[None] | None:
    """Where the symptom has not shown yet, or its start is still to be found."""
    if not bisection.seen:
        return None
    fails = bisection.oracle.scale == "failure"
    oldest_fails = fails and bisection.segments[0].level > 0
    if builds.open_ended:
        settles_it = fails and could_fail(bisection) and "reversed" not in bisection.oracle.recipe.claims.complaints
        unseen = not bisection.points and (builds.reported is None or not settles_it)
        return _move_outward(bisection, whole_way=oldest_fails) if oldest_fails or unseen else None
    if bisection.points:
        return reach(bisection, 0) if oldest_fails else None
    most = FILL_IN_COSTLY_UP_TO if bisection.costs.costly or oldest_fails else FILL_IN_CHEAP_UP_TO
    return reach(bisection, 0) or _fill_in(bisection, most, bisection.seen[0], bisection.seen[-1])


def _confirm_failure(bisection: Bisection) -> Need[None] | None:
    """That it always fails is a claim about repeats too."""
    if bisection.points or bisection.oracle.scale != "failure" or not any(bisection.values_at(bisection.seen)):
        return None
    runs = bisection.policy.min_runs if bisection.estimate.noisy else bisection.policy.confirm
    return require(bisection, {bisection.seen[0], bisection.seen[-1]}, reason("confirms_failure"), runs)


def _move_outward(bisection: Bisection, *, whole_way: bool) -> Need[None] | None:
    """To older releases, twice as far each time."""
    oldest, newest, samples = bisection.seen[0], bisection.seen[-1], bisection.samples
    if any(at < oldest and at in bisection.tried for at in samples.broken):
        return reach(bisection, 0) if whole_way else None
    releases = [at for at in range(newest + 1) if bisection.candidates[at].kind == "release"]
    older = [at for at in releases if at < oldest and at not in samples.broken]
    if not whole_way:
        room = len(bisection.tried) < FILL_IN_COSTLY_UP_TO + 3 * (not bisection.costs.costly)
        older = [at for at in older if room and _day(bisection, at) >= _day(bisection, newest) - LOOK_BACK]
    if not older:
        return None
    stride = min(len(older), 2 ** max(0, sum(at in samples.values for at in releases) - 1))
    return require(bisection, [at for at in older if at in samples.pending] or [older[-stride]], reason("further_back"))


def _day(bisection: Bisection, position: int) -> date:
    stamp = bisection.candidates[position].build.date
    return date.fromisoformat(stamp[:10]) if stamp else date.max


def _fill_in(bisection: Bisection, most: int, first: int, last: int) -> Need[None] | None:
    """Halves the widest gaps, for a symptom that neither end shows."""
    samples = bisection.samples
    known = [at for at in sorted({*bisection.tried, *samples.broken}) if first <= at <= last]
    gaps = sorted(itertools.pairwise(known), key=lambda gap: gap[0] - gap[1])
    room = min(most - len(bisection.tried), bisection.policy.width - len(samples.pending))
    middles = [(low + high) // 2 for low, high in gaps if high - low > 1][: max(0, room)]
    return require(bisection, [*samples.pending, *middles], reason("between_ends"))
