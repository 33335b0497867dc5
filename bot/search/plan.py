"""The one entry to the search: from all that is known to a finding, and to what is wanted next."""

from dataclasses import dataclass, field
from typing import Literal

from bot.builds.model import Build
from bot.search import diagnosis, lanes, verdicts
from bot.search.bisect import Bisect
from bot.search.blame import Blame, blame
from bot.search.candidates import Candidates
from bot.search.finding import PRECEDENCE, Decision, Finding, Outcome, Row, Verdict
from bot.search.inquiry import Candidate, Inquiry, Unanswered
from bot.search.lanes import Lane
from bot.search.notes import notes_on
from bot.search.questions import Runners
from bot.search.signals import OutputSignal, Signal
from bot.search.subjects import NothingToRun, Subject, subject_of
from bot.search.survey import Scope
from bot.search.symptoms import Judge
from bot.search.table import rows_of
from bot.search.task import Record
from runners.contract import Device, Environment

FAILURE_CHARS = 3000


@dataclass
class _Study:
    """One device and variant."""

    verdict: Verdict
    candidates: Candidates
    subject: Subject | None = None
    lane: Lane | None = None
    shown: list[Candidate] = field(default_factory=list)


def investigate(inquiry: Inquiry, run_id: str) -> Finding:
    """Valid for any set of results. Leaves the next probes and questions in `inquiry`."""
    _replay_first(inquiry)
    recipe = inquiry.recipe
    studies = [_study(inquiry, device, variant) for device in recipe.devices for variant in recipe.variant_names]
    first_variant = [study for study in studies if study.verdict.variant == recipe.variant_names[0]]
    lead = min(first_variant, key=lambda study: PRECEDENCE.index(study.verdict.kind))
    fields: dict[str, object] = {}
    settled = all(study.lane is None or study.lane.settled for study in first_variant)
    if lead.lane and lead.subject and (settled or inquiry.out_of_budget):
        if settled and lead.subject.catalog and not lead.subject.scope.ends_only:
            lanes.try_other_dates(lead.lane, lead.subject.scope)
            lead.verdict = lead.lane.verdict
            lead.shown += lead.lane.shown
        fields = _find_cause(lead, lead.lane, lead.subject)
        fields |= {"comparisons": diagnosis.comparisons(lead.lane), "departure": diagnosis.first_departure(lead.lane)}
    if inquiry.out_of_budget and not inquiry.busy:
        spent = f"{inquiry.task.max_hours:g} hours" if inquiry.expired else f"{inquiry.task.max_probes} probes"
        limits = (*lead.verdict.limits, f"The run reached its limit of {spent}.")
        lead.verdict = lead.verdict.model_copy(update={"limits": limits})
    return Finding.model_validate(
        {
            "run_id": run_id,
            "done": not inquiry.busy,
            "mode": inquiry.task.mode,
            "name": inquiry.task.name,
            "package": recipe.package,
            "web_url": inquiry.task.web_url or inquiry.task.profile.source,
            "verdict": lead.verdict,
            "verdicts": [study.verdict for study in studies],
            "rows": [row for study in studies for row in _rows(study, lead)],
            "boundaries": [boundary for study in studies if study.lane for boundary in study.lane.boundaries],
            "notes": notes_on(inquiry, lead.lane),
            "trace": _trace(inquiry, studies),
            **(_evidence(lead.lane) if lead.lane else {}),
            **fields,
        }
    )


def _replay_first(inquiry: Inquiry) -> None:
    for trial, environment in inquiry.task.replays:

        def exact(*_: object, environment: Environment = environment) -> Environment:
            return environment

        inquiry.need(Candidate(trial, Build(label=trial.build, kind="release"), exact), 1, "was in the original run")


def _study(inquiry: Inquiry, device: Device, variant: str | None) -> _Study:
    candidates = Candidates(inquiry, device, variant)
    try:
        if device != "cpu" and not inquiry.ask(Runners(device=device)).offered:
            raise NothingToRun(f"no runner offers {device}")
        subject = subject_of(candidates)
        if any(not inquiry.results(trial) for trial, _ in inquiry.task.replays):
            raise Unanswered
    except (NothingToRun, Unanswered) as why:
        return _Study(Verdict(kind="inconclusive", reason=str(why) or None, device=device, variant=variant), candidates)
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
    return _Study(lane.verdict, candidates, subject, lane, shown)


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


