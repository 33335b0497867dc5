"""The commands that investigate one source: `run`, `bisect` and `minimize`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bot import api
from bot.cli import local, options
from bot.engine.tasks import TaskSettings, with_patch
from bot.inputs.patches import load_patch
from bot.inputs.tasks import Loaded, load_task, overrides_in
from bot.recipe.errors import BadInput
from bot.recipe.patch import Patch


@options.with_shared
def run(
    shared: options.Shared, source: options.Source, patch: options.PatchFile = None, worktree: options.Worktree = None
) -> None:
    _answer(load_task(source, vars(shared)), shared, load_patch(patch, worktree))


@options.with_shared
def bisect(
    shared: options.Shared,
    source: options.Source,
    good: Annotated[str | None, Option(help="A version, nightly or git ref without the symptom.")] = None,
    bad: Annotated[str | None, Option(help="One with it. If it is the older, the fix is looked for.")] = None,
) -> None:
    _answer(load_task(source, vars(shared) | {"good": good, "bad": bad}, "bisect"), shared)


@options.with_shared
def minimize(
    shared: options.Shared,
    source: Annotated[str, Argument(help="What `run` takes, or a stored run's id.")],
    patch: options.PatchFile = None,
    worktree: options.Worktree = None,
) -> None:
    names_a_run = re.fullmatch(r"[0-9a-fA-F]{4,24}", source.strip()) and not Path(source).exists()
    loaded = _stored(source, shared) if names_a_run else load_task(source, vars(shared))
    if names_a_run and (patch or worktree):
        raise BadInput("A stored run keeps its own builds. To try a patch, give the file.")
    task = loaded.task.model_copy(update={"minimize": "asked"})
    _answer(replace(loaded, task=task), shared, load_patch(patch, worktree))


def _stored(prefix: str, shared: options.Shared) -> Loaded:
    if overrides_in(vars(shared)):
        raise BadInput("A stored run keeps its own recipe. To change that, give the file.")
    session, budget = api.stored(), TaskSettings.from_environment().minimize_seconds
    run_id = session.find(prefix).id
    task = session.runs.task(run_id).model_copy(update={"minimize_seconds": budget, "swept": False})
    return Loaded(task, learned=session.learned_by(run_id))


def _answer(loaded: Loaded, shared: options.Shared, patch: Patch | None = None) -> None:
    task = with_patch(loaded.task, patch)
    (finding,) = local.carry_out([task], shared.no_sandbox, shared.runners, loaded.learned, loaded.credentials)
    local.conclude(finding, shared.as_json, owes_script=loaded.task.minimize == "asked")
