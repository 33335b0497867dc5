"""What a tool's caller may ask for: all that a comment may, and paths under the folders that the server was given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bot.inputs.tasks import overrides_in
from bot.libraries.profile import load_profile
from bot.reading.model_files import files_named, with_model_files
from bot.reading.reader import Draft, assemble, refuse_trusted_fields, text_of
from bot.recipe.errors import BadInput
from bot.recipe.model import Recipe


@dataclass(frozen=True)
class Rights:
    folders: Sequence[Path]
    defaults: Mapping[str, Any]  # recipe fields, from whoever started the server

    def path(self, given: str) -> Path:
        """One that is not absolute starts from the first folder. Links are followed before it is checked."""
        folders = [folder.expanduser().resolve() for folder in self.folders]
        path = folders[0].joinpath(given).resolve() if folders else None
        if not path or not any(map(path.is_relative_to, folders)):
            raise BadInput(
                f"`{given}` is not under a folder that the server was started with: see `reprobot mcp --allow`."
            )
        return path

    def recipe(self, draft: Draft, arguments: Mapping[str, Any]) -> Recipe:
        refuse_trusted_fields(draft.fields)
        own = {**arguments, "repo": arguments.get("repo") and str(self.path(arguments["repo"]))}
        recipe = assemble(draft, defaults=self.defaults, overrides=overrides_in(own))
        return with_model_files(recipe, {name: text_of(self.path(name)) for name in files_named(recipe)})


def with_known_repository(recipe: Recipe) -> Recipe:
    """A caller cannot name an address, so a bisect takes the library's own."""
    return recipe if recipe.repo else recipe.model_copy(update={"repo": load_profile(recipe.package).source})
