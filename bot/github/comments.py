"""What a `/repro` comment does."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from bot.github import pulls, watch
from bot.github.context import GitHubContext, repository_of
from bot.github.marker import prefix
from bot.model.task import Task
from bot.recipe.command import command_line, parse_command
from bot.recipe.errors import BadInput
from bot.recipe.markdown import blocks
from bot.recipe.model import Recipe
from bot.recipe.reader import Draft, prose_of, read_markdown
from bot.recipe.settings import Settings, VerdictKind
from bot.store.posts import Post

DELETED = "~"  # as a stamp, it sorts after every date
HELP = (
    "Write `/repro` at the start of a line, with recipe fields as `name=value`. A fenced `yaml` block is a recipe "
    "and a fenced `python` block is the script; with neither, the issue's own text is read."
)
COMMANDS = """\
/repro                          the version verdict; on a pull request, its head against its base
/repro versions=>=1.4,<1.9 devices=cpu,cuda
/repro bisect good=1.5.1 bad=1.6.0
/repro watch                    run on each new nightly, and speak on a change
/repro unwatch
/repro cancel                   stop this issue's runs
/repro rerun                    repeat the last run
/repro retract                  withdraw a wrong verdict, and its label"""


def on_issue_comment(context: GitHubContext, payload: Mapping[str, Any]) -> None:
    comment, sender, issue = payload["comment"], payload["sender"], payload["issue"]
    repository = repository_of(payload)
    body = comment.get("body") or ""
    key = f"comment:{repository.name}:{comment['id']}"
    stamp = DELETED if payload["action"] == "deleted" else comment.get("updated_at") or ""
    post = Post(key=key, repository=repository, kind="comment", number=issue["number"], stamp=stamp)
    known = context.posts.get(key)
    # With a token the bot is a user like any other, so its marker is what tells its comments.
    if "Bot" in (sender.get("type"), comment["user"].get("type")) or body.startswith(prefix("").rstrip()):
        return
    if known and (known.stamp > stamp or (known.stamp == stamp and payload["action"] == "created")):
        return
    line = command_line(body) if stamp != DELETED else None
    if line is None:
        context.cancel([post])
        # Remembered, since the delivery that creates this comment may be still to come.
        context.posts.put(
            (known or post.model_copy(update={"kind": "silent"})).model_copy(update={"stamp": stamp, "digest": None})
        )
        return
    code = [block.text for block in blocks(body) if block.language is not None]
    digest = hashlib.sha256(json.dumps([line, code]).encode()).hexdigest()
    if known and known.digest in (digest, _format_1_digest(line, code)):  # only the prose was edited
        context.posts.put(known.model_copy(update={"stamp": stamp, "digest": digest}))
    elif not context.may_start_runs(repository, sender["login"]):
        _turn_away(context, post, sender["login"])
    else:
        order = _Order(context, payload, post.model_copy(update={"digest": digest}))
        try:
            order.carry_out(parse_command(line).name)
        except BadInput as error:
            context.refuse(order.post, error)


def _format_1_digest(line: str, code: list[str]) -> str:
    """Only ever compared. No migration can replace these, since the store does not hold a comment's text."""
    return hashlib.sha256(repr((line, code)).encode()).hexdigest()


def _turn_away(context: GitHubContext, post: Post, login: str) -> None:
    """Once for each person and issue, so that nobody can make the bot flood a thread."""
    key = f"refusal:{post.repository.name}:{post.number}:{login}"
    message = "Thanks. Only people with rights on this repository can start a run; a maintainer can write `/repro`."
    if not context.posts.get(key):
        context.posts.put(post.model_copy(update={"key": key, "message": message}))


