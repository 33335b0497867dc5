"""Goes on from a boundary to what caused it."""

from bot.search import verdicts
from bot.search.bisect import Bisect
from bot.search.blame import Blame, blame
from bot.search.finding import Verdict
from bot.search.inquiry import Candidate, Unanswered
from bot.search.lanes import Lane
from bot.search.signals import Signal
from bot.search.study import Study
from bot.search.subjects import Subject


def find_cause(study: Study, lane: Lane, subject: Subject) -> dict[str, object]:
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
