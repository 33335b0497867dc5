from typing import Annotated

from typer import Option

from bot.cli import options


@options.with_shared
def bisect(
    shared: options.Shared,
    source: options.Source,
    good: Annotated[str | None, Option(help="A version, nightly or git ref without the symptom.")] = None,
    bad: Annotated[str | None, Option(help="One with it. If it is the older, the fix is looked for.")] = None,
) -> None:
    """Narrow a change down to a nightly, a commit or a dependency."""
    from bot.cli import local, recipes

    local.answer(recipes.load_task(source, vars(shared) | {"good": good, "bad": bad}, "bisect"), shared)
