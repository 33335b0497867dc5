"""Watches outlast a workflow run in one issue of the bot's, with a comment for each."""

import json

from github.Issue import Issue
from github.IssueComment import IssueComment
from github.Repository import Repository as Repo
from pydantic import Field

from bot.actions.memory import RecallingContext, hidden_in, hide, renamed
from bot.actions.patience import patiently
from bot.github.marker import marker
from bot.present import markdown
from bot.present.document import Paragraph
from bot.store.carried import CarriedPost
from bot.store.posts import Post, Repository
from bot.store.watches import Watch
from runners.contract import Model

LABEL = "repro: watches"
TITLE = "What reprobot watches"
MARKER = marker("watches")
BODY = f"""{MARKER}
Each comment below is the memory of one watch, and is edited as the watch goes on. Deleting a comment ends its watch, or
starts it afresh where the settings ask for it. This issue may be closed, but it must keep its label."""
AS_LOADED = "watches as loaded"


class Entry(Model):
    watch: Watch
    opened: int | None = None  # the issue that a suite's watch has opened
    issues: dict[str, int | None] = Field(default_factory=dict)  # an accuracy suite's, by the run that opened each


@patiently
def load(context: RecallingContext, repository: Repository) -> None:
    with context.client.repo(repository) as repo:
        entries = [entry for entry, _ in _read(_issue(repo, context.login), repository, context.login).values()]
    for entry in entries:
        context.watches.put(entry.watch)
        if entry.watch.issue_post:
            post = Post(key=entry.watch.issue_post, repository=repository, kind="silent")
            CarriedPost(post=post).put_into(context.database, entry.opened)
        for run_id, number in entry.issues.items():
            post = Post(key=entry.watch.post_key(run_id), repository=repository, kind="silent")
            CarriedPost(post=post).put_into(context.database, number)
    context.database.set_mark(AS_LOADED, json.dumps({each.watch.key: _body(each) for each in entries}).encode())


@patiently
def save(context: RecallingContext, repository: Repository) -> None:
    """Writes what has changed since `load`, unless another workflow run has changed the same watch meanwhile."""
    if not (mark := context.database.mark(AS_LOADED)):
        return
    loaded, now = json.loads(mark), {}
    for watch in context.watches.of(repository.name):
        opened = context.posts.published(watch.issue_post).remote_id if watch.issue_post else None
        issues = {
            each: context.posts.published(watch.post_key(each)).remote_id for each in watch.failing_cells.values()
        }
        now[watch.key] = _body(Entry(watch=watch, opened=opened, issues=issues))
    if not (changed := [key for key in {**loaded, **now} if loaded.get(key) != now.get(key)]):
        return
    with context.client.repo(repository) as repo:
        issue = _issue(repo, context.login) or repo.get_issue(repo.create_issue(TITLE, BODY, labels=[LABEL]).number)
        current = _read(issue, repository, context.login)
        for key in changed:
            entry, comment = current.get(key, (None, None))
            if (_body(entry) if entry else None) != loaded.get(key):
                continue
            if not comment:
                issue.create_comment(now[key])
            elif key in now:
                issue.get_comment(comment.id).edit(now[key])
            else:
                issue.get_comment(comment.id).delete()


def _issue(repo: Repo, login: str) -> Issue | None:
    listed = repo.get_issues(state="all", labels=[LABEL], creator=login, direction="asc")
    return next((repo.get_issue(each.number) for each in listed if (each.body or "").startswith(MARKER)), None)


def _read(issue: Issue | None, repository: Repository, login: str) -> dict[str, tuple[Entry, IssueComment]]:
    found = {}
    for comment in issue.get_comments() if issue else ():
        if comment.body.startswith(MARKER) and (entry := hidden_in(comment, Entry, login)):
            old = entry.watch.repository
            key, opened = (renamed(key or "", old, repository) for key in (entry.watch.key, entry.watch.issue_post))
            watch = entry.watch.model_copy(update={"key": key, "issue_post": opened or None, "repository": repository})
            found[key] = entry.model_copy(update={"watch": watch}), comment
    return found


def _body(entry: Entry) -> str:
    watch = entry.watch
    what = f"The script of issue {watch.number}" if watch.number else f"The recipe `{watch.task.name}`"
    state = {None: "has no result yet", True: "fails", False: "passes"}[watch.failing]
    since = f", as of `{watch.cursor}`" if watch.cursor else ""
    return hide(entry, f"{MARKER}\n{markdown.render([Paragraph([f'{what} {state}{since}.'])])}")
