"""Reads the recipe that a command line names."""

import os.path
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bot.recipe.model import Fields, Recipe
from bot.recipe.reader import assemble, read_file


def load_recipe(file: Path, arguments: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> Recipe:
    """`arguments` are the command's own; those that are named like a recipe's field override it."""
    overrides = {name: value for name, value in arguments.items() if name in Fields.model_fields and value}
    recipe = assemble(read_file(file), defaults=defaults, overrides=overrides)
    folder = file.resolve().parent
    data = {
        name: data.model_copy(update={"folder": _absolute(data.folder, folder)}) for name, data in recipe.data.items()
    }
    environments = {
        name: spec.model_copy(update={"interpreter": _absolute(spec.interpreter, folder)})
        for name, spec in recipe.environments.items()
    }
    repo = recipe.repo
    if repo and ":" not in repo:
        repo = _absolute(repo, Path.cwd() if "repo" in overrides else folder)
    return recipe.model_copy(update={"repo": repo, "data": data, "environments": environments})


def _absolute(path: str | None, base: Path) -> str | None:
    """Links stay: a virtual environment's `python` is one."""
    return path and os.path.normpath(base / Path(path).expanduser())
