"""Puts a finding together: the verdicts, and the evidence that is shown beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.model.evidence import Evidence
from bot.model.finding import Decision, Finding, Outcome, Unjudged
from bot.model.target import Record, Target
from bot.oracles.cell import CellOracle
from bot.oracles.oracle import Oracle
from bot.oracles.ran import RanOracle
from bot.reasons import Reason, Remark, quoted, reason
from bot.verdict.builder import deciding_point, kind_of, provisional_verdict, sides_of, verdict_of
from bot.verdict.facts import DeviceResult, Investigation
from bot.verdict.failure import failure_in
from bot.verdict.notes import notes_on
from bot.verdict.pattern import boundaries_of
from bot.verdict.references import against_eager, unrelated_departures
from bot.verdict.rows import bounds_of, rows_of
from bot.verdict.searches import searches_of
from bot.verdict.shown import shown_fields
from runners.contract import Device


def finding_of(evidence: Evidence, found: Investigation, run_id: str, *, done: bool, spent: Reason | None) -> Finding:
    task, results = evidence.task, list(found.results)
    lead = results[found.lead] = replace(results[found.lead], spent=spent)
    verdicts = [verdict_of(result) for result in results]
    bisections = [each for result in results for each in (*result.listed, *result.cause.bisections)]
    remarks = [*lead.cause.remarks, *(each for each in lead.fix.remarks if each not in lead.cause.remarks)]
    remarks += [reason("withheld", packages=evidence.withheld)] if evidence.withheld else []
    remarks += [*_on_templates(evidence), *_on_layers(evidence)]
    remarks += unrelated_departures(lead)
    return Finding.model_validate(
        {
            "run_id": run_id,
            "done": done,
            "mode": task.mode,
            "name": task.name,
            "package": task.recipe.package,
            "web_url": task.web_url or task.profile.source,
            "verdict": verdicts[found.lead],
            "verdicts": verdicts,
            "provisional": None if done or task.mode == "check" else provisional_verdict(lead),
            "decided": found.decided and not done and task.mode != "check",
            "against_eager": against_eager(lead),
            "stage": found.stage,
            "accuracy": found.accuracy,
            "draft": task.recipe.hints.draft,
            "culprit": lead.cause.culprit,
            "minimal": None if isinstance(found.minimal, Reason) else found.minimal,
            "fix": lead.fix.culprit,
            "compare_url": lead.cause.compare_url,
            "environment_difference": lead.cause.changes,
            "remarks": [*remarks, *([found.minimal] if isinstance(found.minimal, Reason) else [])],
            "comparisons": found.comparisons,
            "departure": found.divergence,
            "rows": [row for result in results for row in rows_of(result, lead)],
            "boundaries": [boundary for bisection in bisections for boundary in boundaries_of(bisection)],
            "searches": [search for result in results for search in searches_of(result, done=done)],
            "bounds": bounds_of(task.recipe),
            "notes": notes_on(evidence, lead),
            "trace": _trace(evidence, results),
            **_shown_output(lead),
            **shown_fields(lead),
        }
    )


def _on_templates(evidence: Evidence) -> list[Reason]:
    laid = {record.target.build: record.environment.template for record in evidence.records if record.overlaid}
    builds = {template.commit: None for template in laid.values() if template}
    return [reason("overlaid", count=len(laid), builds=list(builds))] if laid else []


def _on_layers(evidence: Evidence) -> list[Reason]:
    """How commits and a patch were run, where no wheel was made of them."""
    ran = [each for each in evidence.records if each.result and each.result.python]
    if patch := evidence.task.patch:
        files = max((each.result.patched_files for each in ran if each.result), default=0)
        built = (
            [reason("patch_built", count=len(patch.changes))] if any(each.environment.source for each in ran) else []
        )
        return [reason("patch_laid", count=files)] if files else built
    binaries = {each.target.override.binaries: None for each in ran if each.target.override}
    code: Remark = "laid_and_built" if any(each.environment.source for each in ran) else "laid"
    return [reason(code, builds=list(filter(None, binaries)))] if any(binaries) else []


def _shown_output(lead: DeviceResult) -> dict[str, object]:
    """The symptom, and output that shows it."""
    oracle, sides = lead.oracle, sides_of(lead) or ()
    if not oracle or not lead.bisection:
        return {}
    if kind_of(lead) == "changed" and (point := deciding_point(lead)):
        ends = (lead.bisection.candidates[at].target for at in (point.before, point.after))
        outputs = [oracle.shown(oracle.usable(target)[0]) for target in ends]
        if None not in outputs:
            return {"outputs": outputs}
    results = oracle.results([*sides[::-1], *list(lead.bisection.tried.values())[::-1]])
    for wanted in ("fail", "other_failure", "unavailable") if kind_of(lead) == "inconclusive" else ("fail",):
        matching = [result for result in results if oracle.outcome(result) == wanted]
        if result := min(matching, key=lambda result: result.status == "stopped", default=None):
            symptom = oracle.observe(result).detail or quoted(oracle.recipe.fails_with)
            return {"symptom": symptom if wanted == "fail" else None, "failure": failure_in(result)}
    return {}


def _follows_a_cell(target: Target, oracles: Mapping[tuple[Device, str | None, str | None], Oracle | None]) -> bool:
    oracle = oracles.get((target.device, target.variant, target.script))
    return isinstance(oracle, CellOracle) and bool(oracle.fault) and not (target.override and target.override.traced)


def _trace(evidence: Evidence, results: Sequence[DeviceResult]) -> list[Decision]:
    scripts = [each.range.candidates[0].target.script if each.range else None for each in results]
    oracles = {(each.device, each.variant, script): each.oracle for each, script in zip(results, scripts, strict=True)}
    unknowing = RanOracle(evidence)

    def outcome(record: Record) -> Outcome | Unjudged | None:
        target, result = record.target, record.result
        if result and result.python and target.override and (target.override.locates or target.override.saves):
            return "traced"
        if result and result.tensors and target.override and target.override.traced:
            return "traced"  # it left as soon as it had its trace, so it neither passed nor failed
        if result and result.python and evidence.recipe.models and not _follows_a_cell(target, oracles):
            return "traced"  # the table judges each of its modes
        if result and result.python and target.override and target.override.batch:
            return "screened"  # each of its scripts has an ending of its own, and its exit status says nothing
        if result and result.python and target.override and target.override.smaller:
            return "pass" if result.exit_code == 0 else "fail"  # it checks itself, on other lines than the original
        return (
            (oracles.get((target.device, target.variant, target.script)) or unknowing).outcome(result)
            if result
            else None
        )

    return [decision_on(record, outcome(record)) for record in evidence.records]


def decision_on(record: Record, outcome: Outcome | Unjudged | None) -> Decision:
    return Decision(
        build=record.target.build,
        device=record.target.device,
        variant=record.target.variant,
        twist=record.target.override,
        reason=record.purpose,
        outcome=outcome,
        seconds=record.result.setup_seconds + record.result.run_seconds if record.result else 0,
        metrics={name: curve[-1][1] for name, curve in record.result.metrics.items()} if record.result else {},
        overlaid=record.overlaid,
    )
