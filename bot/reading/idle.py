"""Code that stands in a script and may never run. A pass says nothing about it."""

import ast
import functools

from bot.recipe import code

Function = ast.FunctionDef | ast.AsyncFunctionDef
MAX_COMMENTS = 200


@functools.lru_cache(maxsize=16)
def uncalled(script: str) -> list[Function]:
    """A decorator may call its function, a runner finds its tests, and a lone method is quoted from the library."""
    used = code.names(script)[1]
    functions = [each for each in code.statements(script) if isinstance(each, Function)]
    return [
        each
        for each in functions
        if each.name not in used
        and not each.decorator_list
        and not each.name.startswith("test")
        and [argument.arg for argument in each.args.args[:1]] not in (["self"], ["cls"])
    ]


def call_of(function: Function) -> str | None:
    """None where it needs arguments."""
    arguments = function.args
    if len(arguments.posonlyargs) + len(arguments.args) > len(arguments.defaults) or None in arguments.kw_defaults:
        return None
    call = f"{function.name}()"
    return f'__import__("asyncio").run({call})' if isinstance(function, ast.AsyncFunctionDef) else call


def commented_out(script: str) -> list[str]:
    """Comments that call something which the script has defined."""
    defined = code.names(script)[0]
    comments = [line.strip("# \t") for line in script.split("\n") if line.lstrip().startswith("#")][:MAX_COMMENTS]
    return [each for each in comments if any(map(code.acts, code.statements(each))) and code.names(each)[1] & defined]


def conditional(script: str) -> list[str]:
    """Top-level branches that do more than to report."""
    branches = [each for each in code.statements(script) if isinstance(each, ast.If)]
    return [
        f"if {ast.unparse(each.test)}:"
        for each in branches
        if "__main__" not in ast.dump(each.test) and not each.orelse and any(map(_does_work, each.body))
    ]


def _does_work(statement: ast.stmt) -> bool:
    reports = isinstance(statement, ast.Expr) and code.called(statement.value) in ("print", "exit")
    return not reports and not isinstance(statement, ast.Raise) and any(map(code.called, ast.walk(statement)))