@dataclass
class _Order:
    context: GitHubContext
    payload: Mapping[str, Any]
    post: Post

    def __post_init__(self) -> None:
        self.repository = self.post.repository
        self.issue = self.payload["issue"]
        self.number: int = self.issue["number"]

    def carry_out(self, command: str) -> None:
        self.post = self.post.model_copy(update={"command": command})
        match command:
            case "help":
                self._reply(HELP, COMMANDS)
            case "cancel":
                earlier = [post for post in self._posts() if post.stamp <= self.post.stamp]
                self._reply(None if self.context.cancel(earlier) else "Nothing is running here.")
            case "retract":
                self._retract()
            case "unwatch":
                found = watch.stop(self.context, self.repository, self.number)
                self._reply("No longer watching." if found else "Nothing is being watched here.")
            case "watch":
                recipe = self._recipe(self.context.settings(self.repository), prefer_approved=True)
                watch.begin(self.context, self.repository, self.number, recipe)
                self._reply("Watching. This runs on each new nightly, and I will write here only when that changes.")
            case "rerun":
                self._rerun()
            case _ if "pull_request" in self.issue:
                self._check_pull_request(command)
            case _:
                settings = self.context.settings(self.repository)
                task = self.context.task(
                    self.repository, self._recipe(settings), command, auto_bisect=settings.auto_bisect
                )
                self._start([task], settings)

    def _posts(self) -> list[Post]:
        return self.context.posts.on_issue(self.repository.name, self.number)

    def _reply(self, message: str | None, example: str | None = None) -> None:
        """With no message it is only remembered: what it did shows in the comments that it changed."""
        was_posted = (known := self.context.posts.get(self.post.key)) and known.kind == "comment"
        message = message or ("Done." if was_posted else None)
        kind = "comment" if message else "silent"
        self.context.supersede(self.post.model_copy(update={"kind": kind, "message": message, "example": example}))

    def _start(self, tasks: list[Task], settings: Settings) -> None:
        labels = {kind: label for kind in get_args(VerdictKind) if (label := settings.label(kind))}
        post = self.post.model_copy(update={"labels": {} if "pull_request" in self.issue else labels})
        self.context.start(post, tasks, self.payload["sender"]["login"])
        if any(other.command == "cancel" and other.stamp > post.stamp for other in self._posts()):
            self.context.cancel([post])

    def _recipe(self, settings: Settings, *, prefer_approved: bool = False) -> Recipe:
        """From the texts in the payload: they are what the person saw, whatever the reporter has edited since."""
        own, report = read_markdown(self.payload["comment"]["body"]), self.issue.get("body") or ""
        approved = self.context.approved_recipe(self.repository, self.number)
        if approved and prefer_approved and not own.fields:
            return approved[1]
        inherited = Draft(prose=prose_of(report)) if own.runs_something else read_markdown(report)
        if approved and not own.runs_something and not inherited.runs_something:
            inherited = Draft(approved[1].model_dump(mode="json", exclude={"hints", "good", "bad"}), inherited.prose)
        draft = Draft(
            {**inherited.fields, **own.fields}, f"{own.prose}\n{inherited.prose}", own.notes + inherited.notes
        )
        return self.context.recipe(self.repository, settings, draft, opened=self.issue.get("created_at"))

    def _check_pull_request(self, command: str) -> None:
        settings = self.context.settings(self.repository)
        pull = self.context.pull(self.repository, self.number)
        fork = pull["head"].get("repo") or {}
        if fork.get("full_name") != self.repository.name and (fork.get("pushed_at") or "") > self.post.stamp:
            raise BadInput(
                "The fork was pushed to after this command. Look at the new head, then write `/repro` again."
            )
        own = read_markdown(self.payload["comment"]["body"])
        if command == "bisect":
            tasks = [self.context.task(self.repository, self._recipe(settings), "bisect")]
        else:
            recipes = (
                {}
                if own.runs_something
                else pulls.recipes_for(self.context, self.repository, settings, pull, "default")
            )
            tasks = pulls.check_tasks(
                self.context, self.repository, pull, recipes or {"comment": self._recipe(settings)}
            )
        self._start(tasks, settings)

    def _rerun(self) -> None:
        runs = [run for run in self.context.commanded_runs(self.repository, self.number) if run.post != self.post.key]
        if not runs:
            raise BadInput("There is no earlier run here to repeat.", "/repro")
        last = [run for run in runs if run.post == runs[-1].post]
        tasks = [self.context.runs.task(run.id).model_copy(update={"seed": secrets.randbelow(2**30)}) for run in last]
        self._start(tasks, self.context.settings(self.repository))

    def _retract(self) -> None:
        posts = [post for post in self._posts() if post.kind == "comment" and post.stamp <= self.post.stamp]
        verdicts = [run for post in posts for run in self.context.runs.of_post(post.key) if run.state == "done"]
        for run in verdicts:
            if run.post == verdicts[-1].post:
                self.context.runs.close(run.id, "retracted")
        self._reply(None if verdicts else "There is no verdict here to retract.")
