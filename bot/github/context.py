"""What every handler works with: GitHub, the store, a repository's settings, and the limits on starting runs."""

import base64
import functools
import posixpath
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote

from pydantic import ValidationError

from bot.config import Config
from bot.engine.drafting.endpoint import has_drafter
from bot.engine.tasks import make_task
from bot.github import texts
from bot.github.bounded import bounded
from bot.github.client import Client, GitHubError, unless_missing
from bot.model.task import Task
from bot.reading.drafts import with_draft
from bot.reading.model_files import files_named, with_model_files
from bot.reading.reader import TRUSTED_FIELDS, Draft, assemble, read_text
from bot.recipe.errors import BadInput
from bot.recipe.model import Fields, Recipe
from bot.recipe.settings import SETTINGS_PATH, Role, Settings, bot_name
from bot.store.allowance import Allowance
from bot.store.database import Database
from bot.store.posts import Post, Posts, Repository
from bot.store.runs import SERVICE, Run, Runs
from bot.store.watches import Watches

DELETED = "~"  # as a stamp, it sorts after every date
ROLES = ("none", *get_args(Role))
RECIPE_SUFFIXES = (".yaml", ".yml", ".py", ".md")
MAX_SUITE_RECIPES = 50
REFUSALS_AN_HOUR = 10  # to all strangers together, of the 500 writes that GitHub allows


class RightsUnknown(Exception):
    """GitHub will not tell us who has rights."""


@dataclass(frozen=True)
class Approved:
    run: Run
    post: Post
    recipe: Recipe


@functools.lru_cache(maxsize=256)
def _read_settings(operators: str, own: str) -> Settings | BadInput:
    """Remembered, errors too, since any stranger's comment makes us read them."""
    try:
        return bounded(texts.read_settings, operators, own)
    except BadInput as error:
        return error


def is_bot(user: Mapping[str, Any]) -> bool:
    return user.get("type") == "Bot"


def repository_of(payload: Mapping[str, Any], repository: Mapping[str, Any] | None = None) -> Repository:
    repository = repository or payload["repository"]
    return Repository(
        name=repository["full_name"],
        id=repository.get("id"),
        installation=(payload.get("installation") or {}).get("id"),
        private=repository.get("private", False),
        clone_url=repository.get("clone_url"),
        web_url=repository.get("html_url"),
    )


