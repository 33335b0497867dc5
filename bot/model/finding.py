"""What a run ends in. With its reasons put into words this is the `--json` output, so fields are only ever added."""

from typing import Literal

from pydantic import ConfigDict, Field

from bot.builds.model import ChangedLine
from bot.model.lookups import Difference, Divergence
from bot.model.target import Override, Target
from bot.reasons import Reason
from bot.recipe.accuracy import cell_name
from bot.recipe.drafted import Drafted
from bot.recipe.errors import NoScript
from bot.recipe.settings import VerdictKind
from runners.contract import CompilerStage, Curve, Device, Model

# `differs`: neither what a report complains of, nor known to be right.
Outcome = Literal["pass", "fail", "differs", "other_failure", "unavailable"]
Unjudged = Literal["traced", "screened", "set_aside"]  # probes that are no evidence for the verdict
MAX_COMPARISONS = 12
PRECEDENCE: tuple[VerdictKind, ...] = (
    "regression",
    "always_fails",
    "fixed",
    "changed",
    "inconclusive",
    "not_reproduced",
)


class Verdict(Model):
    kind: VerdictKind
    last_good: str | None = None
    first_bad: str | None = None
    first_fixed: str | None = None
    reason: Reason | None = None
    device: Device = "cpu"
    variant: str | None = None
    confidence: float | None = None
    oldest: str | None = None  # of the builds that gave evidence
    newest: str | None = None
    limits: tuple[Reason, ...] = ()  # what the verdict does not cover
    changed_between: tuple[str, str] | None = None  # for `changed`, whichever of the two is the better

    @property
    def before(self) -> str | None:
        return self.changed_between[0] if self.changed_between else self.last_good

    @property
    def after(self) -> str | None:
        return self.changed_between[1] if self.changed_between else self.first_bad


class Culprit(Model):
    kind: Literal["commit", "range", "dependency"]
    commit: str | None = None
    subject: str | None = None
    pull_request: int | None = None
    commits: tuple[str, ...] | None = None
    ranked: tuple[str, ...] = ()  # where `commits` are the native ones of a range: the likeliest first
    package: str | None = None
    good: str | None = None
    bad: str | None = None
    together_with: tuple[str, ...] = ()  # other dependencies that must move too
    confidence: float | None = None
    fixes: bool = False  # it ends the symptom
    lines: tuple[ChangedLine, ...] = ()  # of those that the commit changes, the ones that the script runs


class Summary(Model):
    """One metric over the repeats of one row."""

    mean: float
    spread: float | None = None
    runs: int
    reference: str | None = None
    change: float | None = None
    beyond_noise: bool | None = None  # None: too few runs to say
    curve: Curve = Field(default_factory=list)  # of one run that has the row's outcome
    values: tuple[float, ...] = ()  # of each run that went to its end
    thinned_from: str | None = None  # where `curve` is thinned, the whole one's fingerprint


class Row(Model):
    build: str
    device: Device
    variant: str | None
    outcome: Outcome
    runs: int
    metrics: dict[str, Summary] = Field(default_factory=dict)
    failures: int = 0
    kind: str = "release"
    yanked: bool = False
    twist: Override | None = None
    detail: Reason | None = None
    python: str | None = None
    device_seen: str | None = None
    stopped_early: int = 0

    @property
    def target(self) -> Target:
        return Target(self.build, self.device, self.variant, self.twist)


class Boundary(Model):
    device: Device
    variant: str | None
    kind: Literal["broke", "fixed", "worse", "better", "changed"]
    before: str
    after: str
    confidence: float
    settled: bool = True
    metric: str | None = None
    levels: tuple[float, float] | None = None  # a metric's means, or a flaky symptom's rates


class Search(Model):
    """One line of builds, oldest first, and how far it has been searched."""

    device: Device
    variant: str | None
    kind: str  # of most of its builds
    size: int
    ends: tuple[str, str]
    tried: dict[str, int]  # each build's position in the line
    boundaries: tuple[Boundary, ...] = ()
    metric: str | None = None
    compares: bool = False  # a build whose runs all pass may fail beside the others
    noisy: bool = False
    seconds_left: float | None = None  # an estimate, while it goes on


class Bound(Model):
    """What the recipe allows a metric's last value to be."""

    metric: str
    min: float | None = None
    max: float | None = None


class Comparison(Model):
    first: str
    second: str
    difference: Difference


