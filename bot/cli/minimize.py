from typing import Annotated

from typer import Argument

from bot.cli import options


@options.with_shared
def minimize(
    shared: options.Shared, source: Annotated[str, Argument(help="What `run` takes, or a stored run's id.")]
) -> None:
    """Shrink a script to the least that shows its symptom, and make a test of it."""
    import re
    from dataclasses import replace
    from pathlib import Path

    from bot.cli import local, recipes, records
    from bot.engine.tasks import TaskSettings
    from bot.recipe.errors import BadInput

    if Path(source).exists() or not re.fullmatch(r"[0-9a-fA-F]{4,24}", source.strip()):
        loaded = recipes.load_task(source, vars(shared))
        return local.answer(replace(loaded, task=loaded.task.model_copy(update={"minimize": "asked"})), shared)
    if recipes.overrides_in(vars(shared)):
        raise BadInput("A stored run keeps its own recipe. To change that, give the file.")
    runs = records.open_runs()
    earlier = records.find_run(runs, source)
    task = runs.task(earlier.id)
    budget = TaskSettings.from_environment().minimize_seconds
    task = task.model_copy(update={"minimize": "asked", "minimize_seconds": budget, "swept": False})
    local.answer(recipes.Loaded(task, earlier=earlier.id), shared)
