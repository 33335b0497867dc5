"""Which libraries a report uses, and which of them it is about."""

import ast
import re
import sys

from packaging.utils import canonicalize_name

from bot.libraries.profile import distributions, load_profile, profiles, spellings
from bot.recipe.code import parse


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
    return [distributions()[module] for module in imported_modules(script) if module in distributions()]


def guess_package(script: str, project: str | None) -> str | None:
    """`project` is the name of the repository that the report is in."""
    known, modules = known_distributions(script), imported_modules(script)
    if project:
        name = canonicalize_name(spellings().get(project.lower(), project))
        if name in known or name in map(canonicalize_name, modules):
            return name
    if known:
        likeliest = min(load_profile(name).helper for name in known)
        choices = [name for name in known if load_profile(name).helper == likeliest]
    else:  # on GitHub a stranger names the import, so there it never chooses what is installed
        choices = [] if project else [name for name in modules if name not in {*sys.stdlib_module_names, "repro"}]
    return choices[0] if len(choices) == 1 else None


def backends_named(prose: str) -> list[str]:
    """For each library that the report names and that has back ends, the first that it calls one."""
    text, named = prose.lower(), []
    for library, profile in profiles().items():
        if profile.backends and library in text:
            words = "|".join(re.escape(word) for word, name in spellings().items() if name in profile.backends.choices)
            before = rf"\b({words})\b\W{{1,4}}(?:as (?:the|my|a) )?back[ -]?end"
            after = rf"back[ -]?end\W{{1,6}}(?:is |to )?\b({words})\b"
            if found := re.search(f"{before}|{after}", text):
                named.append(spellings()[found[1] or found[2]])
    return named