class PackageChange(Model):
    package: str
    good: str | None
    bad: str | None
    unused: bool = False  # the script never loaded it, or it serves a device that the script did not run on


class Decision(Model):
    build: str
    device: Device
    variant: str | None
    twist: Override | None
    reason: Reason
    outcome: Outcome | Unjudged | None  # None while it runs
    seconds: float
    metrics: dict[str, float] = Field(default_factory=dict)  # the last value of each
    overlaid: bool = False  # the commit's files were laid over another build


class Observed(Model):
    build: str
    value: Reason | None = None
    pictures: tuple[str, ...] = ()  # the hashes of PNG files


class Shown(Model):
    """What a report says of one statement, beside what the builds gave."""

    statement: str | None = None
    reported: str | None = None
    expected: str | None = None
    observed: tuple[Observed, ...] = ()


class Minimal(Model):
    """The smallest script found. Both it and its test run without reprobot, and fail only where the symptom is."""

    script: str
    test: str
    lines: tuple[int, int]  # before and after, without blank ones
    confirmed: bool = False  # in fresh processes; a run that was stopped has only screened it
    tested: bool = False  # pytest has failed the test on the bad build, and passed it on the good one
    cut_short: bool = False  # the budget ran out first
    backend: str | None = None  # the first of the compiler's that fails


class Cell(Model):
    """Of an accuracy table."""

    model: str
    mode: str
    build: str
    device: Device
    outcome: Outcome | None = None  # None while it waits
    error: float | None = None  # the root mean square distance from float64, over float64's own
    agreement: float | None = None  # the share of top-1 answers that are float64's
    top1: float | None = None  # the share that are right, given labelled images
    seconds: float | None = None
    detail: Reason | None = None
    known: bool = False  # it is listed as a known failure
    layer: str | None = None  # the first that departs
    layer_type: str | None = None
    departs: str | None = None  # what of that layer, such as its output

    @property
    def name(self) -> str:
        return cell_name(self.model, self.mode, self.device)


class Finding(Model):
    model_config = ConfigDict(serialize_by_alias=True, populate_by_name=True)

    schema_version: int = Field(1, alias="schema")
    run_id: str
    verdict: Verdict
    provisional: Verdict | None = None  # while it runs: the verdict if every repeat agrees
    decided: bool = False  # while it runs: the verdict is confirmed, and is being explained
    against_eager: Reason | None = None  # how a compiled call departs from its original
    stage: CompilerStage | None = None
    culprit: Culprit | None = None
    fix: Culprit | None = None  # what ended the symptom
    minimal: Minimal | None = None
    accuracy: tuple[Cell, ...] = ()
    rows: tuple[Row, ...] = ()
    boundaries: tuple[Boundary, ...] = ()
    verdicts: tuple[Verdict, ...] = ()  # for every device and variant
    done: bool = True
    mode: str = "run"
    name: str | None = None
    package: str | None = None
    symptom: Reason | None = None
    failure: str | None = None  # a failing probe's output
    outputs: tuple[str, str] | None = None  # for `changed`: the old and the new
    shown: Shown | None = None
    script: str | None = None  # as it ran, where it was read from a report
    draft: Drafted | None = None  # where a language model wrote it
    assertion: str | None = None  # what to add to a script that checks nothing
    environment_difference: tuple[PackageChange, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    departure: Divergence | None = None
    compare_url: str | None = None
    web_url: str | None = None
    remarks: tuple[Reason, ...] = ()  # what the bisect or the swaps found short of a culprit
    notes: tuple[Reason, ...] = ()  # what was taken from the report, assumed or relaxed
    trace: tuple[Decision, ...] = ()
    searches: tuple[Search, ...] = ()  # for each device and variant, the coarsest first
    bounds: tuple[Bound, ...] = ()

    @property
    def refusal(self) -> NoScript | None:
        """A report that had no script, and got none, is answered as it is without a drafter."""
        why = self.verdict.reason
        return NoScript.of(why) if self.done and why and why.code == "no_script" else None


def check_outcome(finding: Finding) -> VerdictKind:
    """For a proposed change, a break in any variant counts, and a device that could not run is never green."""
    kinds = [verdict.kind for verdict in (finding.verdict, *finding.verdicts)]
    grave: tuple[VerdictKind, ...] = ("regression", "inconclusive")
    return next((kind for kind in grave if kind in kinds), finding.verdict.kind)
