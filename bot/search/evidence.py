"""What a finding shows beside its verdict: rows, output and the trace."""

from typing import Literal

from bot.search import diagnosis
from bot.search.finding import Decision, Outcome, Row
from bot.search.inquiry import Inquiry
from bot.search.lanes import Lane
from bot.search.signals import OutputSignal
from bot.search.study import Study
from bot.search.symptoms import Judge
from bot.search.table import rows_of
from bot.search.task import Record

FAILURE_CHARS = 3000


def study_rows(study: Study, lead: Study) -> list[Row]:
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


def shown_output(lane: Lane) -> dict[str, object]:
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


def trace_of(inquiry: Inquiry, studies: list[Study]) -> list[Decision]:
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
