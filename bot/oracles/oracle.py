"""The one interface of oracles. An oracle says what a result shows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

from bot.bisect.noise import Values
from bot.model.evidence import Evidence
from bot.model.finding import Outcome, Shown
from bot.model.lookups import Lookup
from bot.model.target import Candidate, Target
from bot.reasons import Reason
from bot.shrink.checks import Check
from runners.contract import EarlyStopBounds, Result

# failure: 1 where a run shows the symptom, else 0. level: a measure, where higher is worse.
# identity: equal numbers mean equal behaviour, and none is known to be the better.
Scale = Literal["failure", "level", "identity"]


class Fit(IntEnum):
    """How well a symptom matches what is claimed. The best one is taken."""

    UNSEEN = 0  # only a search of its own can tell whether builds differ in it
    UNCLAIMED_CHANGE = 1
    MENDED = 2  # the report says what should happen, and every build does that
    THROUGHOUT = 3  # every build shows what the report complains of
    REPORTED_CHANGE = 4  # some builds show what it pasted, and nothing says what is right
    UNCLAIMED_ERROR = 5
    DIRECTED = 6  # both the wrong and the right behaviour are seen
    REPORTED_ERROR = 7  # or any failure of a script that must pass
    REFERENCE = 8  # eager shows which side is right, whatever the words and the exit status say


@dataclass(frozen=True)
class Circumstances:
    """What a stage knows of the builds that it shows to the oracles."""

    reported: str | None = None  # the build that is said to fail
    asked_for: bool = False  # somebody named them; otherwise the older ones were the search's idea
    reporters_day: bool = False  # they have the dependencies of the day that the report names


@dataclass(frozen=True)
class Observation:
    outcome: Outcome
    detail: Reason | None = None


class Oracle:
    """Most oracles define only `find` and `observe`. One that compares builds with each other defines `values`."""

    scale: Scale = "failure"
    first_runs = 1  # of each end, before the two are compared
    marks_builds = False  # it fails whole builds, whose runs `observe` passes one by one
    metric: str | None = None
    fit = Fit.UNSEEN
    objection: Reason | None = None  # why no verdict can rest on it
    explanation: Reason | None = None  # why what the report shows is no bug
    circumstances = Circumstances()

    def __init__(self, evidence: Evidence, base: "Oracle | None" = None) -> None:
        """`base` is the oracle that has already said which runs worked."""
        self.evidence = evidence
        self.recipe = evidence.recipe
        self.base = base or self
        self._outcomes: dict[int, Outcome] = {}

    @classmethod
    def find(cls, base: "Oracle", ran: Sequence[Candidate]) -> Sequence["Oracle"]:
        """The oracles of this kind that have something to judge in these builds, which are oldest first."""
        return []

    def observe(self, result: Result) -> Observation:
        return self.base.observe(result)

    def values(self, tried: Mapping[int, Candidate]) -> dict[int, list[float]]:
        """For each position, a number on the oracle's scale for each run that is evidence."""
        return {
            position: [float(self.outcome(result) == "fail") for result in self.usable(candidate.target)]
            for position, candidate in tried.items()
        }

    def tolerance(self, values: Values) -> float:
        """Values that are closer are equal."""
        return 0

    def measures(self, target: Target) -> list[float]:
        """For a level: the runs' values, in the units that people know."""
        return []

    def shown(self, result: Result) -> str | None:
        """What to show of each side where behaviour changes."""
        return result.stdout

    def claimed(self) -> Shown | None:
        """What the report says of the statement that is judged."""
        return None

    def checks(self, script: str, good: Candidate | None, bad: Candidate) -> list[Check]:
        """Ways to make the script fail on this symptom under plain Python, the most readable first."""
        return []

    def peers(self, candidate: Candidate) -> list[Candidate]:
        """What must run beside a candidate before it can be judged."""
        return []

    def lookups(self, candidate: Candidate) -> list[Lookup[Any]]:
        """What must still be looked up before it can be judged."""
        return []

    def early_stop(self, tried: Sequence[Candidate]) -> EarlyStopBounds | None:
        return None

    def outcome(self, result: Result) -> Outcome:
        if id(result) not in self._outcomes:  # the evidence keeps each result alive
            self._outcomes[id(result)] = self.observe(result).outcome
        return self._outcomes[id(result)]

    def usable(self, target: Target) -> list[Result]:
        return [
            result for result in self.evidence.results(target) if self.outcome(result) in ("pass", "fail", "differs")
        ]

    def results(self, candidates: Iterable[Candidate]) -> list[Result]:
        return [result for candidate in candidates for result in self.evidence.results(candidate.target)]
