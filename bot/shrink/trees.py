"""Reading and rewriting syntax trees. No tree is ever changed: a rewrite makes a copy."""

import ast
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bot.recipe import code

Changes = Mapping[Any, ast.AST | Sequence[ast.AST]]  # by node; an empty sequence deletes the node
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Imports = ast.Import | ast.ImportFrom
LINE_CHARS = 88  # where Black breaks a line
BLOCKS = ("body", "orelse", "finalbody")


def rewrite(tree: ast.AST, changes: Changes) -> str:
    return ast.unparse(ast.fix_missing_locations(_copy(tree, dict(changes)))) + "\n"


def _copy(node: Any, changes: dict[ast.AST, Any]) -> Any:
    if isinstance(node, list | tuple):
        copies = (_copy(each, changes) for each in node)
        return [each for copy in copies for each in (copy if isinstance(copy, list) else [copy])]
    if not isinstance(node, ast.AST):
        return node
    if node in changes:  # what replaces it may hold it
        return _copy(changes[node], {other: new for other, new in changes.items() if other is not node})
    copy: Any = type(node)(**{name: _copy(value, changes) for name, value in ast.iter_fields(node)})
    if getattr(copy, "body", None) == [] and not isinstance(copy, ast.Module):
        copy.body = [ast.Pass()]
    return [] if isinstance(copy, Imports) and not copy.names else copy


def blocks_of(tree: ast.AST) -> Iterator[list[ast.stmt]]:
    for node in ast.walk(tree):
        yield from (block for name in BLOCKS if isinstance(block := getattr(node, name, None), list) and block)


def statements_in(tree: ast.AST) -> list[ast.stmt]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


def own_nodes(statement: ast.AST) -> Iterator[ast.AST]:
    """It and all below it, but for the statements that it holds."""
    yield statement
    for child in ast.iter_child_nodes(statement):
        if not isinstance(child, ast.stmt):
            yield from own_nodes(child)


def reads(statement: ast.stmt) -> set[str]:
    """`x += 1` reads `x` too."""
    names = [node for node in own_nodes(statement) if isinstance(node, ast.Name)]
    return {each.id for each in names if isinstance(each.ctx, ast.Load) or isinstance(statement, ast.AugAssign)}


def binds(statement: ast.stmt) -> set[str]:
    nodes = [] if isinstance(statement, ast.AugAssign) else list(own_nodes(statement))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    names |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    names |= {node.name for node in nodes if isinstance(node, Definition | ast.ExceptHandler) and node.name}
    return names | {bound_by(node) for node in nodes if isinstance(node, ast.alias)}


def bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


@functools.lru_cache(maxsize=8192)
def check_at(script: str, line: int | None) -> str | None:
    """The statement on that line. A bare `raise` checks nothing, so it comes with the `if` or `try` around it."""
    around = [
        each
        for each in statements_in(code.parse(script) or ast.Pass())
        if line and getattr(each, "lineno", 0) <= line <= (getattr(each, "end_lineno", 0) or 0)
    ]
    around.sort(key=lambda each: (each.lineno, each.col_offset))
    if around[1:] and isinstance(around[-2], ast.If | ast.Try) and not isinstance(around[-1], ast.Assert):
        exits = isinstance(around[-1], ast.Raise) or "exit(" in ast.unparse(around[-1])
        return ast.unparse(around[-2] if exits else around[-1])
    return ast.unparse(around[-1]) if around else None


def compared_in(check: str) -> tuple[str, ...]:
    """The expressions whose values it tests."""
    for node in ast.walk(code.parse(check) or ast.Pass()):
        if isinstance(node, ast.Compare):
            return tuple(map(ast.unparse, (node.left, *node.comparators)))
    calls = (node for node in ast.walk(code.parse(check) or ast.Pass()) if isinstance(node, ast.Call))
    tested = (call.args for call in calls if not all(isinstance(each, ast.Constant) for each in call.args))
    return tuple(map(ast.unparse, next(tested, ())))


def is_print(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Name("print"))):
            return True
    return False
