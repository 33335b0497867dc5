"""The imports that reporters leave out as understood."""

import ast
import sys

from bot.libraries.profile import distributions, module_of, profiles, profiles_for
from bot.recipe import code

# As often a name from the package under test, which the build itself is asked for first.
AMBIGUOUS = {"array", "code", "random", "signal", "stat", "test", "token", "trace", "types", "io", "datasets", "parser"}


def missing_imports(script: str, package: str | None) -> list[str]:
    """For names that are used as modules and never defined. The package's other names are looked up in its build."""
    customs = {name: module for profile in profiles().values() for name, module in profile.imports.items()}
    for profile in profiles_for(code.modules(script), package).values():
        customs |= profile.imports | profile.own_imports
    modules = {*distributions(), *sys.stdlib_module_names} - AMBIGUOUS | {module_of(package or "")}
    missing = code.undefined_names(script)
    return [
        f"import {customs[name]} as {name}" if customs.get(name) else f"import {name}"
        for name in _before_a_dot(script)
        if name in missing and (customs.get(name) or name in modules)
    ]


def _before_a_dot(script: str) -> list[str]:
    owners = [node.value for node in code.nodes_of(script) if isinstance(node, ast.Attribute)]
    in_order = sorted(owners, key=lambda node: (node.lineno, node.col_offset))
    return list(dict.fromkeys(node.id for node in in_order if isinstance(node, ast.Name)))
