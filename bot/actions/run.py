"""The second job: runs strangers' code. It has no token, and all that it leaves is taken as a stranger's too."""

from bot import api
from bot.actions import sweep
from bot.actions.job import Job
from bot.bundle import Bundle
from bot.config import GitHubAccess
from bot.store.carried import start_clocks
from bot.store.runs import Runs
from bot.web.page import standalone
from runners.cache.blobs import Blobs
from runners.settings import SettingError, home


def run(job: Job) -> None:
    if GitHubAccess.from_environment().github_token:
        raise SettingError("The step `run` must have no token. Take REPROBOT_GITHUB_TOKEN out of its job.")
    if job.sweep:
        sweep.run_issues(job.take_over(), job)
        return
    runs, blobs, results = Runs(job.take_over()), Blobs(home() / "blobs"), job.folder("results")
    with api.in_place_of_the_service(runs, job.runners) as session:
        start_clocks(runs.database)
        unwritten = set(session.open_runs())
        while unwritten:
            session.step()
            for run_id in unwritten - set(session.open_runs()):  # at once, should the job be cut short later
                (results / f"{run_id}.zip").write_bytes(Bundle.of(runs, run_id).pack(blobs))
                (results / f"{run_id}.html").write_text(standalone(runs, run_id, blobs), encoding="utf-8")
                unwritten.remove(run_id)