def _find_cause(study: _Study, lane: Lane, subject: Subject) -> dict[str, object]:
    """A dependency if swapping shows one; else, where asked for, the nightly and the commit."""
    task, signal, step = study.candidates.task, lane.walk.signal, lane.step
    if not lane.sides or task.proposal:
        return {}
    bisect = Bisect(study.candidates, signal, None if lane.changes_only or not step else step.rising)
    blamed = Blame([])
    try:
        if step and lane.walk.candidates[0].build.kind == "commit":
            bisect.name_culprit(lane.walk, step)
        else:
            blamed = blame(signal, *lane.sides)
            wanted = task.mode == "bisect" or (task.auto_bisect and lane.verdict.kind == "regression")
            if step and subject.catalog and wanted and blamed.settled and not blamed.culprit:
                old, new = lane.walk.candidates[step.before], lane.walk.candidates[step.after]
                ends = bisect.through_nightlies(study.candidates.catalog(nightlies=True), old, new)
                if bisect.settled:
                    if task.mode == "bisect":
                        study.verdict = _narrowed(study.verdict, (old, new), ends)
                    bisect.through_commits(*ends)
        if bisect.sides and bisect.settled:  # dependencies move with the commits' dates
            between = blame(signal, *(bisect.sides[::-1] if bisect.rising is False else bisect.sides))
            blamed = between if between.culprit or not blamed.changes else blamed
    except Unanswered:
        pass
    lane.boundaries += bisect.boundaries
    study.shown += [*(candidate for walk in bisect.walks for candidate in walk.tried.values()), *blamed.shown]
    culprit = blamed.culprit or bisect.culprit
    if bisect.rising is False and culprit:
        culprit = culprit.model_copy(update={"fixes": True})
    for walk in bisect.walks if type(signal) is not Signal and not lane.changes_only else ():
        lane.failing |= {walk.candidates[at].trial for at in verdicts.failing_positions(walk, None) if walk.steps}
    if blamed.culprit and type(signal) is not Signal and not lane.changes_only:
        lane.failing.add(blamed.shown[1].trial)
    return {
        "culprit": culprit,
        "compare_url": bisect.compare_url,
        "environment_difference": blamed.changes,
        "remarks": [*blamed.remarks, *bisect.remarks],
    }


def _narrowed(verdict: Verdict, wide: tuple[Candidate, Candidate], narrow: tuple[Candidate, Candidate]) -> Verdict:
    renamed = {old.trial.build: new.trial.build for old, new in zip(wide, narrow, strict=True)}
    fields = verdict.model_dump(include={"last_good", "first_bad", "first_fixed"})
    return verdict.model_copy(update={name: renamed.get(label, label) for name, label in fields.items()})


def _rows(study: _Study, lead: _Study) -> list[Row]:
    lane, verdict = study.lane, study.verdict
    if not lane:
        builds = dict.fromkeys(c.trial.build for c in lead.shown if not c.trial.twist) if verdict.reason else {}
        unavailable = {"outcome": "unavailable", "runs": 0, "detail": verdict.reason}
        where = {"device": verdict.device, "variant": verdict.variant}
        return [Row.model_validate({"build": build, **where, **unavailable}) for build in builds]
    sides = diagnosis.contrast(lead.lane) if lead.lane else None
    first = lead.lane.walk.evidence[:1] if lead.lane else []
    reference = sides[0] if sides else lead.lane.walk.candidates[first[0]] if lead.lane and first else None
    return rows_of(lane, list({candidate.trial: candidate for candidate in study.shown}.values()), reference)


def _evidence(lane: Lane) -> dict[str, object]:
    """The symptom in words, and output that shows it."""
    walk = lane.walk
    inquiry, judge = walk.inquiry, walk.signal.judge
    if isinstance(walk.signal, OutputSignal) and lane.sides:
        return {"outputs": [walk.signal.evidence(side.trial)[0].stdout for side in lane.sides]}
    candidates = [*(lane.sides or ())[::-1], *reversed(walk.tried.values())]
    results = [result for candidate in candidates for result in inquiry.results(candidate.trial)]
    for wanted in ("fail", "other_failure", "unavailable") if lane.verdict.kind == "inconclusive" else ("fail",):
        matching = [result for result in results if judge.outcome(result) == wanted]
        if result := min(matching, key=lambda result: result.status == "stopped", default=None):
            symptom = judge.detail(result) or inquiry.recipe.fails_with
            output = (result.stdout[-FAILURE_CHARS // 3 :] + result.stderr)[-FAILURE_CHARS:]
            return {"symptom": symptom if wanted == "fail" else None, "failure": output.strip() or None}
    return {}


def _trace(inquiry: Inquiry, studies: list[_Study]) -> list[Decision]:
    judges = {(s.verdict.device, s.verdict.variant): s.lane.walk.signal.judge for s in studies if s.lane}
    unknowing = Judge(inquiry.recipe, [], [], asked_for=False)

    def outcome(record: Record) -> Outcome | Literal["traced"] | None:
        if record.result and record.result.tensors and record.trial.twist.endswith(diagnosis.TRACED):
            return "traced"  # it left as soon as it had its trace, so it neither passed nor failed
        return judges.get(record.trial[1:3], unknowing).outcome(record.result) if record.result else None

    return [
        Decision(
            **{**record.trial._asdict(), "twist": record.trial.twist or None},
            reason=record.reason,
            outcome=outcome(record),
            seconds=record.result.setup_seconds + record.result.run_seconds if record.result else 0,
        )
        for record in inquiry.records
    ]
