from bot.cli import options


@options.with_shared
def run(shared: options.Shared, file: options.File) -> None:
    """Give a version verdict and a table."""
    from bot.cli import local, recipes
    from bot.engine.tasks import make_task

    task = make_task(recipes.load_recipe(file, vars(shared)), name=file.name)
    local.conclude(local.carry_out([task], shared.no_sandbox, shared.runners)[0], shared.as_json)
