"""Follows one signal along one line of candidates, and asks for the probes that the step search wants."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.bisect.change_points import find_change_points
from bot.bisect.policy import MAX_BROKEN_COSTLY, Costs, policy_for
from bot.bisect.samples import ChangePoint, Estimate, Samples
from bot.search.inquiry import Candidate, Unanswered, Unbuildable
from bot.search.signals import Signal

PURPOSES = {
    "splits": "splits the {} candidates",
    "confirms": "confirms the boundary",
    "reported": "is said to fail; the symptom may not show on every run",
    "own_level": "may stand at a level of its own",
    "ends_differ": "tests whether the two ends differ",
    "new_build": "is {:.0%} likely past the step",
    "rerun": "is {:.0%} likely past the step; a rerun tells more than a new build",
    "sharpens": "sharpens the level that its neighbour is compared with",
}
MAX_RUNS_WITHOUT_EVIDENCE = 3  # of a build that gives evidence on other runs


@dataclass(frozen=True)
class Stretch:
    """Neighbouring builds with evidence, with no step between them."""

    positions: list[int]
    level: float


class Walk:
    def __init__(
        self,
        signal: Signal,
        candidates: Sequence[Candidate],
        *,
        reported: int | None = None,
        patient: bool = False,
        confirm: int | None = None,
    ) -> None:
        """`patient` is for ends that someone says differ."""
        self.signal = signal
        self.inquiry = inquiry = signal.inquiry
        self.candidates = candidates
        self.tried = {at: each for at, each in enumerate(candidates) if inquiry.records_of(each.trial)}
        self.samples = {at: values for at, values in signal.read(self.tried).items() if values}
        self.pending = {at for at, each in self.tried.items() if at not in self.samples and signal.is_pending(each)}
        self.broken = set(self.tried) - set(self.samples) - self.pending
        self.broken |= {at for at, each in enumerate(candidates) if at not in self.tried and self._unbuildable(each)}
        self.waiting = False
        self.estimate = Estimate()
        results = [result for each in self.tried.values() for result in inquiry.results(each.trial)]
        run_seconds = statistics.median([result.run_seconds for result in results if result.python] or [0])
        firsts = [found[0].setup_seconds for each in self.tried.values() if (found := inquiry.results(each.trial))]
        setup_seconds = statistics.fmean(firsts or [0])
        largest = max((wheel.file.size for each in candidates[-1:] for wheel in each.build.wheels), default=0)
        costs = Costs(run_seconds, setup_seconds, largest)
        self.costly = costs.costly
        built_here = candidates and candidates[0].build.kind == "commit"
        width = inquiry.machines if self.costly or built_here else inquiry.slots
        tolerance = signal.tolerance(self.samples) if self.samples else 0
        policy = policy_for(costs, said_to_differ=patient, width=width, tolerance=tolerance)
        self.policy = replace(policy, confirm=confirm or policy.confirm)
        if reported in self.broken and self.samples:
            reported = self.evidence[-1]
        self.reported = reported if signal.is_failure else None
        self._band = signal.band(list(self.tried.values()))

    @property
    def steps(self) -> list[ChangePoint]:
        return sorted(self.estimate.change_points, key=lambda step: step.before)

    @property
    def evidence(self) -> list[int]:
        return sorted(self.samples)

    def label(self, position: int) -> str:
        return self.candidates[position].trial.build

    def require(self, positions: Iterable[int], reason: str, runs: int = 1) -> bool:
        """Whether they have all been run that often. Asks for the rest."""
        short = [at for at in positions if at not in self.broken and len(self.samples.get(at, ())) < runs]
        outstanding = [self._ask(at, runs, reason) for at in short]
        return not any(outstanding)

    def search(self) -> bool:
        """Whether the steps between the outermost builds with evidence are settled."""
        if not self.samples:
            return not self.waiting
        ends = self.evidence[0], self.evidence[-1]
        if self.require(ends, "shows how much two runs differ", self.signal.first_runs):
            cached = {
                at
                for at, each in enumerate(self.candidates if self.inquiry.cached else ())
                if any(wheel.file.url in self.inquiry.cached for wheel in each.build.wheels)
            }
            line = Samples(self.samples, self.broken, self.pending, cached, self.reported)
            policy = self.policy
            if any(any(values) for values in self.samples.values()):  # the symptom is there; others need less proof
                policy = replace(policy, min_runs=policy.confirm)
            self.estimate = find_change_points(line, self.signal.model, policy)
            for ask in self.estimate.requests:
                self._ask(ask.position, ask.runs, PURPOSES[ask.purpose].format(ask.figure))
        return not self.waiting

    def reach(self, end: int) -> bool:
        """Whether the evidence comes as close to this end of the line as builds that work allow."""
        if not self.samples:
            untried = [at for at in range(len(self.candidates)) if at not in self.broken]
            if not untried or len(self.tried) - len(self.pending) >= MAX_BROKEN_COSTLY:
                return True
            return self.require(self.pending or [untried[len(untried) // 2]], "looks for a build that gives evidence")
        known = self.evidence[0] if end == 0 else self.evidence[-1]
        beyond = range(known - 1, -1, -1) if end == 0 else range(known + 1, len(self.candidates))
        untried = []
        for at in beyond:
            if at in self.broken and at in self.tried:
                break
            untried += [] if at in self.broken else [at]
        else:
            untried = untried[-1:]
        if not untried:
            return True
        chosen = [at for at in untried if at in self.pending] or [untried[len(untried) // 2]]
        return self.require(chosen, f"looks for the {'oldest' if end == 0 else 'newest'} build that gives evidence")

    def stretches(self) -> list[Stretch]:
        """Builds inside a step that is not yet narrowed belong to neither side."""
        edges = [-1, *(edge for step in self.steps for edge in (step.before, step.after)), len(self.candidates)]
        groups = [
            [at for at in self.evidence if low <= at <= high] for low, high in zip(edges[::2], edges[1::2], strict=True)
        ]
        return [
            Stretch(group, statistics.fmean(value for at in group for value in self.samples[at]))
            for group in groups
            if group
        ]

    def _ask(self, position: int, runs: int, reason: str) -> bool:
        """Whether more is to come."""
        candidate = self.candidates[position]
        done = len(self.inquiry.results(candidate.trial))
        pending = self.signal.is_pending(candidate)
        spoilt = done - len(self.signal.evidence(candidate.trial) if pending else self.samples.get(position, ()))
        stopped = sum(result.status == "stopped" for result in self.inquiry.results(candidate.trial))
        if spoilt - stopped >= MAX_RUNS_WITHOUT_EVIDENCE and not pending:
            return False
        self.signal.need(candidate, runs + spoilt, reason, self._band)
        self.waiting = True
        return True

    def _unbuildable(self, candidate: Candidate) -> bool:
        try:
            if candidate.wheel_for:
                candidate.wheel_for(candidate.trial.device)
        except Unbuildable as why:
            self.inquiry.unbuildable[candidate.trial] = str(why)
            return True
        except Unanswered:
            pass
        return candidate.trial in self.inquiry.unbuildable
