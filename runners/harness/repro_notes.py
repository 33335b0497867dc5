"""Has a script note what it does not let us see: the errors that it catches, and how its comparisons come out."""

import ast
import sys
from typing import Any, Dict, List, Set

import repro_launch

MAX_NOTES = 20
COMPARISONS = ("allclose", "equal", "array_equal")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

CAUGHT: List[Dict[str, Any]] = []  # in the statement that is running
CHECKS: List[Dict[str, Any]] = []


def caught() -> None:
    error = sys.exc_info()[1]
    if error is not None and len(CAUGHT) < MAX_NOTES:
        CAUGHT.append(repro_launch.describe(error, "", b""))


def checked(compare: Any, *args: Any, **kwargs: Any) -> Any:
    result = compare(*args, **kwargs)
    if isinstance(result, bool) and len(CHECKS) < MAX_NOTES:
        try:
            gap = None if result else float(abs(args[0] - args[1]).max().item())
        except Exception:
            gap = None
        CHECKS.append({"holds": result, "gap": gap})
    return result


def add_to(body: List[ast.stmt]) -> None:
    """Not to a function that anything but the script itself may call, since a compiler would trace the notes."""
    lent = _lent_functions(body)
    for statement in body:
        if not isinstance(statement, ast.ClassDef) and getattr(statement, "name", None) not in lent:
            _Noting(statement).visit(statement)
            ast.fix_missing_locations(statement)


def _lent_functions(body: List[ast.stmt]) -> Set[str]:
    """Those that are decorated or passed around, and those that they or a class call."""
    functions = {each.name: each for each in body if isinstance(each, FUNCTIONS)}
    nodes = [node for statement in body for node in ast.walk(statement)]
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    lent = {node.id for node in nodes if isinstance(node, ast.Name) and id(node) not in called}
    lent |= {name for name, each in functions.items() if each.decorator_list}
    inner = [node for node in nodes if isinstance(node, (*FUNCTIONS, ast.Lambda)) and node not in body]
    waiting: List[ast.AST] = [*inner, *(functions[name] for name in lent & functions.keys())]
    while waiting:
        used = {node.id for node in ast.walk(waiting.pop()) if isinstance(node, ast.Name)} & functions.keys()
        waiting += [functions[name] for name in used - lent]
        lent |= used
    return lent


class _Noting(ast.NodeTransformer):
    """The calls need no global, so that the script's functions can still be pickled by value."""

    def __init__(self, top: ast.AST) -> None:
        self.top = top

    def generic_visit(self, node: ast.AST) -> ast.AST:
        is_inner = isinstance(node, (*FUNCTIONS, ast.Lambda, ast.ClassDef)) and node is not self.top
        denies = isinstance(node, ast.Assert) and isinstance(node.test, ast.UnaryOp)
        if is_inner or denies:
            return node
        super().generic_visit(node)
        if isinstance(node, ast.ExceptHandler):
            node.body.insert(0, ast.copy_location(ast.Expr(_call(node, "caught", [], [])), node))
        name = getattr(node.func, "attr", getattr(node.func, "id", "")) if isinstance(node, ast.Call) else ""
        if isinstance(node, ast.Call) and name in COMPARISONS:
            return _call(node, "checked", [node.func, *node.args], node.keywords)
        return node


def _call(place: ast.AST, name: str, args: List[ast.expr], keywords: List[ast.keyword]) -> ast.expr:
    function: Any = ast.parse("__import__('repro_notes').{}".format(name), mode="eval").body
    for node in ast.walk(function):
        ast.copy_location(node, place)
    return ast.copy_location(ast.Call(function, args, keywords), place)
