"""The things that can differ between builds, each turned into numbers where higher is worse."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.bisect.noise import Level, NoiseModel, Rate, Values
from bot.bisect.policy import SMALLEST_CHANGE, metric_tolerance
from bot.search.curves import stopping_band
from bot.search.inquiry import Candidate, Inquiry
from bot.search.outputs import StableOutput
from bot.search.questions import Difference, Recorded
from bot.search.symptoms import Judge
from bot.search.task import Trial
from runners.contract import Device, EarlyStopBounds, Result

LOG_SCALE_FROM = 4  # timings and errors: the noise grows with the level


@dataclass
class Signal:
    """The symptom: 1 for a run that shows it."""

    inquiry: Inquiry
    judge: Judge

    model: NoiseModel = Rate
    first_runs = 1
    is_failure = True

    def read(self, tried: Mapping[int, Candidate]) -> dict[int, list[float]]:
        return {position: self.values(candidate) for position, candidate in tried.items()}

    def values(self, candidate: Candidate) -> list[float]:
        return [float(self.judge.outcome(result) == "fail") for result in self.evidence(candidate.trial)]

    def evidence(self, trial: Trial) -> list[Result]:
        return [result for result in self.inquiry.results(trial) if self.judge.outcome(result) in ("pass", "fail")]

    def tolerance(self, samples: Values) -> float:
        return 0

    def need(self, candidate: Candidate, runs: int, reason: str, band: EarlyStopBounds | None = None) -> None:
        self.inquiry.need(candidate, runs, reason, band)

    def is_pending(self, candidate: Candidate) -> bool:
        return self.inquiry.is_pending(candidate.trial)

    def band(self, tried: Sequence[Candidate]) -> EarlyStopBounds | None:
        results = [result for candidate in tried for result in self.evidence(candidate.trial)]
        passed, failed = ([r for r in results if self.judge.outcome(r) == wanted] for wanted in ("pass", "fail"))
        return stopping_band(self.inquiry.recipe, passed, failed)


class Measured(Signal):
    """A signal that needs runs to reach their end."""

    def band(self, tried: Sequence[Candidate]) -> EarlyStopBounds | None:
        return None


class MetricSignal(Measured):
    first_runs = 2  # one run cannot tell noise from none
    is_failure = False

    def __init__(self, inquiry: Inquiry, judge: Judge, name: str) -> None:
        super().__init__(inquiry, judge, Level)
        self.name = name
        self.sign = -1 if inquiry.recipe.higher_is_better(name) else 1

    def raw(self, trial: Trial) -> list[float]:
        whole = (result for result in self.evidence(trial) if result.status != "stopped")
        values = (result.metrics[self.name][-1][1] for result in whole if self.name in result.metrics)
        return [value for value in values if math.isfinite(value)]

    def read(self, tried: Mapping[int, Candidate]) -> dict[int, list[float]]:
        raw = {position: self.raw(candidate.trial) for position, candidate in tried.items()}
        everything = [value for values in raw.values() for value in values]
        medians = [statistics.median(values) for values in raw.values() if values]
        if everything and min(everything) > 0 and max(medians) > LOG_SCALE_FROM * min(medians) > SMALLEST_CHANGE:
            return {position: [self.sign * math.log(value) for value in values] for position, values in raw.items()}
        return {position: [self.sign * value for value in values] for position, values in raw.items()}

    def tolerance(self, samples: Values) -> float:
        return metric_tolerance(samples)


class OutputSignal(Measured):
    """A number for each distinct output. The numbers have no order."""

    first_runs = 2
    is_failure = False

    def read(self, tried: Mapping[int, Candidate]) -> dict[int, list[float]]:
        results = {position: self.evidence(candidate.trial) for position, candidate in sorted(tried.items())}
        stable = StableOutput(results.values())
        texts = {position: [stable.of(result) for result in repeats] for position, repeats in results.items()}
        if any(len(set(repeats)) > 1 for repeats in texts.values()):  # even its length varies
            return {position: [0.0] * len(repeats) for position, repeats in texts.items()}
        numbers: dict[str, float] = {}
        return {
            position: [numbers.setdefault(text, float(len(numbers))) for text in repeats]
            for position, repeats in texts.items()
        }


class TensorSignal(Measured):
    """1 for a run whose recorded tensors differ from those of its peers' run with the same seed."""

    def __init__(
        self,
        inquiry: Inquiry,
        judge: Judge,
        lanes: Sequence[tuple[Device, str | None]] = (),
        baseline: Candidate | None = None,
    ) -> None:
        """The peers are the same build on other devices or in other variants, or else one baseline build."""
        super().__init__(inquiry, judge)
        self.lanes = lanes
        self.baseline = baseline
        self.is_failure = baseline is None
        self._unanswered: set[Trial] = set()

    def peers(self, candidate: Candidate) -> list[Candidate]:
        return [self.baseline] if self.baseline else [candidate.on(*lane) for lane in self.lanes]

    def differences(self, first: Result, second: Result) -> Sequence[Difference] | None:
        if not first.tensors or not second.tensors:
            return ()
        stated = self.inquiry.recipe.tolerance
        tolerance = (stated.rtol, stated.atol) if stated else None
        answer = self.inquiry.peek(Recorded(first=first.tensors, second=second.tensors, tolerance=tolerance))
        return answer.tensors if answer else None

    def values(self, candidate: Candidate) -> list[float]:
        values = []
        for own in self.evidence(candidate.trial):
            others = [r for peer in self.peers(candidate) for r in self.evidence(peer.trial) if r.seed == own.seed]
            compared = [self.differences(other, own) for other in others]
            if None in compared:
                self._unanswered.add(candidate.trial)
            elif any(compared) and not (self.is_pending(candidate) and len(others) < len(self.peers(candidate))):
                values.append(float(any(self.counts(difference) for found in compared for difference in found or ())))
        return values

    def counts(self, difference: Difference) -> bool:
        """A tolerance that the recipe states is the test, even where rounding is all that breaks it."""
        if self.is_failure and difference.culpable == "first":  # the peer's lane reports it
            return False
        return difference.beyond_rounding or bool(self.inquiry.recipe.tolerance and difference.mismatched_share)

    def need(self, candidate: Candidate, runs: int, reason: str, band: EarlyStopBounds | None = None) -> None:
        for each in (candidate, *self.peers(candidate)):
            self.inquiry.need(each, runs, reason)

    def is_pending(self, candidate: Candidate) -> bool:
        trials = [each.trial for each in (candidate, *self.peers(candidate))]
        unstarted = any(not self.inquiry.records_of(t) and t not in self.inquiry.unbuildable for t in trials)
        return candidate.trial in self._unanswered or unstarted or any(map(self.inquiry.is_pending, trials))
