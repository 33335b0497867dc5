"""One pass of a search over what is known. It collects what the search wants next."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any, cast

from bot.builds.model import Build
from bot.search.questions import Answer, Question
from bot.search.task import Record, Task, Trial
from runners.contract import Dataset, Device, EarlyStopBounds, Environment, Model, Probe, Result

SAME_SEED = "the same seed again"


class Unanswered(Exception):
    """This part of the search cannot go on until a question has its answer."""


class Unbuildable(Exception):
    """No probe is needed to know that the build is unavailable."""


@dataclass(frozen=True)
class Candidate:
    """A trial, and how to make its environment should it be wanted."""

    trial: Trial
    build: Build
    environment_for: Callable[[Device, str | None], Environment]
    wheel_for: Callable[[Device], object] | None = None  # raises `Unbuildable` sooner than making it all would

    def environment(self) -> Environment:
        return self.environment_for(self.trial.device, self.trial.variant)

    def on(self, device: Device, variant: str | None) -> "Candidate":
        return replace(self, trial=self.trial._replace(device=device, variant=variant))

    def twisted(self, twist: str, **changes: Any) -> "Candidate":
        """The same build in an altered environment."""
        return Candidate(
            self.trial._replace(twist=twist),
            self.build,
            lambda device, variant: self.environment_for(device, variant).model_copy(update=changes),
        )


@dataclass(frozen=True)
class Want:
    record: Record
    band: EarlyStopBounds | None = None
    watch: bool = False
    reference: str | None = None

    def probe(self, task: Task, run_id: str, probe_id: str) -> Probe:
        recipe, trial = task.recipe, self.record.trial
        # Tensors are compared run by run, so their seeds pair up. Statistics want every seed to differ.
        repeat = 0 if trial.twist == SAME_SEED else self.record.repeat
        offset = 0 if recipe.records_tensors or self.watch else sum(n * b for n, b in enumerate(repr(trial).encode()))
        return Probe(
            id=probe_id,
            run_id=run_id,
            environment=self.record.environment,
            device=trial.device,
            script=recipe.script,
            command=recipe.command,
            env=recipe.variants[trial.variant].env if trial.variant else {},
            seed=(task.seed + offset * 1009 + repeat) % 2**31,
            timeout=recipe.timeout,
            fails_with=recipe.fails_with,
            patterns={name: metric.pattern for name, metric in recipe.metrics.items() if metric.pattern},
            data={
                name: Dataset(folder=data.folder, url=data.url, sha256=data.sha256 and data.sha256.lower())
                for name, data in recipe.data.items()
            },
            commit_file=task.profile.commit_file,
            timed=recipe.measures_time,
            band=self.band,
            watch=self.watch,
            reference=self.reference,
        )


@dataclass
class Inquiry:
    task: Task
    records: Sequence[Record]
    answers: Mapping[str, Model]
    slots: int = 1  # probes that can run at once
    machines: int = 1  # builds that can be made at once without slowing each other
    cached: Set[str] = frozenset()  # addresses of wheels that some runner has installed
    expired: bool = False
    wants: list[Want] = field(default_factory=list)
    questions: dict[str, Question[Any]] = field(default_factory=dict)
    out_of_budget: bool = False
    unbuildable: dict[Trial, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.recipe = self.task.recipe
        self._by_trial: dict[Trial, list[Record]] = defaultdict(list)
        for record in self.records:
            self._by_trial[record.trial].append(record)
        self._wanted: dict[Trial, int] = defaultdict(int)
        self._replayed = dict(self.task.replays)

    @property
    def busy(self) -> bool:
        waiting = not self.expired and any(record.result is None for record in self.records)
        return bool(self.wants or self.questions or waiting)

    def records_of(self, trial: Trial) -> list[Record]:
        return self._by_trial.get(trial, [])

    def results(self, trial: Trial) -> list[Result]:
        return [record.result for record in self.records_of(trial) if record.result]

    def is_pending(self, trial: Trial) -> bool:
        return any(record.result is None for record in self.records_of(trial))

    def peek(self, question: Question[Answer]) -> Answer | None:
        key = question.key
        if key not in self.answers and not self.expired:
            self.questions[key] = question
        return cast(Answer | None, self.answers.get(key))

    def ask(self, question: Question[Answer]) -> Answer:
        if (answer := self.peek(question)) is None:
            raise Unanswered
        return answer

    def need(
        self, candidate: Candidate, runs: int, reason: str, band: EarlyStopBounds | None = None, **watching: Any
    ) -> None:
        """Wants as many probes as the trial is short of `runs`."""
        trial = candidate.trial
        for repeat in range(len(self.records_of(trial)) + self._wanted[trial], runs):
            if self.expired or len(self.records) + len(self.wants) >= self.task.max_probes:
                self.out_of_budget = True
                return
            try:
                environment = self._environment(candidate)
            except Unbuildable as why:
                self.unbuildable[trial] = str(why)
                return
            except Unanswered:
                return
            self._wanted[trial] += 1
            record = Record(trial=trial, repeat=repeat, reason=reason, environment=environment)
            # The second run always goes to its end, so a boundary never rests on stopped runs alone.
            self.wants.append(Want(record, None if repeat == 1 else band, **watching))

    def _environment(self, candidate: Candidate) -> Environment:
        for record in self.records_of(candidate.trial):
            if record.result and record.result.python and not record.environment.conda:
                return locked(record.environment, record.result)
        return self._replayed.get(candidate.trial) or candidate.environment()


def locked(environment: Environment, result: Result) -> Environment:
    """Exactly what a probe ran on, whatever the index says by now."""
    return environment if environment.interpreter else environment.model_copy(update={"lock": result.packages})
