"""Finds where a line of builds changes. One search serves releases, nightlies, commits and dependencies."""

import itertools

from bot.bisect.location import MOST_CONFIDENT
from bot.bisect.noise import ENDS_DIFFER, Rate
from bot.bisect.policy import Policy
from bot.bisect.rates import CONFIDENT, OneStep, RateSearch
from bot.bisect.samples import ChangePoint, Estimate, Request, Samples, confirmations, cut_points, spare_points

FEWEST_TO_CONFIRM = 2


def find_change_points(samples: Samples, policy: Policy) -> Estimate:
    """Between the first and last builds that have evidence. Keeps no state: any samples will do."""
    positions = sorted(samples.values)
    repeats = samples.values.values()
    estimate = Estimate(noisy=any(max(values) - min(values) > policy.tolerance / 10 for values in repeats))
    if samples.metric and (estimate.noisy or not _lies_on_plateaus(samples, positions, policy)):
        from bot.bisect.levels import LevelSearch  # NumPy takes 0.1 s to load, and most runs have no metric

        LevelSearch(samples, policy, estimate).search(positions)
    elif estimate.noisy:
        RateSearch(samples, Rate(samples.values), policy, estimate).search(positions)
    else:
        _search_exactly(samples, positions, policy, estimate)
    return estimate


def _lies_on_plateaus(samples: Samples, positions: list[int], policy: Policy) -> bool:
    """Whether most neighbours give the very same value, or all lie on two distant levels.

    Builds that each draw their own value do neither.
    """
    values = [samples.values[position][0] for position in positions]
    jumps = [abs(after - before) for before, after in itertools.pairwise(values)]
    ties = sum(jump <= policy.tolerance / 1000 for jump in jumps)
    low, high = min(values), max(values)
    on_two_levels = all(min(value - low, high - value) <= policy.tolerance / 2 for value in values)
    plainly_two = on_two_levels and samples.far_apart and samples.trust_identical
    return 2 * ties >= len(jumps) or high - low <= policy.tolerance or plainly_two


def _search_exactly(samples: Samples, positions: list[int], policy: Policy, estimate: Estimate) -> None:
    """While all repeats agree. Confirming a boundary is also what uncovers noise."""
    segments: list[list[int]] = []
    for position in positions:
        if segments and abs(samples.values[position][0] - samples.values[segments[-1][0]][0]) <= policy.tolerance:
            segments[-1].append(position)
        else:
            segments.append([position])
    for left, right in itertools.pairwise(segments):
        before, after = left[-1], right[0]
        if (cuts := samples.cuts) is None:
            cuts = cut_points(samples, before, after, policy)
            if not samples.metric:
                cuts += spare_points(samples, before, after, cuts, policy)
        requests = [Request(position, 1, "splits", after - before) for position in cuts]
        # The last candidate is on the boundary whatever it shows, and one of the last two more often than not.
        near = after - before == 2 if samples.cuts else not samples.metric and policy.quick and after - before <= 3
        if cuts and near and policy.spare:
            requests.append(Request(cuts[0], FEWEST_TO_CONFIRM, "confirms"))
        if not requests:
            full = dict.fromkeys((before, after), policy.confirm)
            wanted = _runs_to_confirm(samples, left, right, policy) if not samples.metric else full
            requests = confirmations(samples, wanted)
        elif samples.cuts and policy.spare:
            requests += confirmations(samples, dict.fromkeys((after, before), FEWEST_TO_CONFIRM))
        confidence = min(MOST_CONFIDENT, _step(samples, left, right, {}).mass[len(left) - 1])
        rising = samples.values[after][0] > samples.values[before][0]
        estimate.change_points.append(ChangePoint(before, after, rising, confidence, settled=not requests))
        estimate.requests += requests
    reported = samples.values.get(samples.reported, ()) if samples.reported is not None else ()
    if samples.reported is not None and 0 < len(reported) < policy.min_runs and not any(reported):
        runs = min(policy.min_runs, 2 * len(reported) + 1)
        estimate.requests.append(Request(samples.reported, runs, "reported"))


def _runs_to_confirm(samples: Samples, left: list[int], right: list[int], policy: Policy) -> dict[int, int]:
    """For each side, the fewest that rule out a flaky symptom, if they too agree. Every run of every build counts."""
    boundary = left[-1], right[0]
    # Weights steer to a boundary that looks right, and a build may pass by luck: that side never gets fewer.
    in_full = {at: policy.confirm for at in boundary if samples.weights and not samples.values[at][0]}
    for runs in range(FEWEST_TO_CONFIRM, policy.confirm):
        wanted = dict.fromkeys(boundary, runs) | in_full
        step = _step(samples, left, right, wanted)
        if step.evidence >= ENDS_DIFFER and step.mass[len(left) - 1] >= CONFIDENT:
            return wanted
    return dict.fromkeys(boundary, policy.confirm)


def _step(samples: Samples, left: list[int], right: list[int], runs: dict[int, int]) -> OneStep:
    """As it would look once these builds have that many runs."""
    counts = {at: max(len(samples.values[at]), runs.get(at, 0)) for at in left + right}
    sides = {at: [float(at >= right[0])] * count for at, count in counts.items()}
    return OneStep(Rate(sides), left + right, rising=True, prior=samples.weights)
