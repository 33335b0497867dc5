"""Each workflow run starts with an empty store, so the bot's comments carry what it must remember.

It is hidden in a comment's second line, and believed only where the bot is the comment's author.
"""

import base64
import logging
import re
import zlib
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from typing import TypeVar

from github.IssueComment import IssueComment

from bot.config import Config
from bot.github.client import GitHubError, unless_missing
from bot.github.content import Content
from bot.github.context import REFUSALS_AN_HOUR, GitHubContext
from bot.github.publisher import Publisher
from bot.store.carried import CarriedPost, CarriedRun
from bot.store.database import Database
from bot.store.posts import Post, Repository
from bot.store.runs import Run
from runners.contract import Model

log = logging.getLogger(__name__)

M = TypeVar("M", bound=Model)
HIDDEN = re.compile(r"<!-- reprobot [^\n]*\n<!-- memory ([\w+/=]+) -->")
MAX_COMMENT_CHARS = 65_536
MAX_UNPACKED_BYTES = 20 * 1000**2
PAGE = 100  # comments
FORGOTTEN = "_This run is too large to be remembered. Later commands do not build on it._"


def hide(memory: Model, body: str) -> str:
    """`body` starts with the bot's marker."""
    packed = base64.b64encode(zlib.compress(memory.model_dump_json(exclude_defaults=True).encode(), 9)).decode()
    first, _, rest = body.partition("\n")
    return f"{first}\n<!-- memory {packed} -->\n{rest}"


def hidden_in(comment: IssueComment, model: type[M], login: str) -> M | None:
    found = HIDDEN.match(comment.body or "") if comment.user and comment.user.login == login else None
    try:
        packed = base64.b64decode(found[1]) if found else None
        return (
            model.model_validate_json(zlib.decompressobj().decompress(packed, MAX_UNPACKED_BYTES)) if packed else None
        )
    except (ValueError, zlib.error):
        log.warning("what comment %s remembers cannot be read", comment.id)
        return None


def renamed(key: str, old: Repository, new: Repository) -> str:
    return key.replace(f":{old.name}:", f":{new.name}:")


class RecallingContext(GitHubContext):
    """Fills the store from an issue's comments when that issue is first asked about."""

    def __init__(self, config: Config, database: Database, login: str) -> None:
        super().__init__(config, database)
        self.login = login
        self.jobs: dict[str, str] = {}  # by run: the workflow runs that were found at work
        self._recalled: set[int] = set()

    def history(self, repository: Repository, number: int) -> list[tuple[Post, Run]]:
        self.recall(repository, number)
        return super().history(repository, number)

    def may_answer_a_stranger(self, post: Post) -> bool:
        """Counted on GitHub, in one request. Where the hour's comments fill a page, there may be more of ours."""
        since, recent = datetime.fromisoformat(post.stamp) - timedelta(hours=1), []
        with unless_missing(), self.client.repo(post.repository) as repo:
            comments = islice(repo.get_issues_comments(since=since), PAGE)
            recent = [hidden_in(each, CarriedPost, self.login) for each in comments]
        refusals = [each for each in recent if each and each.post.key.startswith("refusal:")]
        return len(recent) < PAGE and len(refusals) < REFUSALS_AN_HOUR

    def recall(self, repository: Repository, number: int) -> None:
        if number in self._recalled:
            return
        found = []
        with unless_missing(), self.client.repo(repository) as repo:
            comments = repo.get_issue(number).get_comments()
            found = [(each.id, each.body, hidden_in(each, CarriedPost, self.login)) for each in comments]
        self._recalled.add(number)
        bodies = {}
        for comment_id, body, carried in found:
            # An issue that was moved here brings comments that another repository's people approved.
            if carried and (carried.post.repository.id, carried.post.number) == (repository.id, number):
                key = renamed(carried.post.key, carried.post.repository, repository)
                post = carried.post.model_copy(update={"key": key, "repository": repository})
                carried.model_copy(update={"post": post}).put_into(self.database, comment_id)
                self.jobs |= {run.id: post.job for run in carried.runs if run.state == "open" and post.job}
                bodies[key] = post, body
        publisher = RememberingPublisher(self)
        for key, (post, body) in bodies.items():  # so that none is written again as it stands
            if (content := publisher.content(post, self.runs.of_post(key))).body == body:
                self.posts.note(key, digest=content.digest, labelled=content.digest)


class RememberingPublisher(Publisher):
    def __init__(self, context: GitHubContext) -> None:
        super().__init__(context)
        self.refusals: list[GitHubError] = []

    def content(self, post: Post, runs: list[Run]) -> Content:
        content = super().content(post, runs)
        if post.kind == "issue":
            return content
        label = content.label if content.conclusion else self.posts.published(post.key).label
        carried = tuple(CarriedRun.of(self.context.runs, run) for run in runs)
        body = hide(CarriedPost(post=post, label=label, runs=carried), content.body)
        if len(body) > MAX_COMMENT_CHARS:  # as a silent post it is never written again, and still gives up its label
            bare = post.model_copy(update={"kind": "silent", "message": None, "example": None})
            kept = CarriedPost(post=bare, label=label)
            body = f"{hide(kept, content.body) if content.conclusion else content.body}\n\n{FORGOTTEN}"
        return replace(content, body=body)

    def publish(self, post: Post) -> float | None:
        try:
            return super().publish(post)
        except GitHubError as error:
            self.refusals += [error] if error.wait is None else []
            raise
