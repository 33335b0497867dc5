"""The search along a metric: finds steps, and says so where the history has another shape."""

import itertools
import math
import statistics
from dataclasses import replace

import numpy

from bot.bisect.fit import Fit
from bot.bisect.location import CONFIDENT, MOST_CONFIDENT, Location
from bot.bisect.noise import ENDS_DIFFER, NO_DIFFERENCE, WORTH_A_LOOK, pooled
from bot.bisect.outliers import tame
from bot.bisect.policy import Policy, may_be_one_draw
from bot.bisect.rivals import most_telling
from bot.bisect.samples import ChangePoint, Estimate, Request, Samples, confirmations, cut_points, level_up
from bot.bisect.shapes import Kind

LIKELY = 0.93  # enough where every build that exists has run; the confidence that is stated says so
NO_STEP = 0.6  # a small step can always hide in the variation, so this never comes close to 1
GRADUAL = 0.8  # or in a drift
SECOND_STEP = 0.03  # the chance from which it is looked for
FEW_BUILDS = 5
BUILDS_TO_JUDGE = 10  # before "it varies" or "it is gradual": fewer fit two steps just as well
# Beyond twice a plain bisect's, before the search settles for a range or for nothing. More where builds are cheap.
SPARE_BUILDS = (12, 60)
RUNS_IN_ALL = 5  # times the policy's give_up_runs, likewise
ODD_SPREADS = 2.5
CLIFF = 8  # times the usual difference between neighbours


class LevelSearch:
    def __init__(self, samples: Samples, policy: Policy, estimate: Estimate) -> None:
        self.samples, self.policy, self.estimate = samples, policy, estimate
        self.exact = not estimate.noisy
        self.one_draw = not samples.trust_identical and may_be_one_draw(samples.values)
        self.tallies, torn = tame(samples.values)
        if estimate.noisy:
            estimate.requests += [Request(position, 3, "outlier") for position in torn]

    def search(self, positions: list[int]) -> None:
        if len(positions) < 2:
            return
        for part in self._parts(positions):
            line = _Line(self, part)
            if line.differs():
                self._follow(line)
            else:
                line.look_for_difference()

    def _follow(self, line: "_Line") -> None:
        requests = line.requests()
        changes = line.changes(settled=not requests)
        if not requests:
            runs = self.policy.confirm if self.exact else min(self.policy.confirm, 2)
            wanted = [{each.before: runs, each.after: runs} for each in changes]
            requests = [ask for sides in wanted for ask in confirmations(self.samples, sides)]
            changes = [replace(change, settled=not requests) for change in changes]
        self.estimate.requests += requests
        self.estimate.change_points += changes
        if requests:
            self.estimate.undecided |= not changes
        elif not changes:
            varies = line.new or len(line.positions) > FEW_BUILDS
            self.estimate.unexplained = "one_draw" if self.one_draw else "varies" if varies else "few_builds"
        elif len(changes) > 1:
            # The shapes have two steps at most. Each stretch may hold more.
            edges = [line.positions[0], *(edge for each in changes for edge in (each.before, each.after)), math.inf]
            for first, last in zip(edges[::2], edges[1::2], strict=True):
                if len(side := [position for position in line.positions if first <= position <= last]) > 3:
                    rest = _Line(self, side)
                    if rest.differs() and rest.fit.kinds[Kind.FLAT] < 1 - CONFIDENT and rest.changes(settled=True):
                        self._follow(rest)

    def _parts(self, positions: list[int]) -> list[list[int]]:
        """The whole line, or where it has more cliffs than any shape, each cliff with the plateaus beside it."""
        jumps = [abs(self.tallies[b].mean - self.tallies[a].mean) for a, b in itertools.pairwise(positions)]
        height = max(CLIFF * statistics.median(jumps), self.policy.tolerance)
        edges = [0, *(gap + 1 for gap, jump in enumerate(jumps) if jump > height), len(positions)]
        if len(edges) < 5:
            return [positions]
        return [positions[first:last] for first, last in zip(edges, edges[2:], strict=False)]


