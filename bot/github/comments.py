"""What a `/repro` comment does."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from bot.engine.tasks import with_patch
from bot.github import pulls, texts, watch
from bot.github.bounded import bounded
from bot.github.client import GitHubError
from bot.github.context import DELETED, Approved, GitHubContext, RightsUnknown, is_bot, repository_of
from bot.github.marker import is_ours
from bot.github.patches import patch_of
from bot.github.reports import read_report
from bot.github.standing import is_shown
from bot.model.task import Task
from bot.reading.command import looks_like_command, may_hold_command, parse_command
from bot.reading.reader import Draft, prose_of
from bot.recipe.errors import BadInput
from bot.recipe.model import Recipe
from bot.recipe.patch import Patch
from bot.recipe.settings import SETTINGS_PATH, Settings
from bot.store.posts import Post

NO_RIGHTS = "Thanks. Only people with rights on this repository can start a run; a maintainer can write `/repro`."
KEEPS_SCRIPT = (
    "This runs the script of an earlier command, in place of the issue's. To go back to the issue's, `/repro retract` "
    "the verdicts that rest on it."
)
HELP = (
    "Write `/repro` at the start of a line, with recipe fields as `name=value`. A fenced `yaml` block is a recipe "
    "and a fenced `python` block is the script; with neither, the issue's own text is read."
)
COMMANDS = """\
/repro                          the version verdict; on a pull request, its head against its base
/repro versions=>=1.4,<1.9 devices=cpu,cuda
/repro bisect good=1.5.1 bad=1.6.0
/repro accuracy models=timm/resnet18.a1_in1k modes=compile,bf16
/repro patch=#1234              whether that pull request cures it; or give a `diff` block
/repro minimize                 the smallest script that shows it, and a test
/repro watch                    run on each new nightly, and speak on a change
/repro unwatch
/repro cancel                   stop this issue's runs
/repro rerun                    repeat the last run
/repro retract                  withdraw a wrong verdict, and its label"""


def on_issue_comment(context: GitHubContext, payload: Mapping[str, Any]) -> None:
    """Nothing is parsed before its sender's rights are known."""
    comment, sender, post = payload["comment"], payload["sender"], _post_for(payload)
    body, known = comment.get("body") or "", context.posts.get(post.key)
    bots = {user["login"]: user for user in (sender, comment["user"]) if is_bot(user)}
    if is_ours(body) or not all(context.may_start_runs(post.repository, bot) for bot in bots.values()):
        return
    if known and (known.stamp > post.stamp or (known.stamp == post.stamp and payload["action"] == "created")):
        return
    try:
        order = None
        if post.stamp != DELETED and may_hold_command(body):
            if context.may_start_runs(post.repository, sender):
                order = bounded(texts.read_order, body)
            elif looks_like_command(body):
                _say_once(context, post, sender["login"], NO_RIGHTS)
                return
    except BadInput as error:
        if looks_like_command(body):
            _refuse_beside(context, post, error)
        return
    if order is None:
        context.cancel([post])
        # Remembered, since the delivery that creates this comment may be still to come.
        remembered = known or post.model_copy(update={"kind": "silent"})
        context.posts.put(remembered.model_copy(update={"stamp": post.stamp, "digest": None}))
    elif known and known.digest in order.digests:  # only the prose was edited
        context.posts.put(known.model_copy(update={"stamp": post.stamp, "digest": order.digests[0]}))
    else:
        _Order(context, payload, post.model_copy(update={"digest": order.digests[0]}), body).answer(order.line)


def give_up(context: GitHubContext, payload: Mapping[str, Any], message: str) -> None:
    """A command that could not be handled still gets an answer: each one, where its sender is known to have rights."""
    post = _post_for(payload)
    if post.stamp == DELETED or not looks_like_command(payload["comment"].get("body") or ""):
        return
    with suppress(BadInput, GitHubError, RightsUnknown):
        if context.may_start_runs(post.repository, payload["sender"]):
            _refuse_beside(context, post, BadInput(message))
            return
    if not is_bot(payload["sender"]):
        _say_once(context, post, "", message)


