"""The `mcp` command."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from bot.agents.rights import Rights
from bot.cli.local import stop_on_termination
from bot.inputs.tasks import overrides_in
from bot.recipe.errors import BadInput, validate
from bot.recipe.model import Fields


def mcp(
    allow: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Tools may name paths under it. Repeatable.")
    ] = None,
    repo: Annotated[str | None, Option(help="The repository's path or address, for every run.")] = None,
    index: Annotated[str | None, Option(help="The index of releases.")] = None,
    nightly_index: Annotated[str | None, Option(help="The index of nightlies.")] = None,
) -> None:
    if not find_spec("mcp"):
        raise BadInput("The MCP server is an extra. Install reprobot as `reprobot[mcp]`.")
    from bot.agents.server import serve  # only with the extra

    defaults = overrides_in({"repo": repo, "index": index, "nightly_index": nightly_index})
    validate(Fields, defaults)
    stop_on_termination()
    serve(Rights(allow or (), defaults))
