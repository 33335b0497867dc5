"""An issue as it stood when a command was written: its text, the reporter's later comments, and linked files."""

from collections.abc import Mapping
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from bot.github import texts
from bot.github.attachments import Linked, fetch_linked
from bot.github.bounded import bounded
from bot.github.context import GitHubContext
from bot.github.marker import is_ours
from bot.reading.reader import Draft, read_markdown
from bot.recipe.errors import BadInput
from bot.store.posts import Post

MAX_LISTED_COMMENTS = 500
MAX_LATER_COMMENTS = 5  # the newest


def read_report(context: GitHubContext, command: Post, issue: Mapping[str, Any]) -> tuple[Draft, str | None]:
    """With it comes what to tell the reader about all that was taken, or left out, beyond the issue's own text."""
    body = issue.get("body") or ""
    later, edited = _later_comments(context, command, issue)
    site = urlsplit(command.repository.web_url or "https://github.com")
    visible = bounded(texts.visible_prose, [body, *later])  # nobody approves a link that they cannot see
    linked = fetch_linked(visible, context.config.github_api_url, f"{site.scheme}://{site.netloc}", command.stamp)
    for name, text in list(linked.files.items()):
        try:
            bounded(read_markdown, "", files={name: text})
        except BadInput:
            del linked.files[name]
            linked.left_out[name] = "it cannot be read"
    draft = bounded(read_markdown, body, title=issue.get("title") or "", later=later, files=linked.files)
    return draft, _account(len(later), edited, linked)


def _later_comments(context: GitHubContext, command: Post, issue: Mapping[str, Any]) -> tuple[list[str], bool]:
    """Their texts, and whether one was left out for an edit after the command."""
    reporter, repository = (issue.get("user") or {}).get("login"), command.repository
    if not reporter or not issue.get("comments"):
        return [], False
    with context.client.repo(repository) as repo:
        theirs = [
            (comment.body, comment.updated_at.strftime("%Y-%m-%dT%H:%M:%SZ"))
            for comment in islice(repo.get_issue(issue["number"]).get_comments(), MAX_LISTED_COMMENTS)
            if comment.user
            and comment.user.login == reporter
            and comment.created_at.strftime("%Y-%m-%dT%H:%M:%SZ") < command.stamp
            and not is_ours(comment.body)
            and not _is_command(context, command, f"comment:{repository.name}:{comment.id}")
        ][-MAX_LATER_COMMENTS:]
    unchanged = [body for body, updated in theirs if updated < command.stamp]
    return unchanged, len(unchanged) < len(theirs)


def _is_command(context: GitHubContext, command: Post, key: str) -> bool:
    """Where the reporter has rights, their commands are no part of the report."""
    known = context.posts.get(key)
    return key == command.key or bool(known and known.command)


def _account(comments: int, edited: bool, linked: Linked) -> str | None:
    def code(text: str) -> str:
        return "`" + " ".join(text.replace("`", "'").split()) + "`"

    read = [*(["the reporter's later comments"] if comments else []), *map(code, linked.sources)]
    sentences = [f"Read with the issue: {', '.join(read)}."] if read else []
    sentences += ["A comment of the reporter's was left out: it was edited after the command."] if edited else []
    sentences += [f"{code(name)} was left out: {why}." for name, why in list(linked.left_out.items())[:5]]
    return " ".join(sentences) or None