def run_issue(context: GitHubContext, payload: Mapping[str, Any], post: Post) -> None:
    """What a bare `/repro` from the payload's sender would do."""
    _Order(context, payload, post, "/repro").answer(line="")


def _post_for(payload: Mapping[str, Any]) -> Post:
    repository, comment = repository_of(payload), payload["comment"]
    stamp = DELETED if payload["action"] == "deleted" else comment.get("updated_at") or ""
    key = f"comment:{repository.name}:{comment['id']}"
    return Post(key=key, repository=repository, kind="comment", number=payload["issue"]["number"], stamp=stamp)


def _refuse_beside(context: GitHubContext, post: Post, error: BadInput) -> None:
    """An edit that could not even be read leaves the command's verdict where it is."""
    key = f"{post.key}:edit" if context.runs.of_post(post.key) else post.key
    context.refuse(post.model_copy(update={"key": key}), error)


def _say_once(context: GitHubContext, post: Post, login: str, message: str) -> None:
    """For each person and issue, so that nobody can make the bot flood a thread, or use up its writes."""
    key = f"refusal:{post.repository.name}:{post.number}:{login}"
    if not context.posts.get(key) and context.may_answer_a_stranger(post):
        context.posts.put(post.model_copy(update={"key": key, "message": message}))


@dataclass
class _Order:
    context: GitHubContext
    payload: Mapping[str, Any]
    post: Post
    text: str
    patch: Patch | None = None

    def __post_init__(self) -> None:
        self.repository = self.post.repository
        self.issue = self.payload["issue"]
        self.number: int = self.issue["number"]

    def answer(self, line: str) -> None:
        """`line` is what follows `/repro`."""
        try:
            command = bounded(parse_command, line)
            self.patch = patch_of(self.context, self.post, command.patch, self.text)
            if self.patch and (command.name not in ("run", "minimize", "accuracy") or "pull_request" in self.issue):
                raise BadInput("A patch goes with `/repro`, `/repro minimize` or `/repro accuracy`, on an issue.")
            self._carry_out(command.name)
        except BadInput as error:
            self.context.refuse(self.post, error)

    def _carry_out(self, command: str) -> None:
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
                recipe = self._recipe(self.context.settings(self.repository))
                watch.begin(self.context, self.repository, self.number, recipe)
                self._reply("Watching. This runs on each new nightly, and I will write here only when that changes.")
            case "rerun":
                self._rerun()
            case _ if "pull_request" in self.issue:
                self._check_pull_request(command)
            case _:
                settings = self.context.settings(self.repository)
                mode = "bisect" if command == "bisect" else "run"
                minimize = "automatic" if settings.auto_minimize else None
                options = {"auto_bisect": settings.auto_bisect, "minimize": minimize}
                task = self.context.task(self.repository, self._recipe(settings), mode, **options)
                self._start([with_patch(task, self.patch)], settings)

    def _posts(self) -> list[Post]:
        return self.context.posts.on_issue(self.repository.name, self.number)

    def _reply(self, message: str | None, example: str | None = None) -> None:
        """With no message it is only remembered: what it did shows in the comments that it changed."""
        was_posted = (known := self.context.posts.get(self.post.key)) and known.kind == "comment"
        message = message or ("Done." if was_posted else None)
        kind = "comment" if message else "silent"
        self.context.supersede(self.post.model_copy(update={"kind": kind, "message": message, "example": example}))

    def _start(self, tasks: list[Task], settings: Settings) -> None:
        if self.post.command == "minimize":
            tasks = [task.model_copy(update={"minimize": "asked"}) for task in tasks]
        aside = all(task.recipe.models or task.patch for task in tasks)
        labelling = {} if "pull_request" in self.issue or aside else settings.labelling
        post = self.post.model_copy(update={**labelling, "aside": aside})
        self.context.start(post, tasks, self.payload["sender"]["login"])
        self.context.cancel([other for other in self._posts() if other.unapproved and not aside])
        if any(other.command == "cancel" and other.stamp > post.stamp for other in self._posts()):
            self.context.cancel([post])

    def _recipe(self, settings: Settings) -> Recipe:
        """From the texts in the payload: they are what the person saw, whatever the reporter has edited since.

        A bisect or a watch goes on with what was approved last. So does a run, where a command gave that script.
        """
        own = bounded(texts.own_draft, self.text)
        if self.post.command == "accuracy" or own.fields.get("models"):
            return self._accuracy(settings, own.fields)
        approved = self.context.approved(self.repository, self.number, besides=self.post.key)
        if own.runs_something:
            self.post = self.post.model_copy(update={"own_script": True})
            report = Draft(prose=bounded(prose_of, self.issue.get("body") or ""))
        elif approved and (
            approved.post.own_script or self.post.command in ("bisect", "minimize", "watch") or self.patch
        ):
            return self._renewed(settings, approved, own.fields)
        else:
            report, account = read_report(self.context, self.post, self.issue)
            self.post = self.post.model_copy(update={"message": account})
        source = own if own.runs_something else report
        draft = replace(source, fields={**report.fields, **own.fields}, prose=f"{own.prose}\n{report.prose}")
        if approved and not draft.runs_something:
            return self._renewed(settings, approved, own.fields)
        if source is report and self.post.command != "watch" and "pull_request" not in self.issue:
            draft = self.context.for_drafter(self.repository, settings, draft)
        return self.context.recipe(self.repository, settings, draft, opened=self.issue.get("created_at"))

    def _accuracy(self, settings: Settings, own: Mapping[str, Any]) -> Recipe:
        """The command's fields, over those of the repository's suite."""
        fields = {**settings.accuracy_fields, **own}
        if not fields.get("models"):
            example = "/repro accuracy models=timm/resnet18.a1_in1k modes=compile,bf16"
            raise BadInput(f"Name the `models`, here or under `accuracy` in `{SETTINGS_PATH}`.", example)
        if self.post.command == "minimize":
            raise BadInput("Only a script can be shrunk. An accuracy table names the first layer that departs.")
        return self.context.recipe(self.repository, settings, Draft(fields))

    def _renewed(self, settings: Settings, approved: Approved, changes: Mapping[str, Any]) -> Recipe:
        if approved.post.own_script:
            self.post = self.post.model_copy(update={"own_script": True, "message": KEEPS_SCRIPT})
        # A range is kept only to bisect what was found in it.
        finding = self.context.runs.finding(approved.run.id)
        may_hold_a_change = not finding or not finding.done or finding.boundaries
        keeps_range = self.post.command in ("bisect", "minimize") and may_hold_a_change
        recipe = approved.recipe if keeps_range else approved.recipe.model_copy(update={"versions": ()})
        return self.context.renewed(self.repository, settings, recipe, changes)

    def _check_pull_request(self, command: str) -> None:
        context, repository = self.context, self.repository
        settings, pull = context.settings(repository), context.pull(repository, self.number)
        context.require_unchanged(self.post, pull)
        own = bounded(texts.own_draft, self.text)
        if command == "bisect":
            tasks = [context.task(repository, self._recipe(settings), "bisect")]
        else:
            is_own = own.runs_something or command == "accuracy"
            recipes = {} if is_own else pulls.recipes_for(context, self.post, settings, pull, "default")
            tasks = pulls.check_tasks(context, repository, pull, recipes or {"comment": self._recipe(settings)})
        self._start(tasks, settings)

    def _rerun(self) -> None:
        history = self.context.history(self.repository, self.number)
        earlier = [post for post, _ in history if post.command and post.key != self.post.key]
        if not earlier:
            raise BadInput("There is no earlier run here to repeat.", "/repro")
        last = self.context.runs.of_post(earlier[-1].key)
        tasks = [self.context.runs.task(run.id).model_copy(update={"seed": secrets.randbelow(2**30)}) for run in last]
        self.post = self.post.model_copy(update={"own_script": earlier[-1].own_script})
        self._start(tasks, self.context.settings(self.repository))

    def _retract(self) -> None:
        posts = [post for post in self._posts() if post.kind == "comment" and post.stamp <= self.post.stamp]
        posts = [post for post in posts if is_shown(self.context, post)]
        verdicts = [run for post in posts for run in self.context.runs.of_post(post.key) if run.state == "done"]
        for run in verdicts:
            if run.post == verdicts[-1].post:
                self.context.runs.close(run.id, "retracted")
        self._reply(None if verdicts else "There is no verdict here to retract.")
