"""Runs that start with no command: when an issue is opened, given a label, or closed."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from packaging.utils import canonicalize_name

from bot.builds.model import MAIN
from bot.builds.releases.selection import version_of
from bot.github import comments
from bot.github.client import GitHubError, unless_missing
from bot.github.context import Approved, GitHubContext, RightsUnknown, is_bot, repository_of
from bot.github.marker import is_ours
from bot.github.reports import read_report
from bot.model.finding import Finding
from bot.model.task import Task
from bot.recipe.errors import BadInput, validate
from bot.recipe.model import Fields
from bot.recipe.settings import OPENED, Settings
from bot.store.posts import Post, Repository
from runners.known import DISTRIBUTIONS, requirement_name

log = logging.getLogger(__name__)

Payload = Mapping[str, Any]
# All that a stranger's text may set. What is tested, where and for how long is the repository's to say.
STRANGERS_FIELDS = ("script", "versions", "python", "requires", "reported", "fails_with", "metrics", "variants")
PROBE_SECONDS = 120
QUOTA_PERIOD = timedelta(hours=24)
MAX_OPEN_RUNS = 50  # of a repository, so that many accounts together cannot crowd out its commands
UNASKED = "This ran by itself, on a small budget. A maintainer can write `/repro` for the full search."


def on_issue(context: GitHubContext, payload: Payload) -> None:
    issue, action, post = payload["issue"], payload["action"], _post_for(payload)
    if "pull_request" in issue or is_ours(issue.get("body")) or context.posts.get(post.key):
        return
    if action == "closed":
        earlier = context.posts.on_issue(post.repository.name, issue["number"])
        context.cancel([each for each in earlier if each.unapproved and each.stamp < post.stamp])
    try:
        settings = context.settings(post.repository)
        if action == "opened" and settings.auto_triage == OPENED:
            _on_opened(context, payload, post, settings)
        elif action == "closed" and settings.verify_on_close:
            _on_closed(context, payload, post, settings)
        elif _is_approval(context, payload, settings):
            comments.run_issue(context, payload, post)
    except BadInput as error:  # nobody asked, so nobody is told
        log.info("%s starts nothing: %s", post.key, error)


def give_up(context: GitHubContext, payload: Payload, message: str) -> None:
    """Only a label from someone with rights is owed an answer."""
    post = _post_for(payload)
    with suppress(BadInput, GitHubError, RightsUnknown):
        if not context.posts.get(post.key) and _is_approval(context, payload, context.settings(post.repository)):
            context.refuse(post, BadInput(message))


def _post_for(payload: Payload) -> Post:
    """An event that is delivered twice gets the same key."""
    repository, issue, action = repository_of(payload), payload["issue"], payload["action"]
    stamp = issue.get({"opened": "created_at", "closed": "closed_at"}.get(action, "updated_at")) or ""
    key = f"{action}:{repository.name}:{issue['number']}:{stamp}"
    return Post(key=key, repository=repository, kind="comment", number=issue["number"], stamp=stamp)


def _is_approval(context: GitHubContext, payload: Payload, settings: Settings) -> bool:
    """An issue's template adds labels in its reporter's name, and those approve nothing."""
    return (
        payload["action"] == "labeled"
        and settings.triages_on((payload.get("label") or {}).get("name", ""))
        and payload["issue"].get("state") != "closed"
        and context.may_start_runs(repository_of(payload), payload["sender"])
    )


def _on_opened(context: GitHubContext, payload: Payload, post: Post, settings: Settings) -> None:
    repository, issue, sender = post.repository, payload["issue"], payload["sender"]
    if is_bot(sender) and not context.may_start_runs(repository, sender):
        return
    if context.history(repository, issue["number"]) or _state_now(context, post) != "open":  # it came late
        return
    if context.runs.count_open(repository.name) >= MAX_OPEN_RUNS:
        raise BadInput(f"The repository has {MAX_OPEN_RUNS} runs open.")
    if _is_over_quota(context, repository, issue, sender["login"], settings.triage_budget.issues_per_person):
        raise BadInput("Its reporter's quota is used up.")
    _start_unapproved(context, payload, post, settings)


def _on_closed(context: GitHubContext, payload: Payload, post: Post, settings: Settings) -> None:
    """Any bot that can close an issue was let in by an admin; a reporter can close their own again and again."""
    repository, issue, sender = post.repository, payload["issue"], payload["sender"]
    if issue.get("state_reason") not in (None, "completed"):
        return
    if not (is_bot(sender) or context.may_start_runs(repository, sender)) or _state_now(context, post) != "closed":
        return
    post = post.model_copy(update={"verifies": True, **settings.labelling})
    if approved := context.approved(repository, issue["number"]):
        if task := _verification(context, repository, settings, approved):
            context.start(post, [task], sender["login"])
    elif context.may_start_runs(repository, sender):
        _start_unapproved(context, payload, post, settings)


def _state_now(context: GitHubContext, post: Post) -> str | None:
    with unless_missing(), context.client.repo(post.repository) as repo:
        return repo.get_issue(post.number or 0).state
    return None


def _is_over_quota(context: GitHubContext, repository: Repository, issue: Payload, login: str, quota: int) -> bool:
    """Counted on GitHub, so that it holds with an empty store and in any order of deliveries."""
    since = datetime.fromisoformat(issue["created_at"]) - QUOTA_PERIOD
    with context.client.repo(repository) as repo:
        recent = takewhile(lambda each: each.created_at > since, repo.get_issues(state="all", creator=login))
        earlier = (each for each in recent if each.number < issue["number"] and "/pull/" not in each.html_url)
        return len(list(islice(earlier, quota))) == quota


def _start_unapproved(context: GitHubContext, payload: Payload, post: Post, settings: Settings) -> None:
    """The post has no command, which is what keeps its script from later bisects, watches and checks."""
    repository, issue, budget = post.repository, payload["issue"], settings.triage_budget
    draft, account = read_report(context, post, issue)
    if not draft.fields.get("script"):
        raise BadInput("The issue has no script.")
    own = validate(Fields, {name: value for name, value in draft.fields.items() if name in STRANGERS_FIELDS})
    fields = own.model_dump(mode="json", exclude_unset=True)
    recipe = context.recipe(repository, settings, replace(draft, fields=fields), opened=issue.get("created_at"))
    known = {
        *DISTRIBUTIONS.values(),
        canonicalize_name(recipe.package or ""),
        *map(requirement_name, settings.requires),
    }
    named = [*own.requires, *(line for variant in own.variants.values() for line in variant.requires)]
    if unknown := set(map(requirement_name, named)) - known:
        raise BadInput(f"It requires {', '.join(sorted(unknown))}, which someone with rights must approve.")
    builds_main = budget.main or post.verifies
    packages = tuple(name for name in recipe.hints.packages if canonicalize_name(name) in known)
    limits = {
        "devices": tuple(device for device in recipe.devices if device in ("cpu", "xla-cpu")) or ("cpu",),
        "versions": () if post.verifies else tuple(each for each in recipe.versions if builds_main or each != MAIN),
        "environments": {},
        "timeout": min(recipe.timeout, PROBE_SECONDS),
        "hints": recipe.hints.model_copy(update={"packages": packages}),
    }
    task = context.task(repository, recipe.model_copy(update=limits))
    smaller = {
        "max_probes": min(task.max_probes, budget.probes),
        "max_hours": min(task.max_hours, budget.minutes / 60),
        "main_seconds": task.main_seconds if builds_main else 0,
    }
    message = " ".join(filter(None, [UNASKED, account]))
    post = post.model_copy(update={"unapproved": True, "message": message, **settings.labelling})
    context.start(post, [task.model_copy(update=smaller)], payload["sender"]["login"])


def _verification(
    context: GitHubContext, repository: Repository, settings: Settings, approved: Approved
) -> Task | None:
    """None where no build is known to fail, so that a pass on main would show nothing."""
    finding = context.runs.finding(approved.run.id) if approved.run.state == "done" else None
    if not finding or finding.verdict.kind in ("inconclusive", "not_reproduced") or approved.recipe.environments:
        return None
    recipe = context.renewed(repository, settings, approved.recipe, {"versions": _from_failure_to_main(finding)})
    return context.task(repository, recipe)


def _from_failure_to_main(finding: Finding) -> list[str]:
    """With the last good build, which a metric is judged against, and the releases since, which may hold the fix."""
    verdict = finding.verdict
    failing = [row.build for row in finding.rows if row.outcome == "fail" and row.kind == "release" and not row.twist]
    ends = [verdict.before, verdict.after or next(reversed(failing), None)]
    versions = [label for label in ends if label and version_of(label)]
    return [f">={version_of(versions[0])}", *versions, MAIN] if versions else ["latest", MAIN]
