"""Hands a sweep's verdicts to the outbox, no faster than GitHub allows. The publisher posts those that are news."""

import time
from collections import deque

from bot.github.issues import Issues
from bot.present.backlog import Entry
from bot.store.allowance import Allowance
from bot.store.posts import Post

# A post is up to three writes: its comment, and a label off and on. GitHub allows 80 a minute and 500 an hour.
POSTS_BY_SECONDS = {60: 20, 3600: 125}
MESSAGE = "A sweep of this repository's issues ran this report."


class Posting:
    def __init__(self, issues: Issues) -> None:
        self.issues, self.context = issues, issues.context
        self.waiting: deque[tuple[Post, str]] = deque()  # each with its run
        self.released: dict[str, float] = {}  # when, by key; without those that were no news
        self._undecided: list[str] = []
        self._allowance = Allowance(self.context.database, "sweep-posts", POSTS_BY_SECONDS)
        self._began = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())

    def add(self, entry: Entry) -> None:
        """A run is posted once at most, and not at all where it has no verdict."""
        repository, run = self.issues.repository, self.context.runs.get(entry.run_id)
        if not run or run.kind == "inconclusive" or (run.post and self.context.posts.published(run.post).digest):
            return
        post = Post(
            key=run.post or f"sweep:{repository.name}:{entry.source}:{run.id}",
            repository=repository,
            kind="comment",
            number=int(entry.source),
            message=MESSAGE,
            labels=self.issues.settings.verdict_labels,
            stage_labels=self.issues.settings.stage_labels,
            unapproved=True,
            stamp=self._began,
        )
        self.waiting.append((post, run.id))

    def release(self) -> None:
        self._give_back_unused()
        now = time.time()
        if not self.waiting or not self._allowance.take(now):
            return
        post, run_id = self.waiting.popleft()
        with self.context.database.transaction():
            self.context.runs.attach(run_id, post.key)
            self.context.posts.put(post)
        self.released[post.key] = now
        self._undecided.append(post.key)

    def _give_back_unused(self) -> None:
        """What was not said has cost no write."""
        posts = self.context.posts
        for key in [key for key in self._undecided if not posts.is_waiting(key)]:
            self._undecided.remove(key)
            if (post := posts.get(key)) and post.kind == "silent":
                self._allowance.give_back(self.released.pop(key))

    @property
    def posted(self) -> int:
        return sum(bool(self.context.posts.published(key).digest) for key in self.released)

    @property
    def unsettled(self) -> int:
        return len(self.waiting) + len(self._undecided) + self.context.posts.waiting()
