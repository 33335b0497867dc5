import json
from typing import Annotated, Literal

from typer import Argument

from bot.recipe.schema import json_schema


def schema(of: Annotated[Literal["recipe", "settings"], Argument(help="recipe or settings")] = "recipe") -> None:
    print(json.dumps(json_schema(of), indent=2))
