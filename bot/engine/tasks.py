"""Makes a task of a recipe, or says what it lacks."""

import secrets
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat

from bot.builds.model import MAIN
from bot.builds.releases.listing import PYPI
from bot.libraries.profile import load_profile
from bot.model.task import DEFAULT_MAIN_SECONDS, DEFAULT_MAX_HOURS, DEFAULT_MAX_PROBES, DEFAULT_MINIMIZE_SECONDS, Task
from bot.recipe.accuracy import MAX_BUILDS
from bot.recipe.errors import BadInput
from bot.recipe.model import Recipe
from runners.settings import Count, Variables


class TaskSettings(Variables):
    default_index: str = PYPI
    max_probes: Count = DEFAULT_MAX_PROBES
    max_hours: PositiveFloat = DEFAULT_MAX_HOURS
    main_seconds: NonNegativeFloat = DEFAULT_MAIN_SECONDS
    minimize_seconds: PositiveFloat = DEFAULT_MINIMIZE_SECONDS


def make_task(recipe: Recipe, mode: str = "run", **options: Any) -> Task:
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
