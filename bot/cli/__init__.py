"""The `reprobot` command. Only the module of the command that is asked for is imported, which keeps each quick."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

GC_THRESHOLD = 100_000  # at Python's own, and in a last pass at exit, collecting takes a fifth of a short run
PLAIN: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None, "pretty_exceptions_enable": False}
COMMANDS = {  # each one's module in this folder and its function, and its summary
    "run": ("run:run", "Give a version verdict and a table."),
    "bisect": ("run:bisect", "Narrow a change down to a nightly, a commit or a dependency."),
    "minimize": ("run:minimize", "Shrink a script to the least that shows its symptom, and make a test of it."),
    "accuracy": ("accuracy:accuracy", "Make an accuracy table of real models, by mode, version and device."),
    "sweep": (
        "sweep:sweep",
        "Run a whole backlog: which reports are fixed, which are regressions, and which need a better script.",
    ),
    "check": ("check:check", "Run recipes on a change and on its merge base, as for a labelled pull request."),
    "replay": ("replay:replay", "Rebuild a run's exact environments, run it again, and show then against now."),
    "list": ("records:list_runs", "List stored runs."),
    "show": ("records:show", "Show a run's whole finding."),
    "logs": ("records:logs", "Print the output of a run's probes."),
    "cancel": ("records:cancel", "Stop a run, here or in the service."),
    "export": ("records:export", "Write a run as a bundle that replays on another machine."),
    "cache": ("cache:cache", "Show the size of the cache of builds, or prune it."),
    "serve": (
        "serve:serve",
        "Serve the webhook and the pages, and coordinate. With no Redis configured, start one, and a runner.",
    ),
    "worker": (
        "worker:worker",
        "Run probes from REPROBOT_REDIS_URL, on the devices given or on all that this machine has.",
    ),
    "mcp": ("mcp:mcp", "Serve coding agents, as an MCP server on standard input and output."),
    "init": ("init:init", "Write the settings, and print the link that registers the GitHub App; or write a workflow."),
    "doctor": (
        "doctor:doctor",
        "Check the store, the sandbox, Redis, credentials, disk and devices, and give the mend for each.",
    ),
    "schema": ("schema:schema", "Print the JSON Schema of recipes, or of .github/repro.yml."),
}


class LazyGroup(TyperGroup):
    """Lists stand-ins that have only a summary, and loads the real command in place of the one that is named."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if hasattr(error, "format_message"):  # Typer's own refusal, which it goes on to print
                from bot.cli.refusals import tell_program

                tell_program("usage", error.format_message())
            raise

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        place, summary = COMMANDS[str(name)]
        module, function = place.split(":")
        alone = typer.Typer(**PLAIN)
        alone.command(name, help=summary)(getattr(import_module(f"{__name__}.{module}"), function))
        return name, typer.main.get_command(alone), rest


app = typer.Typer(cls=LazyGroup, no_args_is_help=True, **PLAIN)
for name, (_, summary) in COMMANDS.items():
    app.command(name, help=summary)(lambda: None)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # slow to import, and `--help` needs none of it

        print(f"reprobot {version('reprobot')}")
        raise typer.Exit


@app.callback(help="Finds the release, nightly, commit or dependency at which a script's behaviour changed.")
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
    try:
        app()
    except Exception as error:
        from bot.cli.refusals import refuse  # it loads pydantic, which `--help` has no use for

        refuse(error)
