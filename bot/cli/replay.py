from typing import Annotated

from typer import Argument, Option

from bot.cli import options


def replay(
    run: Annotated[str, Argument(help="A run's id, a bundle file, or the address of the bot's comment.")],
    build: Annotated[str | None, Option(help="Try this version or commit in place of the run's own.")] = None,
    shell: Annotated[bool, Option("--shell", help="Open a shell in the failing build.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Allow the indexes and repositories that it names.")] = False,
    as_json: options.Json = False,
    no_sandbox: options.NoSandbox = False,
    runners: options.Runners = None,
) -> None:
    """Rebuild a run's exact environments, run it again, and show then against now."""
    from bot.cli import replaying

    bundle = replaying.obtain(run, trusted=yes)
    if shell:
        replaying.open_shell(bundle, build, no_sandbox)
    elif build:
        replaying.try_build(bundle, build, as_json, no_sandbox, runners)
    else:
        replaying.repeat(bundle, as_json, no_sandbox, runners)