class GitHubContext:
    def __init__(self, config: Config, database: Database) -> None:
        self.config = config
        self.database = database
        self.client = Client(config)
        self.runs = Runs(database)
        self.posts = Posts(database)
        self.watches = Watches(database)

    def role(self, repository: Repository, login: str) -> str:
        """`role_name` alone tells triage from read; a custom role falls back on the one that it extends."""
        answer: Mapping[str, Any] = {}
        try:
            with unless_missing(), self.client.repo(repository) as repo:  # PyGithub would ask once for each field
                address = f"{repo.url}/collaborators/{quote(login, safe='')}/permission"
                _, answer = repo.requester.requestJsonAndCheck("GET", address)
        except GitHubError as error:
            if error.status == 403 and error.wait is None:
                raise RightsUnknown(f"the rights on {repository.name} cannot be read: {error}") from None
            raise
        names = [str(answer.get(field)) for field in ("role_name", "permission")]
        names = [{"push": "write", "pull": "read"}.get(name, name) for name in names]
        return next((name for name in names if name in ROLES), "none")

    def may_start_runs(self, repository: Repository, user: Mapping[str, Any]) -> bool:
        """Settings that cannot be read grant nothing. Those who might mend them get the error."""
        if is_bot(user):  # it has no role
            with suppress(BadInput):
                return bot_name(user["login"]) in self.settings(repository).allowed_bots
            return False
        rank = ROLES.index(self.role(repository, user["login"]))
        try:
            return rank >= ROLES.index(self.settings(repository).min_role)
        except BadInput:
            if ROLES.index("triage") <= rank < ROLES.index("admin"):
                raise
            return rank == ROLES.index("admin")

    def may_answer_a_stranger(self, post: Post) -> bool:
        return Allowance(self.database, "refusals", {3600: REFUSALS_AN_HOUR}).take(time.time())

    def file(self, repository: Repository, path: str) -> str | list[str] | None:
        """From the default branch: a file's text, or the paths in a folder."""
        found = None
        with unless_missing(), self.client.repo(repository) as repo:
            found = repo.get_contents(path.strip("/"))
        if isinstance(found, list):
            return sorted(entry.path for entry in found if entry.type == "file")
        if found and not found.content and found.size:  # GitHub leaves out the text of a large file
            raise BadInput(f"`{path}` is too large.")
        try:
            return base64.b64decode(found.content or "").decode("utf-8-sig") if found else None
        except UnicodeDecodeError:
            raise BadInput(f"`{path}` is not UTF-8 text. Save it as UTF-8.") from None

    def pull(self, repository: Repository, number: int) -> Mapping[str, Any]:
        """In the form that a webhook's payload has it."""
        with self.client.repo(repository) as repo:
            return repo.get_pull(number).raw_data

    def require_unchanged(self, command: Post, pull: Mapping[str, Any]) -> None:
        """A command approves only the code that its writer can have seen."""
        fork = pull["head"].get("repo") or {}
        if fork.get("full_name") != command.repository.name and (fork.get("pushed_at") or "") > command.stamp:
            raise BadInput(
                "The fork was pushed to after this command. Look at the new head, then write `/repro` again."
            )

    def settings(self, repository: Repository) -> Settings:
        """The operator's defaults, under the repository's own."""
        defaults, own = self.config.home / texts.OPERATOR_DEFAULTS, self.file(repository, SETTINGS_PATH)
        operators = defaults.read_text(encoding="utf-8-sig") if defaults.exists() else ""
        settings = _read_settings(operators, own if isinstance(own, str) else "")
        if isinstance(settings, BadInput):
            raise BadInput(str(settings), settings.example)
        return settings

    def recipe(self, repository: Repository, settings: Settings, draft: Draft, opened: str | None = None) -> Recipe:
        known = {"repo": repository.clone_url, **settings.defaults}
        recipe = bounded(assemble, draft, defaults=known, project=repository.name.partition("/")[2], opened=opened)
        if recipe.models:
            recipe = bounded(
                with_model_files, recipe, {name: self._text(repository, name) for name in files_named(recipe)}
            )
        return self._confined(recipe)

    def for_drafter(self, repository: Repository, settings: Settings, draft: Draft) -> Draft:
        return replace(draft, for_drafter=has_drafter() and (settings.draft_private or not repository.private))

    def recipe_of(self, run: Run) -> Recipe:
        """The one that its verdict rests on, which may be a draft's."""
        finding = self.runs.finding(run.id)
        return with_draft(self.runs.task(run.id).recipe, finding.draft if finding and finding.done else None)

    def accuracy_suite(self, repository: Repository, settings: Settings) -> dict[str, Recipe]:
        fields = settings.accuracy_fields
        return {"accuracy": self.recipe(repository, settings, Draft(fields))} if fields else {}

    def renewed(
        self, repository: Repository, settings: Settings, approved: Recipe, changes: Mapping[str, Any]
    ) -> Recipe:
        """An approved script and all that was read with it, under today's settings."""
        kept = approved.model_dump(mode="json", include=set(Fields.model_fields), exclude_defaults=True)
        fields = {name: value for name, value in kept.items() if name not in (*TRUSTED_FIELDS, "good", "bad")}
        current = self.recipe(repository, settings, Draft({**fields, **changes}))
        update = {name: getattr(current, name) for name in Fields.model_fields if name != "script"}
        hints = approved.hints if current.package == approved.package else current.hints
        return approved.model_copy(update={**update, "hints": hints})

    def suite(self, repository: Repository, settings: Settings, name: str) -> dict[str, Recipe]:
        if name not in settings.suites:
            raise BadInput(f"There is no suite `{name}`; `{SETTINGS_PATH}` has: {', '.join(settings.suites)}.")
        recipes = {}
        paths = list(settings.suites[name])
        for path in paths:
            content = self.file(repository, path)
            if isinstance(content, list):
                paths += [each for each in content if each.endswith(RECIPE_SUFFIXES) and "readme" not in each.lower()]
            elif content is not None:
                key = path if posixpath.basename(path) in recipes else posixpath.basename(path)
                try:
                    recipes[key] = self.recipe(repository, settings, bounded(read_text, path, content))
                except BadInput as error:
                    raise BadInput(f"In `{path}`, {error}", error.example) from None
            elif "suites" in settings.model_fields_set:
                raise BadInput(f"The suite `{name}` names `{path}`, which the default branch does not have.")
            if len(paths) > MAX_SUITE_RECIPES + len(settings.suites[name]):
                raise BadInput(f"The suite `{name}` has more than {MAX_SUITE_RECIPES} recipes.")
        return recipes

    def task(self, repository: Repository, recipe: Recipe, mode: str = "run", **options: Any) -> Task:
        return make_task(recipe, mode, private=repository.private, web_url=repository.web_url, **options)

    def start(self, post: Post, tasks: Sequence[Task], sender: str | None) -> None:
        name, config = post.repository.name, self.config
        if sender and self.runs.count_started_by(sender, time.time() - 3600) + len(tasks) > config.runs_per_person:
            raise BadInput(f"One person can start {config.runs_per_person} runs an hour. Try again later.")
        if self.runs.count_open(name) + len(tasks) > config.open_runs_per_repository:
            raise BadInput(f"A repository can have {config.open_runs_per_repository} runs open. Try again later.")
        with self.database.transaction():
            self.supersede(post)
            for task in tasks:
                self.runs.create(task, SERVICE, scope=name, post=post.key, sender=sender)

    def supersede(self, post: Post) -> None:
        """Stores the post, without the runs that it had."""
        with self.database.transaction():
            for run in self.runs.of_post(post.key):
                self.runs.close(run.id, "cancelled")
                self.runs.attach(run.id, None)
            self.posts.put(post)

    def refuse(self, post: Post, error: BadInput) -> None:
        message = " ".join(filter(None, [post.message, str(error)]))
        self.supersede(post.model_copy(update={"message": message, "example": error.example, "labels": {}}))

    def cancel(self, posts: Sequence[Post]) -> int:
        return sum(self.runs.close(run.id, "cancelled") for post in posts for run in self.runs.of_post(post.key))

    def history(self, repository: Repository, number: int) -> list[tuple[Post, Run]]:
        """The runs on this issue, in the order in which they were asked for."""
        posts = self.posts.on_issue(repository.name, number)
        posts.sort(key=lambda post: (post.stamp != DELETED, post.stamp))
        return [(post, run) for post in posts for run in self.runs.of_post(post.key)]

    def approved(self, repository: Repository, number: int, *, besides: str | None = None) -> Approved | None:
        """The last recipe that someone with rights ran on this issue, and did not withdraw."""
        for post, run in reversed(self.history(repository, number)):
            if post.command and post.gives_verdict and post.key != besides and run.state in ("open", "done"):
                with suppress(ValidationError):
                    if not (recipe := self._smallest(run)).hints.no_script:
                        return Approved(run, post, recipe)
        return None

    def _text(self, repository: Repository, path: str) -> str:
        plain = posixpath.normpath(path)
        text = None if plain.startswith(("..", "/")) else self.file(repository, plain)
        if not isinstance(text, str):
            raise BadInput(f"`models` names `{path}`, which the default branch does not have.")
        return text

    def _smallest(self, run: Run) -> Recipe:
        """Only where a good build was seen. Elsewhere its check would claim to know what is right."""
        recipe, finding = self.recipe_of(run), self.runs.finding(run.id)
        smallest = finding.minimal if finding and finding.verdict.kind in ("regression", "fixed") else None
        return recipe.shrunk_to(smallest.script) if smallest and smallest.confirmed else recipe

    def _confined(self, recipe: Recipe) -> Recipe:
        """A repository's settings may not reach into the operator's files."""
        if any(spec.interpreter for spec in recipe.environments.values()):
            raise BadInput("`interpreter` works only from the command line.")
        local = Path((recipe.repo or "").removeprefix("file://"))
        is_path = recipe.repo and ":" not in str(local)
        if is_path and (not local.is_absolute() or local.resolve().is_relative_to(self.config.home)):
            raise BadInput("`repo` must be an address, or an absolute path outside the bot's own folder.")
        data = dict(recipe.data)
        for name, dataset in data.items():
            if dataset.folder:
                folder = (self.config.data_root / dataset.folder).resolve()
                if not folder.is_relative_to(self.config.data_root):
                    raise BadInput(f"`data.{name}.folder` must lie in the operator's REPROBOT_DATA_ROOT.")
                data[name] = dataset.model_copy(update={"folder": str(folder)})
        return recipe.model_copy(update={"data": data})
