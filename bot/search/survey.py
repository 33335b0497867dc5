"""Chooses which builds of a line to look at, before and beyond what the step search asks for."""

import itertools
from dataclasses import dataclass
from datetime import date, timedelta

from bot.search.walk import Walk

SWEEP_UP_TO = 12  # releases are not monotonic, and a bug can live for one of them
SWEEP_CHEAP_UP_TO = 32  # when nothing else has shown the symptom
SWEEP_COSTLY_UP_TO = 5
LOOK_BACK = timedelta(days=730)  # for a symptom that no recent build shows


@dataclass(frozen=True)
class Scope:
    named: tuple[int, ...]  # positions that must be run
    reported: int | None = None
    open_ended: bool = False
    ends_only: bool = False  # the claim is about the two ends, so nothing else stands in for them
    patient: bool = False  # someone says that the ends differ


def survey(walk: Walk, scope: Scope) -> bool:
    """Whether the walk has all that it wants."""
    last = len(walk.candidates) - 1
    usable = [at for at in range(last + 1) if at not in walk.broken or at in walk.tried]
    ends = usable[-1:] if scope.open_ended else usable[:1] + usable[-1:]
    runs = walk.inquiry.recipe.repeats
    started = walk.require(scope.named, "was asked for", runs) & walk.require(ends, "is an end of the range", runs)
    sweeps = not scope.open_ended and not scope.ends_only and len(usable) <= SWEEP_UP_TO
    # Costly builds are searched first, so that a boundary is confirmed before the sweep can evict its builds.
    if sweeps and (not walk.costly or (started and walk.search())):
        started &= walk.require(usable, "is in a range small enough to run whole", runs)
    if not started:
        spare = walk.policy.width - len(ends) if scope.ends_only and last > SWEEP_UP_TO else 0
        walk.require(
            (last * cut // (spare + 1) for cut in range(1, spare + 1)), "uses a runner that the ends leave idle"
        )
        return False
    if not scope.ends_only and not walk.reach(last):
        return False
    if not walk.search() or not walk.samples or scope.ends_only:
        return not walk.waiting and _confirm_failure(walk)
    stretches = walk.stretches()
    oldest_fails = stretches[0].level > 0 if walk.signal.is_failure else False
    if scope.open_ended:
        if oldest_fails or (not walk.steps and (scope.reported is None or not walk.signal.is_failure)):
            _move_outward(walk, whole_way=oldest_fails)
    elif (oldest_fails or not walk.steps) and walk.reach(0) and not walk.steps:
        _fill_in(walk, SWEEP_COSTLY_UP_TO if walk.costly or oldest_fails else SWEEP_CHEAP_UP_TO)
    return not walk.waiting and _confirm_failure(walk)


def _confirm_failure(walk: Walk) -> bool:
    """ "It always fails" is a claim about repeats too."""
    if walk.steps or not walk.signal.is_failure or not any(map(any, walk.samples.values())):
        return True
    runs = walk.policy.min_runs if walk.estimate.noisy else walk.policy.confirm
    return walk.require({walk.evidence[0], walk.evidence[-1]}, "confirms that it fails", runs)


def _move_outward(walk: Walk, *, whole_way: bool) -> None:
    """To older releases, twice as far each time."""
    oldest, newest = walk.evidence[0], walk.evidence[-1]
    if any(at < oldest and at in walk.tried for at in walk.broken):
        if whole_way:
            walk.reach(0)
        return
    releases = [at for at in range(newest + 1) if walk.candidates[at].build.kind == "release" and at not in walk.broken]
    older = [at for at in releases if at < oldest]
    if not whole_way:
        recent = _day(walk, newest) - LOOK_BACK
        older = [
            at
            for at in older
            if _day(walk, at) >= recent and len(walk.tried) < SWEEP_COSTLY_UP_TO + 3 * (not walk.costly)
        ]
    if older:
        stride = min(len(older), 2 ** max(0, sum(at in walk.samples for at in releases) - 1))
        walk.require([at for at in older if at in walk.pending] or [older[-stride]], "looks further back")


def _day(walk: Walk, position: int) -> date:
    stamp = walk.candidates[position].build.date
    return date.fromisoformat(stamp[:10]) if stamp else date.max


def _fill_in(walk: Walk, most: int) -> None:
    """Halves the widest gaps, for a symptom that neither end shows."""
    known = sorted({*walk.tried, *walk.broken})
    known = [at for at in known if walk.evidence[0] <= at <= walk.evidence[-1]]
    gaps = sorted(itertools.pairwise(known), key=lambda gap: gap[0] - gap[1])
    room = min(most - len(walk.tried), walk.policy.width - len(walk.pending))
    middles = [(low + high) // 2 for low, high in gaps if high - low > 1][: max(0, room)]
    walk.require([*walk.pending, *middles], "looks between ends that agree")
