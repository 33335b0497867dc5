"""Makes a task of a recipe, or says what it lacks."""

import secrets
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat

from bot.builds.commits.native import native_files
from bot.builds.commits.weights import BESIDE_THE_CODE
from bot.builds.model import MAIN
from bot.builds.releases.listing import PYPI
from bot.libraries.profile import load_profile
from bot.model.task import DEFAULT_MAIN_SECONDS, DEFAULT_MAX_HOURS, DEFAULT_MAX_PROBES, DEFAULT_MINIMIZE_SECONDS, Task
from bot.reading.drafts import with_draft
from bot.recipe.accuracy import MAX_BUILDS
from bot.recipe.errors import BadInput, NoScript
from bot.recipe.model import Recipe
from bot.recipe.patch import Patch
from bot.targets.binaries import can_build
from runners.settings import Count, Variables

MAX_NAMED = 8


class TaskSettings(Variables):
    default_index: str = PYPI
    max_probes: Count = DEFAULT_MAX_PROBES
    max_hours: PositiveFloat = DEFAULT_MAX_HOURS
    main_seconds: NonNegativeFloat = DEFAULT_MAIN_SECONDS
    minimize_seconds: PositiveFloat = DEFAULT_MINIMIZE_SECONDS


def make_task(recipe: Recipe, mode: str = "run", **options: Any) -> Task:
    if recipe.hints.no_script and mode != "run":
        raise NoScript.of(recipe.hints.no_script)
    if mode == "bisect" and bool(recipe.good) != bool(recipe.bad):
        raise BadInput("A bisect needs both `good` and `bad`, or neither.", "good: 1.5.1\nbad: 1.6.0")
    if recipe.models and len(recipe.versions) > MAX_BUILDS:
        raise BadInput(f"An accuracy table can have {MAX_BUILDS} versions, and `versions` has {len(recipe.versions)}.")
    between_commits = mode == "check" or (mode == "bisect" and recipe.good and recipe.repo)
    installs_wheels = not recipe.environments or any(
        not (spec.conda or spec.commit or spec.interpreter) for spec in recipe.environments.values()
    )
    if not recipe.package and not between_commits and installs_wheels:
        raise BadInput("`package` is missing, and the script's imports do not settle it.", "package: my-library")
    builds_commits = MAIN in recipe.versions or any(spec.commit for spec in recipe.environments.values())
    if not recipe.repo and (mode == "check" or builds_commits):
        raise BadInput("`repo` is missing: commits need a repository.", "repo: https://github.com/owner/name")
    return Task.model_validate(
        {
            "mode": mode,
            "recipe": recipe,
            "profile": load_profile(recipe.package),
            "seed": secrets.randbelow(2**30),
            **TaskSettings.from_environment().model_dump(exclude=set(Variables.model_fields)),
            **options,
        }
    )


def with_patch(task: Task, patch: Patch | None) -> Task:
    if not patch:
        return task
    recipe = with_draft(task.recipe, None)
    if recipe.hints.no_script:
        raise NoScript.of(recipe.hints.no_script)
    if task.mode != "run" or recipe.environments or MAIN in recipe.versions:
        raise BadInput(
            "A patch is laid over a release or a nightly, so it cannot go with a bisect, `main` or `environments`."
        )
    if binary := [path for path in patch.binary if not BESIDE_THE_CODE.search(path)]:
        raise BadInput(f"The patch does not hold its change of {_listed(binary)}, which is binary or very large.")
    changes = tuple(each for each in patch.changes if not set(each.paths) & set(patch.binary))
    native = native_files([path for each in changes for path in each.paths], task.profile.generators)
    if native and not can_build(task):
        way = "`repo` and a `build` line" if task.profile.needs_build_line else "`repo`"
        raise BadInput(f"The patch touches native or generated code: {_listed(native)}. To have it built, give {way}.")
    patch = patch.model_copy(update={"changes": changes, "is_built": bool(native)})
    return task.model_copy(update={"recipe": recipe, "patch": patch, "auto_bisect": False})


def _listed(paths: list[str]) -> str:
    more = f" and {len(paths) - MAX_NAMED} more" if len(paths) > MAX_NAMED else ""
    return ", ".join(f"`{path}`" for path in dict.fromkeys(paths[:MAX_NAMED])) + more
