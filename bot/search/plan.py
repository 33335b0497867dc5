"""The one entry to the search: from all that is known to a finding, and to what is wanted next."""

from bot.builds.model import Build
from bot.search import diagnosis, lanes
from bot.search.cause import find_cause
from bot.search.evidence import shown_output, study_rows, trace_of
from bot.search.finding import PRECEDENCE, Finding
from bot.search.inquiry import Candidate, Inquiry
from bot.search.notes import notes_on
from bot.search.study import study_lane
from runners.contract import Environment


def investigate(inquiry: Inquiry, run_id: str) -> Finding:
    """Valid for any set of results. Leaves the next probes and questions in `inquiry`."""
    _replay_first(inquiry)
    recipe = inquiry.recipe
    studies = [study_lane(inquiry, device, variant) for device in recipe.devices for variant in recipe.variant_names]
    first_variant = [study for study in studies if study.verdict.variant == recipe.variant_names[0]]
    lead = min(first_variant, key=lambda study: PRECEDENCE.index(study.verdict.kind))
    fields: dict[str, object] = {}
    settled = all(study.lane is None or study.lane.settled for study in first_variant)
    if lead.lane and lead.subject and (settled or inquiry.out_of_budget):
        if settled and lead.subject.catalog and not lead.subject.scope.ends_only:
            lanes.try_other_dates(lead.lane, lead.subject.scope)
            lead.verdict = lead.lane.verdict
            lead.shown += lead.lane.shown
        fields = find_cause(lead, lead.lane, lead.subject)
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
            "rows": [row for study in studies for row in study_rows(study, lead)],
            "boundaries": [boundary for study in studies if study.lane for boundary in study.lane.boundaries],
            "notes": notes_on(inquiry, lead.lane),
            "trace": trace_of(inquiry, studies),
            **(shown_output(lead.lane) if lead.lane else {}),
            **fields,
        }
    )


def _replay_first(inquiry: Inquiry) -> None:
    for trial, environment in inquiry.task.replays:

        def exact(*_: object, environment: Environment = environment) -> Environment:
            return environment

        inquiry.need(Candidate(trial, Build(label=trial.build, kind="release"), exact), 1, "was in the original run")