class _Line:
    def __init__(self, search: LevelSearch, positions: list[int]) -> None:
        self.samples, self.policy, self.estimate = search.samples, search.policy, search.estimate
        self.exact, self.one_draw, self.positions = search.exact, search.one_draw, positions
        self.tallies = [search.tallies[position] for position in positions]
        self.fit = fit = Fit(positions, self.tallies, exact=self.exact, far_apart=self.samples.far_apart)
        self.held = fit.holding()
        self.paired = self.samples.paired and not self.one_draw
        if self.paired:  # builds that merely vary differ too
            self.held *= (1 - fit.alike * (not self.exact)) / max(self.held[0, -1], 1e-300)
        one_at_a_time = replace(self.policy, width=1)
        cuts = (cut_points(self.samples, *gap, one_at_a_time) for gap in itertools.pairwise(positions))
        self.new = {gap: found[0] for gap, found in enumerate(cuts) if found}
        kinds, shapes = fit.kinds, fit.shapes
        one = kinds[Kind.STEP] + kinds[Kind.STEP_ON_DRIFT]
        self.gradual = kinds[Kind.RAMP] > max(one, kinds[Kind.TWO_STEPS])
        if kinds[Kind.TWO_STEPS] > one:
            rows = numpy.flatnonzero(shapes.kind == Kind.TWO_STEPS)
            weights = [fit.by_gap(rows, shapes.start), fit.by_gap(rows, shapes.end - 1)]
        else:
            rows = numpy.flatnonzero((shapes.kind == Kind.STEP) | (shapes.kind == Kind.STEP_ON_DRIFT))
            weights = [fit.by_gap(rows, shapes.start)]
        self.steps = [Location(positions, (each + 1e-300).tolist()) for each in weights]
        if len(self.steps) > 1:  # a second step that is too small to matter is not followed
            self.steps = [step for step in self.steps if abs(self._rise(step)) > self.policy.tolerance] or self.steps

    def differs(self) -> bool:
        large = float(numpy.ptp(self.fit.means)) > self.policy.tolerance
        return large and (self.exact or self.fit.evidence >= ENDS_DIFFER)

    def look_for_difference(self) -> None:
        if self.exact or self.fit.evidence >= ENDS_DIFFER:
            return  # too small to matter
        first, last = self.positions[0], self.positions[-1]
        whole = pooled(self.tallies)
        spread = math.sqrt(whole.scatter / (whole.runs - 1))
        oddness = [abs(tally.mean - whole.mean) * math.sqrt(tally.runs) for tally in self.tallies]
        odd = self.positions[oddness.index(max(oddness))]
        ends = Fit([first, last], [self.tallies[0], self.tallies[-1]], exact=False) if len(oddness) > 2 else self.fit
        requests = []
        if first < odd < last and (max(oddness) > ODD_SPREADS * spread or self.fit.evidence > WORTH_A_LOOK):
            requests = level_up(self.samples, [first, odd, last], "own_level", self.policy)
        runs = min(self.tallies[0].runs, self.tallies[-1].runs)
        # Where the noise itself has changed, the noisier side can hide a step for long.
        doubt = max(ends.evidence, self.fit.evidence) > NO_DIFFERENCE or self.fit.uneven > LIKELY
        if not requests and (doubt or runs < self.policy.max_runs):
            requests = level_up(self.samples, [first, last], "ends_differ", self.policy)
        self.estimate.requests += requests
        self.estimate.undecided |= bool(requests) or self.fit.evidence > WORTH_A_LOOK

    def requests(self) -> list[Request]:
        fit, policy, positions = self.fit, self.policy, self.positions
        spare = min(max(2 * policy.give_up_runs / policy.build_cost, SPARE_BUILDS[0]), SPARE_BUILDS[1])
        most_builds = spare + len(self.steps) * (policy.width + 1) * math.log2(positions[-1] - positions[0] + 1)
        new = self.new if len(positions) < most_builds else {}
        reruns = not self.exact and fit.runs.sum() < RUNS_IN_ALL * policy.give_up_runs
        drifts = fit.kinds[Kind.RAMP] >= GRADUAL and fit.kinds[Kind.RAMP] + fit.kinds[Kind.STEP_ON_DRIFT] >= CONFIDENT
        if drifts or (fit.kinds[Kind.FLAT] >= NO_STEP and not self.paired):
            if new and len(positions) < BUILDS_TO_JUDGE:
                return self._cut(max(new, key=self._width))
            if drifts:
                return next((self._cut(gap) for gap in self._wide_outer_gaps() if gap in new), [])
            if not reruns or all(tally.runs >= 2 for tally in self.tallies):
                return []
            return level_up(self.samples, positions, "shape", policy)
        return self._place_steps(new, reruns)

    def _wide_outer_gaps(self) -> list[int]:
        """A range whose outer gaps are wide may be much wider than the change."""
        first, last = self._range()
        span = self.positions[last] - self.positions[first]
        return [gap for gap in (first, last - 1) if 4 * self._width(gap) > span]

    def _place_steps(self, new: dict[int, int], reruns: bool) -> list[Request]:
        fit, policy, positions = self.fit, self.policy, self.positions
        unsure = [step for step in self.steps if step.best in new or self.held[step.best, step.best + 1] < CONFIDENT]
        if not unsure:
            return most_telling(fit, positions, new, policy, step=None, reruns=reruns) if self._hints_at_more() else []
        if new and not self.gradual:
            for step in unsure:
                if step.best in new and (builds := self._narrow(step, reruns)):
                    return builds
        only = self.steps[0].best if len(self.steps) == 1 and not self.gradual else None
        asks = most_telling(fit, positions, new, policy, step=only, reruns=reruns)
        return asks or next((self._cut(step.best) for step in unsure if step.best in new), [])

    def changes(self, *, settled: bool) -> list[ChangePoint]:
        """What can be claimed now."""
        whole = float(self.held[0, -1])
        if len(self.positions) == 2 and self.exact and not self.one_draw:
            return [self._change(0, 1, settled)]
        level = CONFIDENT if self.one_draw or (settled and self.new) else LIKELY
        if whole < level:
            return []
        ranges = [] if self.gradual else [self._range(step.best, level) for step in self.steps]
        if len(ranges) > 1 and ranges[0][1] > ranges[1][0]:
            sharp = [(first, last) for first, last in ranges if last - first == 1]
            ranges = sharp[:1] if self.fit.kinds[Kind.TWO_STEPS] < CONFIDENT else []
        changes = [self._change(*each, settled, ranges) for each in ranges or [self._range(level=level)]]
        return [change for change in changes if change.confidence]

    def _hints_at_more(self) -> bool:
        """Beside a step that dwarfs the noise, few runs settle whether there is a second one."""
        fit, tolerance = self.fit, self.policy.tolerance
        if len(self.steps) > 1 or fit.kinds[Kind.TWO_STEPS] < SECOND_STEP or tolerance**2 < fit.noise:
            return False
        return any(numpy.ptp(side) > tolerance for side in numpy.split(fit.means, [self.steps[0].best + 1]))

    def _change(self, first: int, last: int, settled: bool, others: list[tuple[int, int]] | None = None) -> ChangePoint:
        start = max((end for _, end in others or () if end <= first), default=0)
        stop = min((begin for begin, _ in others or () if begin >= last), default=len(self.positions))
        rise = pooled(self.tallies[last : stop + 1]).mean - pooled(self.tallies[start : first + 1]).mean
        confidence = min(MOST_CONFIDENT, float(self.held[first, last])) * (abs(rise) > self.policy.tolerance)
        gradual = last - first > 1 and self.fit.kinds[Kind.RAMP] >= GRADUAL
        return ChangePoint(
            self.positions[first],
            self.positions[last],
            rise > 0,
            confidence,
            settled,
            gradual=gradual,
            blurred=settled and last - first > 1 and not gradual,
            few_builds=settled and bool(self.held[0, -1] < CONFIDENT),
        )

    def _range(self, gap: int | None = None, level: float = CONFIDENT) -> tuple[int, int]:
        """The narrowest that holds a whole change, around this gap."""
        first, last = numpy.nonzero(self.held >= min(level, self.held[0, -1]))
        at = numpy.array(self.positions)
        widths = at[last] - at[first] - self.held[first, last] / 2
        if gap is not None:
            widths[(first > gap) | (last <= gap)] = math.inf
        return int(first[widths.argmin()]), int(last[widths.argmin()])

    def _rise(self, step: Location) -> float:
        start = max((other.best + 1 for other in self.steps if other.best < step.best), default=0)
        stop = min((other.best + 1 for other in self.steps if other.best > step.best), default=len(self.tallies))
        return pooled(self.tallies[step.best + 1 : stop]).mean - pooled(self.tallies[start : step.best + 1]).mean

    def _narrow(self, step: Location, reruns: bool) -> list[Request]:
        if not reruns:
            return self._cut(step.best)
        separation = self._rise(step) ** 2 / self.fit.noise if self.fit.noise else 1e9
        doubtful = step.most_doubtful()
        # Reruns do not average a build's own offset away.
        fading = 1 + self.fit.variation * (0 if doubtful is None else len(self.samples.values[doubtful]))
        return step.new_builds(self.samples, self.policy, separation, separation / fading**2)

    def _cut(self, gap: int) -> list[Request]:
        before, after = self.positions[gap : gap + 2]
        return [Request(at, 1, "splits", after - before) for at in cut_points(self.samples, before, after, self.policy)]

    def _width(self, gap: int) -> int:
        return self.positions[gap + 1] - self.positions[gap]
