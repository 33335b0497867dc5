"""An issue as it is now: its labels, and what any reprobot has said on it, whichever store that one keeps."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from bot.github.context import ROLES, GitHubContext, RightsUnknown
from bot.github.marker import said_in
from bot.github.said import Said
from bot.github.standing import said_by
from bot.store.posts import Post, Repository


@dataclass(frozen=True)
class Thread:
    labels: list[str]
    closed_at: str | None  # None while it is open
    said: list[Said]


def read_thread(context: GitHubContext, post: Post) -> Thread:
    """Of our own posts the store knows best: their comments may be behind, deleted, or an earlier release's."""
    own = [each for each in context.posts.on_issue(post.repository.name, post.number or 0) if each.kind != "silent"]
    spoken = [each for each in own if not each.unapproved or context.posts.published(each.key).attempted]
    said = [said_by(context, each) for each in spoken]
    with context.client.repo(post.repository) as repo:
        issue = repo.get_issue(post.number or 0)
        fields: Mapping[str, Any] = issue.raw_data
        marked = [
            (each.user.login, found) for each in issue.get_comments() if (found := said_in(each.body)) and each.user
        ]
    nonces, is_believed = {each.nonce for each in own}, cache(partial(_is_believed, context, post.repository))
    said += [found for login, (nonce, found) in marked if nonce not in nonces and is_believed(login)]
    closed_at = fields.get("closed_at") if fields["state"] == "closed" else None
    return Thread([label["name"] for label in fields["labels"]], closed_at, [each for each in said if each])


def _is_believed(context: GitHubContext, repository: Repository, login: str) -> bool:
    """Anyone can write a comment that looks like ours. An admin let each bot in, and triagers can set labels anyway."""
    if login.endswith("[bot]") or login == context.client.login:
        return True
    with suppress(RightsUnknown):
        return ROLES.index(context.role(repository, login)) >= ROLES.index("triage")
    return False
