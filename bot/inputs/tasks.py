"""Reads the task that a caller names: from a file, an issue, or standard input."""

import os.path
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bot.config import Config
from bot.engine.drafting.endpoint import has_drafter
from bot.engine.lookups.answers import GitCredentials, no_credentials
from bot.engine.renewal import NOTHING, Learned
from bot.engine.tasks import make_task
from bot.model.task import Task
from bot.present.document import printable
from bot.reading.model_files import files_named, with_model_files
from bot.reading.reader import Draft, assemble, read_file, text_of
from bot.reading.unnamed import MAX_CHARS, read_unnamed
from bot.recipe.errors import BadInput
from bot.recipe.model import Fields, Recipe
from bot.store.database import Database
from bot.store.text import well_formed

if TYPE_CHECKING:
    from bot.github.issues import Issues


@dataclass(frozen=True)
class Loaded:
    task: Task
    credentials: GitCredentials = no_credentials
    learned: Learned = NOTHING


def load_task(source: str, arguments: Mapping[str, Any], mode: str = "run") -> Loaded:
    if source == "-":
        return Loaded(make_task(recipe_from(read_unnamed(_standard_input()), arguments, Path.cwd()), mode))
    if Path(source).exists() or not re.search(r"://|github\.com/|#\d+$", source):
        return Loaded(file_task(Path(source), arguments, mode))
    from bot.github.issues import ISSUE, explaining  # PyGithub is slow to import, and a file needs none of it

    if not (address := ISSUE.fullmatch(source.strip())):
        raise BadInput(f"`{source}` is not an issue's address.", "https://github.com/OWNER/NAME/issues/123")
    issues = issues_at(address, f"repository {address['name']}")
    with explaining(f"issue {address['number']} in {address['name']}"):
        task, account = issues.task(issues.one(int(address["number"])), overrides_in(arguments), mode)
    if account:
        print(printable(account), file=sys.stderr)
    return Loaded(task, issues.credentials)


def file_task(file: Path, arguments: Mapping[str, Any], mode: str = "run") -> Task:
    return make_task(load_recipe(file, arguments), mode, name=well_formed(file.name))


def issues_at(address: re.Match[str], what: str) -> "Issues":
    from bot.github.context import GitHubContext  # late, as above
    from bot.github.issues import Issues, explaining

    config = Config.from_environment()
    with explaining(what):
        return Issues(GitHubContext(config, Database(config.home)), address)


def overrides_in(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that are named like a recipe's field override it."""
    overrides = {name: value for name, value in arguments.items() if name in Fields.model_fields and value}
    if ":" not in overrides.get("repo", ":"):
        overrides["repo"] = _absolute(overrides["repo"], Path.cwd())
    return overrides


def load_recipe(file: Path, arguments: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> Recipe:
    return recipe_from(read_file(file), arguments, file.resolve().parent, defaults)


def recipe_from(
    draft: Draft, arguments: Mapping[str, Any], folder: Path, defaults: Mapping[str, Any] | None = None
) -> Recipe:
    """Its paths start from `folder`."""
    recipe = assemble(replace(draft, for_drafter=has_drafter()), defaults=defaults, overrides=overrides_in(arguments))
    files = files_named(recipe)
    if files and draft.from_text:
        raise BadInput("A report cannot name a file under `models`. Name it on the command line, or in a recipe.")
    recipe = with_model_files(recipe, {name: text_of(folder / Path(name).expanduser()) for name in files})
    data = {
        name: data.model_copy(update={"folder": _absolute(data.folder, folder)}) for name, data in recipe.data.items()
    }
    environments = {
        name: spec.model_copy(update={"interpreter": _absolute(spec.interpreter, folder)})
        for name, spec in recipe.environments.items()
    }
    repo = recipe.repo
    if repo and ":" not in repo:
        repo = _absolute(repo, folder)
    return recipe.model_copy(update={"repo": repo, "data": data, "environments": environments})


def _standard_input() -> str:
    try:
        with open(0, encoding="utf-8", closefd=False) as stream:
            return stream.read(MAX_CHARS + 1)
    except UnicodeDecodeError:
        raise BadInput("Standard input is not UTF-8 text.") from None


def _absolute(path: str | None, base: Path) -> str | None:
    """Links stay: a virtual environment's `python` is one."""
    return path and os.path.normpath(base / Path(path).expanduser())
