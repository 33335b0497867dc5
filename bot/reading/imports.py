"""The only imports that are ever turned into installs. Anyone can register any other name on PyPI."""

import ast
import re

from bot.recipe.code import parse
from runners.known import DISTRIBUTIONS as DISTRIBUTIONS


def imported_modules(script: str) -> list[str]:
    """Those that the script cannot do without: not under an `if` or a `try`."""
    modules = []
    pending: list[ast.AST] = [*(tree.body if (tree := parse(script)) else [])]
    for node in pending:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.With | ast.For) or (
            isinstance(node, ast.If) and "__main__" in ast.dump(node.test)
        ):
            pending += node.body
    return list(dict.fromkeys(module.split(".")[0] for module in modules))


def known_distributions(script: str) -> list[str]:
    return [DISTRIBUTIONS[module] for module in imported_modules(script) if module in DISTRIBUTIONS]


def backends_named(prose: str) -> list[str]:
    """The frameworks that a report about Keras calls its back end."""
    name, backend = r"\b(?:py)?(jax|torch|tensorflow)\b", r"back[ -]?end"
    found = re.findall(
        rf"{name}\W{{1,4}}(?:as (?:the|my|a) )?{backend}|{backend}\W{{1,6}}(?:is |to )?{name}", prose.lower()
    )
    return ["".join(names) for names in found[:1] if "keras" in prose.lower()]
