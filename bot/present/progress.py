"""What a run that is still going says of itself: its stage, its range, its probes in hand and its time."""

import math
import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.builds.model import short
from bot.model.finding import Decision, Finding, Search
from bot.model.target import Record, Target
from bot.present.document import Block, Bullets, Code, Paragraph, Strong, as_last_seen
from bot.present.metrics import figure
from bot.present.sentences import say
from bot.present.wording import count, headline, name_of, sentence
from bot.reasons import Reason, reason
from runners.contract import Progress

MAX_IN_HAND = 8
PLURALS = {"nightly": "nightlies", "commit": "commits", "environment": "environments", "release": "releases"}
PROVISIONAL = {
    "regression": "a regression, in {build} at the latest",
    "fixed": "fixed, in {build} at the latest",
    "changed": "behaviour changed, in {build} at the latest",
    "always_fails": "it fails on every build so far",
    "not_reproduced": "not reproduced so far",
}
STAGE_BY_PURPOSE = {
    "reading": "trying readings of the report",
    "replayed": "repeating the original run",
    "screens": "shrinking the script",
    "confirms_smaller": "confirming the smaller script",
    "confirms_test": "confirming the test",
    "locates": "naming the compiler's stage",
    "saves": "saving the files",
    "fills_grid": "loading each build's files",
    "measures": "measuring the models",
    "holds_versions": "installing the models' libraries",
    "traces_layers": "comparing layers",
    "peer": "comparing devices and variants",
    "same_seed": "checking the script's seed",
    "saves_reference": "comparing layers",
    "on_reference": "comparing layers",
}


@dataclass(frozen=True)
class InHand:
    target: Target
    purpose: Reason
    progress: Progress | None = None  # where its runner has been heard

    @property
    def name(self) -> str:
        return name_of(self.target.build, self.target.override, self.target.device, self.target.variant)


@dataclass(frozen=True)
class Now:
    """What a stored finding cannot say: it is saved before the next probes are handed out."""

    seconds: float  # since the run was asked for
    in_hand: Sequence[InHand] = ()
    coarse: bool = False  # for a comment, whose text should not change with every second

    @classmethod
    def of(
        cls, created: float, records: Mapping[str, Record], progress: Mapping[str, Progress], *, coarse: bool = False
    ) -> "Now":
        """With what each probe has said of itself. Both mappings are by the probe's id."""
        going = {probe_id: record for probe_id, record in records.items() if not record.result}
        in_hand = [InHand(each.target, each.purpose, progress.get(probe_id)) for probe_id, each in going.items()]
        return cls(time.time() - created, in_hand, coarse)


def status(finding: Finding, now: Now | None) -> list[Block]:
    absent = [say(each.reason) for each in finding.verdicts if each.reason and each.reason.code == "no_runner"]
    lacking = [f" {sentence(why)}" for why in dict.fromkeys(absent)]
    probe, in_hand = _latest(finding, now), _in_hand(finding, now)
    if (asking := reason("asks_model")) in finding.notes:
        return [Paragraph([Strong("Running."), f" {say(asking)}"])]
    if not probe:
        waited = f", {duration(now.seconds)} so far" if now and not now.coarse else ""
        return [Paragraph([Strong("Queued."), f" Waiting for the list of builds or for a runner{waited}.", *lacking])]
    done = count(sum(decision.outcome is not None for decision in finding.trace), "run")
    so_far = (
        "" if not now else " in under a minute" if now.coarse and now.seconds < 60 else f" in {duration(now.seconds)}"
    )
    sentences = [f"{done} done{so_far}.", _range_left(finding, probe), _estimate(finding, probe)]
    lines = [_line(each) for each in in_hand[:MAX_IN_HAND]]
    lines += [f"and {len(in_hand) - MAX_IN_HAND} more"] if len(in_hand) > MAX_IN_HAND else []
    lines += ["⏳ waiting for a runner or a look-up"] if now and not in_hand else []
    opening = Strong(f"Running: {stage_of(finding, now)}.")
    return [
        *provisional(finding),
        Paragraph([opening, *(f" {each}" for each in sentences if each), *lacking]),
        *[Bullets(lines)] * bool(lines),
    ]


def last_output(now: Now | None) -> list[Block]:
    blocks: list[Block] = []
    for probe in now.in_hand[:MAX_IN_HAND] if now else ():
        if probe.progress and probe.progress.output:
            blocks += [Paragraph([f"The last output of {probe.name}:"]), Code(as_last_seen(probe.progress.output))]
    return blocks


