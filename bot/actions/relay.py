"""Finds out what happened to a pull request whose relay workflow has ended.

A fork may rewrite that workflow. So only the run's head and actor are believed, and the rest is asked of GitHub.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from bot.actions.memory import RecallingContext
from bot.actions.patience import patiently
from bot.github.pulls import suite_named
from bot.recipe.errors import BadInput
from bot.recipe.settings import Settings
from bot.store.posts import Repository

JUST_BEFORE = timedelta(minutes=2)  # from a label to the workflow run that it starts

Payload = Mapping[str, Any]


@patiently
def pull_request_event(context: RecallingContext, repository: Repository, payload: Payload) -> Payload | None:
    """As a webhook would have had it. None where nothing has happened that bears on a check."""
    run = payload["workflow_run"]
    if run["event"] != "pull_request" or not (pull := _pull_of(context, repository, run)):
        return None
    event = {"repository": payload["repository"], "pull_request": pull, "sender": run["actor"]}
    if pull.get("state") == "closed":
        return {**event, "action": "closed"}
    fork = pull["head"].get("repo") or {}
    is_fork = fork.get("full_name") != repository.name
    label = _label_that_started(context, repository, pull["number"], run)
    if label and not (is_fork and (fork.get("pushed_at") or "") > label["created_at"]):
        return {
            **event,
            "action": label["event"],
            "label": label["label"],
            "pull_request": {**pull, "updated_at": label["created_at"]},
        }
    context.recall(repository, pull["number"])
    if context.posts.checks_of(repository.name, pull["head"]["sha"]):
        return None
    # Whoever started the run may not be who pushed, so a fork's new head is only ever its owner's word.
    return {**event, "action": "synchronize", "sender": run["head_repository"]["owner"] if is_fork else run["actor"]}


def _pull_of(context: RecallingContext, repository: Repository, run: Payload) -> Payload | None:
    """The run itself names no pull request from a fork."""
    head = f"{run['head_repository']['owner']['login']}:{run['head_branch']}"
    with context.client.repo(repository) as repo:
        asked = {"head": head, "state": "all", "sort": "updated", "direction": "desc"}
        _, listed = repo.requester.requestJsonAndCheck("GET", f"{repo.url}/pulls", asked)
    return next((pull for pull in listed if pull["head"]["sha"] == run["head_sha"]), None)


def _label_that_started(context: RecallingContext, repository: Repository, number: int, run: Payload) -> Payload | None:
    check_label, started = Settings().check_label, datetime.fromisoformat(run["created_at"])
    with suppress(BadInput):  # the check will say what is wrong with them
        check_label = context.settings(repository).check_label
    with context.client.repo(repository) as repo:
        events = [each._rawData for each in repo.get_issue(number).get_events()]  # `raw_data` would fetch each again
    own = [
        each
        for each in events
        if each["event"] in ("labeled", "unlabeled") and suite_named(each["label"]["name"], check_label)
        if each["actor"]["login"] == run["actor"]["login"]
        if started - JUST_BEFORE <= datetime.fromisoformat(each["created_at"]) <= started
    ]
    return own[-1] if own else None
