"""One device and variant: what it is about, and its verdict."""

from dataclasses import dataclass, field

from bot.search import lanes, verdicts
from bot.search.candidates import Candidates
from bot.search.finding import PRECEDENCE, Verdict
from bot.search.inquiry import Candidate, Inquiry, Unanswered
from bot.search.lanes import Lane
from bot.search.questions import Runners
from bot.search.signals import Signal
from bot.search.subjects import NothingToRun, Subject, subject_of
from bot.search.survey import Scope
from runners.contract import Device


@dataclass
class Study:
    """One device and variant."""

    verdict: Verdict
    candidates: Candidates
    subject: Subject | None = None
    lane: Lane | None = None
    shown: list[Candidate] = field(default_factory=list)


def study_lane(inquiry: Inquiry, device: Device, variant: str | None) -> Study:
    candidates = Candidates(inquiry, device, variant)
    try:
        if device != "cpu" and not inquiry.ask(Runners(device=device)).offered:
            raise NothingToRun(f"no runner offers {device}")
        subject = subject_of(candidates)
        if any(not inquiry.results(trial) for trial, _ in inquiry.task.replays):
            raise Unanswered
    except (NothingToRun, Unanswered) as why:
        return Study(Verdict(kind="inconclusive", reason=str(why) or None, device=device, variant=variant), candidates)
    if inquiry.recipe.environments and not inquiry.task.proposal:
        lane = _compare_environments(inquiry, subject.line)
    else:
        lane = lanes.examine(inquiry, subject.line, subject.scope)
    if lane.settled and subject.scope.ends_only:
        _check_ends(lane, subject)
    walk = lane.walk
    shown = [
        candidate
        for at, candidate in enumerate(subject.line)
        if inquiry.records_of(candidate.trial)
        or at in subject.scope.named
        or (not subject.scope.open_ended and len(subject.line) <= 2 * len(walk.tried) + 12)
    ]
    return Study(lane.verdict, candidates, subject, lane, shown)


def _compare_environments(inquiry: Inquiry, line: list[Candidate]) -> Lane:
    """They have no order. Each is compared with the first that gives evidence, and the better one is the good one."""
    for candidate in line:
        inquiry.need(candidate, 1, "was asked for")
    judge = lanes.judge_for(inquiry, line, Scope(()))
    usable = [candidate for candidate in line if Signal(inquiry, judge).evidence(candidate.trial)]
    if len(usable) < 2 or any(not inquiry.results(c.trial) and inquiry.is_pending(c.trial) for c in line):
        lane = lanes.examine(inquiry, line, Scope(tuple(range(len(line))), ends_only=True))
        if lane.verdict.kind != "inconclusive":
            lane.verdict = verdicts.verdict(
                lane.walk, "inconclusive", reason="fewer than two environments gave evidence"
            )
        return lane
    pairs = []
    for other in usable[1:]:
        pair = lanes.examine(inquiry, [usable[0], other], Scope((0, 1), ends_only=True))
        if pair.verdict.kind == "fixed":
            pair = lanes.examine(inquiry, [other, usable[0]], Scope((0, 1), ends_only=True))
        pairs.append(pair)
    lead = min(pairs, key=lambda pair: PRECEDENCE.index(pair.verdict.kind))
    absent = [candidate.trial.build for candidate in line if candidate not in usable]
    if absent and lead.verdict.kind in ("not_reproduced", "always_fails"):
        reason = f"the others agree, but {' and '.join(absent)} gave no evidence"
        lead.verdict = verdicts.verdict(lead.walk, "inconclusive", reason=reason)
    lead.settled = all(pair.settled for pair in pairs)
    lead.failing = {trial for pair in pairs for trial in pair.failing}
    lead.boundaries = [boundary for pair in pairs for boundary in pair.boundaries]
    return lead


def _check_ends(lane: Lane, subject: Subject) -> None:
    """A claim about two named ends needs evidence from both, in the direction that was claimed."""
    walk, kind = lane.walk, lane.verdict.kind
    missing = [at for at in (0, len(subject.line) - 1) if at not in walk.samples]
    reason = None
    if missing and walk.samples:
        reason = (
            f"{verdicts.short(walk.label(missing[-1]))} gave no evidence: {verdicts.explain_absence(walk, missing[-1])}"
        )
    elif subject.seeks_fix is not None and kind in ("always_fails", "not_reproduced"):
        how = "both fail" if kind == "always_fails" else "both pass, and nothing differs beyond the noise"
        lane.verdict = lane.verdict.model_copy(update={"reason": f"there is nothing to bisect: the two ends {how}"})
    elif subject.seeks_fix is not None and kind == ("regression" if subject.seeks_fix else "fixed"):
        reason = "the end named `good` is the worse one; swap `good` and `bad`"
    if reason:
        lane.verdict = verdicts.verdict(walk, "inconclusive", reason=reason)
        lane.step = lane.sides = None
