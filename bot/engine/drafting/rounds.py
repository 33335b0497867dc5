"""Plans a run that may be drafted for. Each draft is an ordinary recipe, with probes of its own."""

from dataclasses import replace

from bot.engine.drafting import prompts
from bot.engine.plan import Plan, plan, with_whole_trace
from bot.model.evidence import Evidence
from bot.model.lookups import Drafting
from bot.model.target import Record
from bot.reading.drafts import read_reply, with_draft
from bot.reasons import Reason, reason
from bot.recipe.drafted import Drafted
from bot.recipe.errors import BadInput

MAX_ROUNDS = 3
UNSETTLED = ("inconclusive", "changed")


def plan_with_drafts(evidence: Evidence, run_id: str) -> Plan:
    if not evidence.recipe.hints.thread or evidence.task.mode != "run":
        return with_whole_trace(plan(evidence, run_id), evidence.records)
    own = _plan_round(evidence, None, run_id)
    needs_draft = own.finding.done and own.finding.verdict.kind in UNSETTLED
    return with_whole_trace(_draft(evidence, own, run_id) if needs_draft else own, evidence.records)


def _draft(evidence: Evidence, own: Plan, run_id: str) -> Plan:
    """Unless a draft says more, the answer is the report's own."""
    thread = evidence.recipe.hints.thread or ""
    messages = prompts.opening(evidence.recipe, own.finding, _records_of(evidence, 0))
    best, spent = own, 0
    for number in range(1, MAX_ROUNDS + 1):
        asked = Drafting(round=number, messages=messages, spent=spent)
        if not (reply := evidence.answer(asked)):
            waiting = own.finding.model_copy(update={"done": False})
            asking = _noting(replace(own, finding=waiting, lookups=[asked]), reason("asks_model"))
            return best if evidence.exhausted else asking
        if reply.problem:
            return _noting(best, reason("no_draft", problem=reply.problem))
        spent += reply.tokens
        try:
            draft = read_reply(reply.text, thread, model=reply.model, round=number)
        except BadInput as error:
            messages += prompts.after_refusal(reply.text, str(error))
            continue
        if not draft:
            break
        tried = _plan_round(evidence, draft, run_id)
        kind = tried.finding.verdict.kind
        if not tried.finding.done or kind not in UNSETTLED:
            return tried
        if kind == "changed" and best.finding.verdict.kind == "inconclusive":
            best = tried
        messages += prompts.after_running(reply.text, draft, tried.finding, _records_of(evidence, number))
    return _noting(own, reason("drafts_failed")) if best is own else best


def _plan_round(evidence: Evidence, draft: Drafted | None, run_id: str) -> Plan:
    """The earlier rounds count against the budget."""
    number = draft.round if draft else 0
    budget = evidence.task.max_probes - sum(record.round < number for record in evidence.records)
    task = evidence.task.model_copy(update={"recipe": with_draft(evidence.recipe, draft), "max_probes": budget})
    planned = plan(replace(evidence, task=task, records=_records_of(evidence, number)), run_id)
    probes = [
        replace(each, record=each.record.model_copy(update={"round": number}), drafted=task) for each in planned.probes
    ]
    finding = planned.finding
    if finding.decided and finding.verdict.kind in UNSETTLED:  # a draft may yet say more
        finding = finding.model_copy(update={"decided": False})
    return replace(planned, finding=finding, probes=probes)


def _records_of(evidence: Evidence, number: int) -> list[Record]:
    return [record for record in evidence.records if record.round == number]


def _noting(planned: Plan, note: Reason) -> Plan:
    return replace(planned, finding=planned.finding.model_copy(update={"notes": (*planned.finding.notes, note)}))
