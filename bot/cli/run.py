from bot.cli import options


@options.with_shared
def run(shared: options.Shared, source: options.Source) -> None:
    """Give a version verdict and a table."""
    from bot.cli import local, recipes

    local.answer(recipes.load_task(source, vars(shared)), shared)
