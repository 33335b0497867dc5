from typing import Annotated, Literal

from typer import Argument


def schema(of: Annotated[Literal["recipe", "settings"], Argument(help="recipe or settings")] = "recipe") -> None:
    """Print the JSON Schema of recipes, or of .github/repro.yml."""
    import json

    from bot.recipe.schema import json_schema

    print(json.dumps(json_schema(of), indent=2))
