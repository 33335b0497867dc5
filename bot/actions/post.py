"""The last job: publishes the verdicts. Where, and with which labels, is the gate's word alone."""

from bot.actions import watchlist
from bot.actions.gate import link_to_job, open_context
from bot.actions.job import Job
from bot.actions.patience import patiently, publish
from bot.actions.results import finding_in
from bot.engine.lookups.answers import Lookups
from bot.github.watch import Watcher
from bot.store.runs import SERVICE
from runners.settings import RunnerSettings, SettingError

NO_RESULT = "The job that ran this left no usable result; its log says why."


def post(job: Job) -> None:
    context = open_context(job, job.take_over())
    runs, run_ids = context.runs, context.runs.open_ids(SERVICE)
    (repository,) = context.watches.repositories()
    for each in link_to_job(context, job, run_ids):  # hours may have passed, and other commands with them
        patiently(context.recall)(repository, each.number or 0)
    still_open = [run_id for run_id in run_ids if run_id in runs.open_ids(SERVICE)]
    findings = {run_id: finding_in(job.folder("results"), run_id, runs.task(run_id)) for run_id in still_open}
    for finding in filter(None, findings.values()):
        runs.save_finding(finding)
    lost = [run_id for run_id, finding in findings.items() if not finding]
    for each in link_to_job(context, job, lost):
        context.posts.put(each.model_copy(update={"message": NO_RESULT}))
    for run_id in lost:
        runs.close(run_id, "cancelled")
    Watcher(context, Lookups(RunnerSettings.from_environment())).conclude_runs()
    link_to_job(context, job, still_open)
    publish(context)
    watchlist.save(context, repository)
    if lost:
        raise SettingError(NO_RESULT)
