"""Posts a sweep's verdicts through the outbox, no faster than GitHub allows."""

import hashlib
import json
import time
from collections import deque

from bot.github.issues import Issues
from bot.present.backlog import Entry
from bot.store.posts import Post

# A post is up to three writes: its comment, and a label off and on. GitHub allows 80 a minute and 500 an hour.
POSTS_BY_SECONDS = {60: 20, 3600: 125}
MESSAGE = "A sweep of this repository's issues ran this report."


class Posting:
    def __init__(self, issues: Issues) -> None:
        self.issues, self.context = issues, issues.context
        self.waiting: deque[Post] = deque()
        self.released: list[str] = []
        self._runs: dict[str, str] = {}

    def add(self, entry: Entry) -> None:
        """An issue hears each answer once, and nothing where there is none."""
        repository, settings = self.issues.repository, self.issues.settings
        key = f"sweep:{repository.name}:{entry.source}:{hashlib.sha256(entry.answer.encode()).hexdigest()[:16]}"
        run, posts = self.context.runs.get(entry.run_id), self.context.posts
        if not run or run.kind == "inconclusive" or (posts.get(key) and posts.published(key).digest):
            return
        if self.context.commanded_runs(repository, int(entry.source)):  # a maintainer's own run has the word
            return
        fields = {"number": entry.source, "message": MESSAGE, "labels": settings.verdict_labels, "unapproved": True}
        fields["stamp"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        self.waiting.append(Post.model_validate({"key": key, "repository": repository, "kind": "comment", **fields}))
        self._runs[key] = run.id

    def release(self) -> None:
        """The times are stored, so that starting a sweep again does not start the count again."""
        database, now = self.context.database, time.time()
        times = json.loads(database.mark("sweep-posts") or "[]") if self.waiting else []
        if not self.waiting or any(len(times) >= n and times[-n] > now - s for s, n in POSTS_BY_SECONDS.items()):
            return
        post = self.waiting.popleft()
        with database.transaction():
            for earlier in self.context.runs.of_post(post.key):
                self.context.runs.attach(earlier.id, None)
            self.context.runs.attach(self._runs.pop(post.key), post.key)
            self.context.posts.put(post)
            database.set_mark("sweep-posts", json.dumps([*times, now][-POSTS_BY_SECONDS[3600] :]).encode())
        self.released.append(post.key)

    @property
    def posted(self) -> int:
        return sum(bool(self.context.posts.published(key).digest) for key in self.released)

    @property
    def unsettled(self) -> int:
        return len(self.waiting) + self.context.posts.waiting()
