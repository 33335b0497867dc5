from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from bot.cli import options


@options.with_shared
def sweep(
    shared: options.Shared,
    source: Annotated[str, Argument(help="A folder of reports, or a repository as OWNER/NAME.")],
    labels: Annotated[list[str] | None, Option("--label", help="Only issues that have it. Repeatable.")] = None,
    state: Annotated[Literal["open", "closed", "all"], Option(case_sensitive=False, help="Which issues.")] = "open",
    limit: Annotated[int | None, Option(min=1, help="At most this many, the newest issues first.")] = None,
    html: Annotated[Path | None, Option(help="Where to write the page. Default: in REPROBOT_HOME.")] = None,
    post: Annotated[bool, Option("--post", help="Comment on each issue that gets a verdict, and label it.")] = False,
) -> None:
    """Run a whole backlog: which reports are fixed, which are regressions, and which need a better script."""
    from bot.cli import sweeping

    chosen = sweeping.choose(source, shared, labels or [], state, limit, post=post)
    sweeping.carry_out(chosen, shared, html, post=post)
