"""The second job: runs strangers' code. It has no token, and all that it leaves is taken as a stranger's too."""

from contextlib import closing

from bot.actions import sweep
from bot.actions.job import Job
from bot.bundle import Bundle
from bot.cli.sandboxed import runner_settings
from bot.config import GitHubAccess
from bot.engine.coordinator import Coordinator
from bot.engine.dispatcher import Dispatcher
from bot.engine.fleet.local import LocalFleet
from bot.engine.lookups.answers import Lookups
from bot.store.carried import start_clocks
from bot.store.runs import SERVICE, Runs
from bot.web.page import standalone
from runners.runner import Runner
from runners.settings import SettingError


def run(job: Job) -> None:
    if GitHubAccess.from_environment().github_token:
        raise SettingError("The step `run` must have no token. Take REPROBOT_GITHUB_TOKEN out of its job.")
    if job.sweep:
        sweep.run_issues(job.take_over(), job)
        return
    runs, settings = Runs(job.take_over()), runner_settings(None)
    start_clocks(runs.database)
    lookups, results, unwritten = Lookups(settings), job.folder("results"), set(runs.open_ids(SERVICE))
    dispatcher = Dispatcher(LocalFleet(Runner(settings), job.runners))
    with closing(Coordinator(runs, dispatcher, lookups, SERVICE, gather_seconds=0)) as coordinator:
        while unwritten:
            coordinator.step()
            for run_id in unwritten - set(runs.open_ids(SERVICE)):  # at once, should the job be cut short later
                (results / f"{run_id}.zip").write_bytes(Bundle.of(runs, run_id).pack(lookups.blobs))
                (results / f"{run_id}.html").write_text(standalone(runs, run_id, lookups.blobs), encoding="utf-8")
                unwritten.remove(run_id)
