from typing import Annotated

from typer import Option

from runners.cache.entries import Cache
from runners.settings import GB, RunnerSettings


def cache(
    prune: Annotated[bool, Option("--prune", help="Remove all that is not in use, down to --keep-gb.")] = False,
    keep_gb: Annotated[float, Option(min=0, help="With --prune: how much to keep, most recently used.")] = 0,
) -> None:
    settings = RunnerSettings.from_environment()
    builds = Cache(settings.home, settings.cache_budget)
    if prune:
        builds.trim(budget=int(keep_gb * GB))
    print(f"{builds.size() / GB:.2f} GB of {builds.budget / GB:g} GB, {len(builds.names())} entries, in {builds.root}")