def provisional(finding: Finding) -> list[Block]:
    """The build that it names may still move back, while others in between have not run."""
    if finding.decided:
        return [Paragraph(headline(finding))]
    if not (verdict := finding.provisional):
        return []
    named = verdict.first_fixed if verdict.kind == "fixed" else verdict.after or verdict.newest
    build = f"{finding.package or ''} {short(named or '')}".strip()
    words = PROVISIONAL[verdict.kind].format(build=build)
    return [Paragraph([Strong(f"Provisional: {words}."), " Further runs may overturn this."])]


def stage_of(finding: Finding, now: Now | None) -> str:
    probe = _latest(finding, now)
    if not probe:
        return "queued"
    if stage := STAGE_BY_PURPOSE.get(probe.purpose.code):
        return stage
    if (twist := probe.target.override) and not twist.binaries:
        swaps = twist.pinned or twist.swapped is not None
        return "searching the dependencies" if swaps else "trying the dependencies of other days"
    if finding.mode == "check":
        return "comparing the change with its base"
    search = _search(finding, probe)
    return f"searching the {plural(search.kind) if search else 'builds'}"


def plural(kind: str) -> str:
    return PLURALS.get(kind, "builds")


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{max(0, round(seconds))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join([f"{hours} h"] * bool(hours) + [f"{minutes} min"] * bool(minutes))


def _in_hand(finding: Finding, now: Now | None) -> Sequence[InHand]:
    return now.in_hand if now else [_traced(each) for each in finding.trace if not each.outcome]


def _traced(decision: Decision) -> InHand:
    return InHand(Target(decision.build, decision.device, decision.variant, decision.twist), decision.reason)


def _latest(finding: Finding, now: Now | None) -> InHand | None:
    in_hand = _in_hand(finding, now)
    return in_hand[-1] if in_hand else _traced(finding.trace[-1]) if finding.trace else None


def _line(probe: InHand) -> str:
    line = f"⏳ {probe.name} {say(probe.purpose)}"
    if not probe.progress:
        return line
    values = [f"{name} {figure(value)}" for name, value in probe.progress.metrics.items()]
    return f"{line}: {', '.join([probe.progress.stage, *values])}"


def _search(finding: Finding, probe: InHand) -> Search | None:
    """The finest on the probe's device and variant. A bug's start and its fix are searched at once: of those, any
    that has not ended."""
    column = probe.target.device, probe.target.variant
    own = [each for each in finding.searches if (each.device, each.variant) == column]
    going = [each for each in own[1:] if not each.boundaries or not all(step.settled for step in each.boundaries)]
    return next(iter(going or own[::-1]), None)


def _suspects(probe: InHand) -> int:
    """Of a dependency's releases, which only the probe's purpose counts."""
    splits = probe.target.override and probe.purpose.code == "splits"
    return int(float(str(probe.purpose.facts["figure"]))) if splits else 0


def _range_left(finding: Finding, probe: InHand) -> str:
    search = _search(finding, probe)
    if not search or search.size < 2 or finding.mode == "check":
        return ""
    if not search.boundaries:
        return f"The range has {search.size} {plural(search.kind)}, from {' to '.join(map(short, search.ends))}."
    gaps = []
    for boundary in [each for each in search.boundaries if not each.settled] or search.boundaries:
        suspects = search.tried[boundary.after] - search.tried[boundary.before]
        left = f" ({suspects} {plural(search.kind)} left)" if suspects > 1 else ""
        gaps.append(f"between {short(boundary.before)} and {short(boundary.after)}{left}")
    dependency = f" {_suspects(probe)} releases of the dependency are left." if _suspects(probe) else ""
    return f"So far {'changes lie' if gaps[1:] else 'the change lies'} {', and '.join(gaps)}.{dependency}"


def _estimate(finding: Finding, probe: InHand) -> str:
    """Noise, and ends that may turn out to agree, make it less sure."""
    search, took = _search(finding, probe), [decision.seconds for decision in finding.trace if decision.outcome]
    aside = probe.target.override or probe.purpose.code in STAGE_BY_PURPOSE
    if not took or (search and not aside and not search.seconds_left and len(search.tried) < 2):
        return "An estimate follows once a build has run."
    if search and search.seconds_left and not aside:
        sure = search.boundaries and not search.noisy
        return f"{'About' if sure else 'Very roughly'} {_rounded(search.seconds_left)} more for this stage."
    if suspects := _suspects(probe):
        return f"About {_rounded(math.ceil(math.log2(suspects)) * max(took[-3:]))} more for this stage."
    return f"Each run takes about {_rounded(statistics.fmean(took))}."


def _rounded(seconds: float) -> str:
    unit = 1 if seconds < 10 else 5 if seconds < 60 else 60 if seconds < 1200 else 600
    return duration(max(1, round(seconds / unit) * unit))
