"""Checks on pull requests: started by a label, repeated on a push, or by a re-run button."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bot.github.bounded import bounded
from bot.github.client import GitHubError, unless_missing
from bot.github.context import GitHubContext, is_bot, repository_of
from bot.github.reports import read_report
from bot.github.texts import fixed_issues
from bot.model.task import PullRequest, Task
from bot.recipe.errors import BadInput
from bot.recipe.model import Recipe
from bot.recipe.settings import Settings
from bot.store.posts import Post, Repository

CHECK_NAME = "reprobot"
Payload = Mapping[str, Any]


def on_pull_request(context: GitHubContext, payload: Payload, delivery_id: str) -> None:
    repository, pull, action = repository_of(payload), payload["pull_request"], payload["action"]
    try:
        label = context.settings(repository).check_label
    except BadInput:  # the check will say what is wrong with them
        label = Settings().check_label
    changed = suite_named(payload.get("label", {}).get("name", ""), label)
    checks = [post for post in context.posts.on_issue(repository.name, pull["number"]) if post.kind == "check"]
    if action == "closed":
        context.cancel(checks)
    elif action == "unlabeled" and changed:
        context.cancel([post for post in checks if post.title == _check_name(changed)])
    elif action == "labeled" and changed and _is_head(context, repository, pull):
        _approve_and_start(context, payload, {payload["label"]["name"]: changed}, delivery_id)
    elif action == "synchronize" and _is_head(context, repository, pull):
        context.cancel([post for post in checks if post.sha != pull["head"]["sha"]])
        labels = {each["name"]: suite for each in pull.get("labels", []) if (suite := suite_named(each["name"], label))}
        _approve_and_start(context, payload, labels, delivery_id)


def on_rerequested(context: GitHubContext, payload: Payload, delivery_id: str) -> None:
    """For a fork GitHub names no pull request here, so the earlier post is what remembers it."""
    repository, sender = repository_of(payload), payload["sender"]["login"]
    check = payload.get("check_run") or payload["check_suite"]
    earlier = {post.title: post for post in context.posts.checks_of(repository.name, check["head_sha"])}
    posts = [post for post in earlier.values() if check.get("name", post.title) == post.title]
    if posts and _gets_an_answer(context, repository, payload["sender"]):
        for post in posts:
            pull = context.pull(repository, post.number or 0)
            suite = str(post.title).partition(": ")[2] or "default"
            _start(context, repository, {**pull, "head": {"sha": post.sha}}, suite, sender, delivery_id)


def give_up(context: GitHubContext, payload: Payload, delivery_id: str, message: str) -> None:
    """A label that could not be acted on must not look like a check that nobody asked for."""
    repository, pull, label = repository_of(payload), payload["pull_request"], Settings().check_label
    with suppress(BadInput, GitHubError):
        label = context.settings(repository).check_label
    named = {"labeled": [payload.get("label", {})], "synchronize": pull.get("labels", [])}.get(payload["action"], [])
    for suite in filter(None, (suite_named(each.get("name", ""), label) for each in named)):
        if not context.posts.get((post := _post(repository, pull, suite, delivery_id)).key):
            context.refuse(post, BadInput(message))


def recipes_for(context: GitHubContext, post: Post, settings: Settings, pull: Payload, suite: str) -> dict[str, Recipe]:
    """The suite's, and those of the issues that the pull request says it fixes."""
    repository = post.repository
    is_only_accuracy = suite == "accuracy" and settings.accuracy and suite not in settings.suites
    if is_only_accuracy:
        return context.accuracy_suite(repository, settings)
    recipes = context.suite(repository, settings, suite)
    recipes |= context.accuracy_suite(repository, settings) if suite == "default" else {}
    for number in bounded(fixed_issues, repository.name, pull.get("title") or "", pull.get("body") or ""):
        if approved := context.approved(repository, number):
            recipes[f"issue {number}"] = context.renewed(repository, settings, approved.recipe, {})
        elif recipe := _report_of(context, post, settings, number):
            recipes[f"issue {number}"] = recipe
    return recipes


