"""Takes the files that a suite's models come from into its recipe, so that a replay needs none of them."""

import ast
from collections.abc import Mapping

from bot.reading import imports
from bot.recipe import code
from bot.recipe.accuracy import source_of
from bot.recipe.errors import BadInput, suggestion
from bot.recipe.model import MAX_SCRIPT_CHARS, Recipe

NEEDS = {"timm": ("timm", "torchvision"), "torchvision": ("torchvision",), "transformers": ("transformers",)}


def files_named(recipe: Recipe) -> list[str]:
    return list(dict.fromkeys(filter(None, (source_of(model).file for model in recipe.models))))


def with_model_files(recipe: Recipe, texts: Mapping[str, str]) -> Recipe:
    """Also with the packages that its models need. `texts` has each of `files_named`."""
    if not recipe.models:
        return recipe
    sources = list(map(source_of, recipe.models))
    for source in (each for each in sources if each.file):
        _check(source.file, texts[source.file], source.name)
    packages = ["torch", "numpy", *(name for each in sources for name in NEEDS.get(each.library, ()))]
    packages += [name for text in texts.values() for name in imports.known_distributions(text)]
    packages += ["pillow"] if "images" in recipe.data else []
    hints = {
        "packages": tuple(name for name in dict.fromkeys(packages) if name != recipe.package),
        "model_files": {name: _as_imported(text) for name, text in texts.items()},
    }
    return recipe.model_copy(update={"hints": recipe.hints.model_copy(update=hints)})


def _check(file: str, text: str, function: str) -> None:
    if len(text) > MAX_SCRIPT_CHARS:
        raise BadInput(f"`{file}` is longer than the limit of {MAX_SCRIPT_CHARS:,} characters.")
    if not code.parse(text):
        raise BadInput(f"`{file}` is not valid Python.")
    defined, _ = code.names(text)
    if function not in defined:
        raise BadInput(f"`{file}` has no function `{function}`.{suggestion(function, defined)}")


def _as_imported(text: str) -> str:
    """Without what the file does only when it is run as a script."""
    lines = text.replace("\r\n", "\n").split("\n")
    for node in reversed(code.statements(text)):
        if isinstance(node, ast.If) and "__main__" in ast.dump(node.test):
            del lines[node.lineno - 1 : node.end_lineno]
    return "\n".join(lines).strip("\n")
