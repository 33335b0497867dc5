"""Makes GitHub show what the outbox holds: each post once, edited in place."""

import logging
import sqlite3
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

from github import UnknownObjectException
from github.GithubObject import NotSet

from bot.github.client import GitHubError, Paused, backoff
from bot.github.content import Content, content_of, unshowable
from bot.github.context import GitHubContext
from bot.github.labels import label_stage, relabel
from bot.github.marker import is_ours
from bot.github.said import is_news
from bot.github.standing import is_shown
from bot.github.thread import read_thread
from bot.store.posts import Post, Published
from bot.store.runs import Run

log = logging.getLogger(__name__)

PROGRESS_DELAYS = (3, 10, 20, 30)  # seconds before each of the first edits; then one a minute
LATER_PROGRESS_DELAY = 60
# GitHub allows 80 writes a minute and 500 an hour. Progress stops at half, which leaves room for answers.
WRITES_FOR_PROGRESS = {60: 40, 3600: 250}
TURN_SECONDS = 30
STATES = {None: "pending", "success": "success", "neutral": "success", "failure": "failure"}  # else: error


class Publisher:
    def __init__(self, context: GitHubContext) -> None:
        self.context = context
        self.client = context.client
        self.posts = context.posts
        remembered = max(WRITES_FOR_PROGRESS.values())
        self._writes: dict[int | None, deque[float]] = defaultdict(lambda: deque(maxlen=remembered))

    def work(self) -> bool:
        """Whether there was anything to do."""
        due, turn_ends = self.posts.due(), time.monotonic() + TURN_SECONDS
        for key, revision in takewhile(lambda _: time.monotonic() < turn_ends, due):
            again = None
            try:
                again = self.publish(post) if (post := self.posts.get(key)) else None
            except Paused as pause:
                again = time.time() + (pause.wait or 0)
            except GitHubError as error:
                log.warning("%s: %s", key, error)
                if error.wait is not None:
                    failures = self.posts.published(key).failures
                    again = time.time() + backoff(error, failures)
                    self.posts.note(key, failures=failures + 1, retry_at=again)
            except sqlite3.OperationalError:  # it stays due until the store is back
                raise
            except Exception:
                log.exception("%s could not be published", key)
                again = time.time() + LATER_PROGRESS_DELAY
            self.posts.schedule(key, revision, again)
        return bool(due)

    def content(self, post: Post, runs: list[Run]) -> Content:
        try:
            return content_of(self.context, post, runs)
        except sqlite3.OperationalError:
            raise
        except Exception:
            log.exception("%s could not be laid out", post.key)
            return unshowable(post, runs)

    def publish(self, post: Post) -> float | None:
        """When to come back to it, if at all."""
        published, runs = self.posts.published(post.key), self.context.runs.of_post(post.key)
        if post.kind == "silent":
            return None
        if not is_shown(self.context, post):
            if all(run.state != "open" for run in runs):
                self._withhold(post)
            return None
        not_before = published.retry_at
        if published.writes and any(run.state == "open" for run in runs):
            delay = (*PROGRESS_DELAYS, LATER_PROGRESS_DELAY)[min(published.writes - 1, len(PROGRESS_DELAYS))]
            not_before = max(not_before, published.last_write + delay, self._room_for_progress(post))
        if time.time() < not_before:
            return not_before
        content = self.content(post, runs)
        if post.unapproved and not published.attempted and not self._is_wanted(post, content):
            self._withhold(post)
            return None
        if (digest := content.digest) != published.digest:
            self._writes_of(post).append(time.time())
            if post.gives_verdict and runs and content.conclusion:
                self.posts.look_again(post)
            if post.kind == "issue":
                self._issue(post, published, content)
            elif post.kind == "check" and self.client.is_app:
                self._check_run(post, published, content)
            else:
                self._comment(post, published, content)
            if post.kind == "check" and not self.client.is_app:
                self._status(post, content)
            self.posts.note(post.key, digest=digest, writes=published.writes + 1, last_write=time.time(), failures=0)
        bears_on_labels = content.conclusion and (content.said or published.label)
        if bears_on_labels and published.labelled != digest:
            writes = relabel(self.context, post) + label_stage(self.context, post)
            self._writes_of(post).extend([time.time()] * writes)
            self.posts.note(post.key, label=content.label, labelled=digest)
        return None

    def _is_wanted(self, post: Post, content: Content) -> bool:
        """Asked of the issue itself, since a host without this store may have written there, or missed its closing."""
        thread = read_thread(self.context, post)
        if thread.closed_at and thread.closed_at > post.stamp:
            return False
        return post.verifies or bool(content.said and is_news(content.said, thread.said))

    def _withhold(self, post: Post) -> None:
        self.posts.put(post.model_copy(update={"kind": "silent"}))

    def _writes_of(self, post: Post) -> deque[float]:
        return self._writes[post.repository.installation if self.client.is_app else None]

    def _room_for_progress(self, post: Post) -> float:
        """From when on there is some."""
        writes = self._writes_of(post)
        return max(
            writes[-most] + seconds if len(writes) >= most else 0 for seconds, most in WRITES_FOR_PROGRESS.items()
        )

    def _create_once(
        self, post: Post, published: Published, search: Iterator[int], create: Callable[[], int]
    ) -> int | None:
        """The id of what exists already and needs the new content; None where it was created just now."""
        known = published.remote_id or (next(search, None) if published.attempted else None)
        if not known:
            self.posts.note(post.key, attempted=True)
        self.posts.note(post.key, remote_id=known or create())
        return known

    def _comment(self, post: Post, published: Published, content: Content) -> None:
        with self.client.repo(post.repository) as repo:
            issue = repo.get_issue(post.number or 0)
            ours = (comment.id for comment in issue.get_comments() if is_ours(comment.body, post.nonce))
            if existing := self._create_once(post, published, ours, lambda: issue.create_comment(content.body).id):
                try:
                    issue.get_comment(existing).edit(content.body)
                except UnknownObjectException:  # someone has deleted it: only a verdict is worth another
                    if content.conclusion and not content.withdrawn:
                        self.posts.note(post.key, remote_id=None)
                        self.posts.note(post.key, remote_id=issue.create_comment(content.body).id)

    def _issue(self, post: Post, published: Published, content: Content) -> None:
        title, body = (post.title or "")[:200], content.body
        since = datetime.fromtimestamp(self.context.runs.of_post(post.key)[0].created - 3600, UTC)
        with self.client.repo(post.repository) as repo:
            ours = (each.number for each in repo.get_issues(state="all", since=since) if is_ours(each.body, post.nonce))
            if existing := self._create_once(post, published, ours, lambda: repo.create_issue(title, body).number):
                repo.get_issue(existing).edit(title, body)

    def _check_run(self, post: Post, published: Published, content: Content) -> None:
        sha, external_id = str(post.sha), f"{post.number}:{post.nonce}"
        body: dict[str, Any] = {
            "name": post.title,
            "external_id": external_id,
            "output": {"title": content.title, "summary": content.body},
            "status": "completed" if content.conclusion else "in_progress",
            "conclusion": content.conclusion or NotSet,
            "details_url": content.page or NotSet,
        }
        with self.client.repo(post.repository) as repo:
            listed = repo.get_commit(sha).get_check_runs(filter="all")
            ours = (check.id for check in listed if check.external_id == external_id)
            existing = self._create_once(post, published, ours, lambda: repo.create_check_run(head_sha=sha, **body).id)
            if existing:
                repo.get_check_run(existing).edit(**body)

    def _status(self, post: Post, content: Content) -> None:
        """A token cannot make check runs, and a status has no room for the table, which goes into a comment."""
        state = STATES.get(content.conclusion, "error")
        checks = self.posts.checks_of(post.repository.name, str(post.sha))
        latest = [other for other in checks if other.title == post.title][-1]
        if latest.key == post.key and (content.conclusion or not self.posts.published(post.key).writes):
            with self.client.repo(post.repository) as repo:
                commit = repo.get_commit(str(post.sha))
                commit.create_status(state, content.page or NotSet, content.title, str(post.title))