def _report_of(context: GitHubContext, post: Post, settings: Settings, number: int) -> Recipe | None:
    """A label or a command approves it as it stands. A push or a re-run, which has no stamp, gets that text again."""
    repository = post.repository
    if not post.stamp:
        earlier = (context.runs.task(run.id) for _, run in reversed(context.history(repository, post.number or 0)))
        recipe = next((task.recipe for task in earlier if task.name == f"issue {number}"), None)
        return recipe and context.renewed(repository, settings, recipe, {})
    with suppress(BadInput), unless_missing():
        with context.client.repo(repository) as repo:
            issue = repo.get_issue(number).raw_data
        if "pull_request" not in issue:
            draft, _ = read_report(context, post, issue)
            return context.recipe(repository, settings, draft, opened=issue.get("created_at"))
    return None


def check_tasks(
    context: GitHubContext, repository: Repository, pull: Payload, recipes: Mapping[str, Recipe]
) -> list[Task]:
    change = PullRequest(base=pull["base"]["sha"], head=pull["head"]["sha"], ref=f"refs/pull/{pull['number']}/head")
    return [context.task(repository, each, "check", name=name, pull_request=change) for name, each in recipes.items()]


def _gets_an_answer(context: GitHubContext, repository: Repository, sender: Payload) -> bool:
    """Where the settings cannot be read nothing can start, and the check says why."""
    try:
        return context.may_start_runs(repository, sender)
    except BadInput:
        return True


def suite_named(label: str, check_label: str) -> str | None:
    """`repro:gpu` names a suite. `repro: regression`, with its space, is a verdict's label."""
    found = re.fullmatch(rf"{re.escape(check_label)}(?::(\S.*))?", label, re.IGNORECASE)
    return (found[1] or "default") if found else None


def _check_name(suite: str) -> str:
    return CHECK_NAME if suite == "default" else f"{CHECK_NAME}: {suite}"


def _is_head(context: GitHubContext, repository: Repository, pull: Payload) -> bool:
    """A late delivery must not cancel the run of a newer head."""
    with unless_missing():
        return bool(context.pull(repository, pull["number"])["head"]["sha"] == pull["head"]["sha"])
    return True


def _approve_and_start(context: GitHubContext, payload: Payload, suites: Mapping[str, str], delivery_id: str) -> None:
    repository, pull, sender = repository_of(payload), payload["pull_request"], payload["sender"]["login"]
    if not suites:
        return
    pushed = payload["action"] == "synchronize"
    # A bot that may give commands still does not vouch for the code that it pushes on top of.
    has_rights = not (pushed and is_bot(payload["sender"])) and _gets_an_answer(context, repository, payload["sender"])
    for label, suite in suites.items():
        if has_rights:
            _start(
                context, repository, pull, suite, sender, delivery_id, "" if pushed else pull.get("updated_at") or ""
            )
            continue
        cause = "New code was pushed" if pushed else "The label was added"
        message = f"{cause} by someone who cannot start runs. To approve this head, add the label `{label}` again."
        context.refuse(_post(repository, pull, suite, delivery_id), BadInput(message))
        with suppress(GitHubError):
            context.client.remove_label(repository, pull["number"], label)


def _post(repository: Repository, pull: Payload, suite: str, delivery_id: str) -> Post:
    sha = pull["head"]["sha"]
    key = f"check:{repository.name}:{sha}:{delivery_id}:{suite}"
    return Post(key=key, repository=repository, kind="check", number=pull["number"], sha=sha, title=_check_name(suite))


def _start(
    context: GitHubContext,
    repository: Repository,
    pull: Payload,
    suite: str,
    sender: str,
    delivery_id: str,
    labelled: str = "",
) -> None:
    """`labelled` is the time of the label, where that is what starts it."""
    post = _post(repository, pull, suite, delivery_id)
    if context.posts.get(post.key):
        return
    try:
        recipes = recipes_for(
            context, post.model_copy(update={"stamp": labelled}), context.settings(repository), pull, suite
        )
        if not recipes:
            raise BadInput(
                "There is nothing to run: add recipes to `.github/repro/`, "
                "or write `Fixes #N` for an issue that has a script."
            )
        tasks = check_tasks(context, repository, pull, recipes)
        others = context.posts.on_issue(repository.name, pull["number"])
        context.cancel([other for other in others if (other.title, other.sha) == (post.title, post.sha)])
        context.start(post, tasks, sender)
    except BadInput as error:
        context.refuse(post, error)
