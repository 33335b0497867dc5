"""What the stages establish. A finding is made of this and nothing else."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.bisect.policy import Costs, Policy
from bot.bisect.samples import ChangePoint, Estimate, Samples
from bot.builds.model import Catalog
from bot.model.finding import Cell, Comparison, Culprit, Minimal, PackageChange
from bot.model.lookups import Divergence
from bot.model.target import Candidate, Target
from bot.oracles.oracle import Oracle
from bot.reasons import Reason, reason
from bot.recipe.claims import Reading
from bot.targets.requirements import why_unbuildable
from runners.contract import CompilerStage, Device

Sides = tuple[Candidate, Candidate]  # the good one, then the bad one


@dataclass(frozen=True)
class BuildRange:
    """The builds that a task is about, oldest first. A position is an index into `candidates`."""

    candidates: Sequence[Candidate]
    named: tuple[int, ...] = ()  # positions that must be run
    reported: int | None = None
    open_ended: bool = False  # no range was asked for, so the search moves outward from the named builds
    ends_only: bool = False  # the claim is about the two ends, so nothing else stands in for them
    seeks_fix: bool | None = None  # where a good and a bad end are named: whether the bad one is the older
    catalog: Catalog | None = None
    limits: tuple[Reason, ...] = ()  # what it was meant to hold, and does not
    doubt: Reason | None = None  # why it proves nothing if its two ends agree
    reading: Reading | None = None  # of a report, where the targets do not run the recipe's own script


@dataclass(frozen=True)
class Segment:
    """Neighbouring builds with evidence, and no change point between them."""

    positions: list[int]
    level: float


@dataclass(frozen=True)
class Bisection:
    """What one oracle sees along one line of candidates, given the results so far."""

    oracle: Oracle
    candidates: Sequence[Candidate]
    tried: Mapping[int, Candidate]
    samples: Samples
    costs: Costs
    policy: Policy
    estimate: Estimate = field(default_factory=Estimate)
    overlaid_sides: tuple[int, ...] = ()  # of narrowed change points: they have only been laid over a template

    @cached_property
    def points(self) -> list[ChangePoint]:
        return sorted(self.estimate.change_points, key=lambda point: point.before)

    @cached_property
    def seen(self) -> list[int]:
        """The positions that gave evidence."""
        return sorted(self.samples.values)

    @property
    def ran(self) -> list[Candidate]:
        return [self.candidates[at] for at in self.seen]

    @cached_property
    def segments(self) -> list[Segment]:
        """Builds inside a change point that is not yet narrowed belong to neither side."""
        edges = [-1, *(edge for point in self.points for edge in (point.before, point.after)), len(self.candidates)]
        spans = zip(edges[::2], edges[1::2], strict=True)
        groups = [[at for at in self.seen if low <= at <= high] for low, high in spans]
        return [Segment(group, statistics.fmean(self.values_at(group))) for group in groups if group]

    def values_at(self, positions: Sequence[int]) -> list[float]:
        return [value for at in positions for value in self.samples.values[at]]

    def label(self, position: int) -> str:
        return self.candidates[position].target.build

    def sides(self, point: ChangePoint) -> Sides:
        before, after = self.candidates[point.before], self.candidates[point.after]
        return (before, after) if point.rising or self.oracle.scale == "identity" else (after, before)

    def why_absent(self, position: int) -> Reason:
        evidence, candidate = self.oracle.evidence, self.candidates[position]
        results = evidence.results(candidate.target)
        why = self.oracle.observe(results[-1]).detail if results else why_unbuildable(evidence, candidate)
        return why or reason("no_value")


@dataclass(frozen=True)
class Cause:
    """How far a boundary was followed."""

    culprit: Culprit | None = None
    remarks: tuple[Reason, ...] = ()
    notes: tuple[Reason, ...] = ()  # what a culprit takes for granted
    compare_url: str | None = None
    changes: tuple[PackageChange, ...] = ()  # between the environments of the two sides
    bisections: tuple[Bisection, ...] = ()  # over nightlies and commits
    commits: tuple[Candidate, Candidate] | None = None  # the culprit's parent, and the culprit
    closer: Mapping[str, str] = field(default_factory=dict)  # for each side's build, the one to name in its place
    dependency_sides: tuple[Candidate, ...] = ()  # one build with two neighbouring releases of a dependency


@dataclass(frozen=True)
class DeviceResult:
    """For one device and variant."""

    device: Device
    variant: str | None
    range: BuildRange | None = None
    bisection: Bisection | None = None  # the one that the verdict is read from
    finished: bool = True  # it had all the probes that it wanted
    objection: Reason | None = None  # why no verdict can rest on the bisection
    worse_than_peer: Reason | None = None
    other_day: Bisection | None = None  # one build, which differs with the dependencies of another day
    exhaustive: bool = False  # no stage has anything more to try, so what is unproven stays so
    listed: tuple[Bisection, ...] = ()  # those whose change points the finding lists
    failing: frozenset[Target] = frozenset()  # passed as scripts, and failed by a metric or a tensor
    also_shown: tuple[Candidate, ...] = ()
    cause: Cause = field(default_factory=Cause)
    fix: Cause = field(default_factory=Cause)
    spent: Reason | None = None  # the budget that ran out

    @property
    def oracle(self) -> Oracle | None:
        deciding = self.other_day or self.bisection
        return deciding.oracle if deciding else None


@dataclass(frozen=True)
class Investigation:
    results: tuple[DeviceResult, ...]
    lead: int = 0  # the result whose verdict is the run's
    comparisons: tuple[Comparison, ...] = ()
    divergence: Divergence | None = None
    minimal: Minimal | Reason | None = None  # or why there is none
    stage: CompilerStage | None = None
    decided: bool = False  # what still runs only explains the verdict
    accuracy: tuple[Cell, ...] = ()
