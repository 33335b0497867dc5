"""The first job: gives the event to the service's handlers, and hands on the runs that they start."""

import json
import logging
import threading
from typing import Any

from bot.actions import relay, sweep, watchlist
from bot.actions.job import Job
from bot.actions.memory import RecallingContext
from bot.actions.patience import patiently, publish, work_off
from bot.config import Config
from bot.engine.lookups.answers import Lookups
from bot.github.client import GitHubError
from bot.github.context import repository_of
from bot.github.inbox import Inbox
from bot.github.watch import Watcher
from bot.store.database import Database
from bot.store.deliveries import is_wanted
from bot.store.posts import Post, Repository
from bot.store.runs import SERVICE
from bot.store.text import well_formed
from runners.settings import RunnerSettings, SettingError

log = logging.getLogger(__name__)

TIMED_EVENTS = ("schedule", "workflow_dispatch")
# A workflow may use it in place of the relay, where the repository's policy allows that.
SAME_EVENTS = {"pull_request_target": "pull_request"}


def gate(job: Job) -> None:
    context = open_context(job, Database(job.folder("store")))
    if job.sweep:
        sweep.read_issues(context, job)
        job.output("sweep", "true")
        job.hand_on(context.database)
        return
    if job.github_event_name in TIMED_EVENTS:
        repository = _repository(context, job.github_repository)
        _look_for_builds(context, repository)
    else:
        payload = well_formed(json.loads(job.github_event_path.read_bytes()))
        repository = repository_of(payload)
        _handle(context, job, repository, payload)
    run_ids = context.runs.open_ids(SERVICE)
    posts = link_to_job(context, job, run_ids)
    if not run_ids:  # otherwise the last job does, once it knows how they ended
        watchlist.save(context, repository)
    publish(context)
    _stop_needless_jobs(context, repository)
    if run_ids:
        job.output("approved", json.dumps(not any(post.unapproved for post in posts)))
        job.hand_on(context.database)
    log.info("runs to carry out: %d", len(run_ids))


def open_context(job: Job, database: Database) -> RecallingContext:
    config = Config.from_environment()
    if not config.github_token:
        raise SettingError("This step needs the input `token`.")
    return RecallingContext(config, database, job.login)


def link_to_job(context: RecallingContext, job: Job, run_ids: list[str]) -> list[Post]:
    keys = dict.fromkeys(run.post for run in map(context.runs.get, run_ids) if run and run.post)
    posts = [post.model_copy(update={"job": job.address}) for key in keys if (post := context.posts.get(key))]
    for post in posts:
        context.posts.put(post)
    return posts


@patiently
def _repository(context: RecallingContext, name: str) -> Repository:
    with context.client.repo(Repository(name=name)) as repo:
        return repository_of({}, repo.raw_data)


def _handle(context: RecallingContext, job: Job, repository: Repository, payload: dict[str, Any]) -> None:
    event = SAME_EVENTS.get(job.github_event_name, job.github_event_name)
    if event == "workflow_run":
        event, payload = "pull_request", well_formed(dict(relay.pull_request_event(context, repository, payload) or {}))
    subject = payload.get("issue") or payload.get("pull_request")
    if not subject or not is_wanted(event, payload):
        return
    patiently(context.recall)(repository, subject["number"])
    if event == "issue_comment" and "watch" in (payload["comment"].get("body") or "").lower():
        watchlist.load(context, repository)
    inbox = Inbox(context)
    inbox.deliveries.add(f"{job.github_run_id}.{job.github_run_attempt}", event, json.dumps(payload).encode())
    work_off(inbox.work, inbox.deliveries.waiting)
    for post in context.posts.on_issue(repository.name, subject["number"]):
        # Only what is said is remembered, and a `retract` that was forgotten would act again on each edit.
        if post.kind == "silent" and post.command and not context.posts.published(post.key).remote_id:
            context.posts.put(post.model_copy(update={"kind": "comment", "message": "Done."}))


def _look_for_builds(context: RecallingContext, repository: Repository) -> None:
    watchlist.load(context, repository)
    context.watches.remember(repository)
    credentials = context.client.git_environment(repository) if repository.private else {}
    earlier = set(threading.enumerate())
    Watcher(context, Lookups(RunnerSettings.from_environment(), lambda _: credentials)).look_for_nightlies()
    for thread in set(threading.enumerate()) - earlier:  # the service would leave a slow one to itself
        thread.join()


def _stop_needless_jobs(context: RecallingContext, repository: Repository) -> None:
    """A workflow run that goes on wastes a machine, and no more: its comment says that it was cancelled."""
    needed = {job for run_id, job in context.jobs.items() if (run := context.runs.get(run_id)) and run.state == "open"}
    for job in set(context.jobs.values()) - needed:
        try:
            with context.client.repo(repository) as repo:
                number = int(job.rpartition("/")[2])
                repo.requester.requestJsonAndCheck("POST", f"{repo.url}/actions/runs/{number}/cancel")
        except GitHubError as error:
            log.warning("%s could not be cancelled: %s", job, error)
