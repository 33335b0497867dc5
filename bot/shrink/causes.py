"""The statements that may bear on why a script fails.

With no good build, no run can tell a bug from a cut too many: `pick([], 1)` rightly raises what `pick(five, 3)` raises
wrongly. So these statements stay as they are. Every doubt keeps a statement, and names count whatever their scope.
"""

import ast
from collections.abc import Set
from types import UnionType

from bot.shrink.trees import Definition, Imports, binds, own_nodes, reads, statements_in

# Calls to these change neither their arguments nor the state of anything else.
HARMLESS = {"print", "repr", "str", "len", "type", "isinstance", "range", "round", "format", "math", "pprint"}
HARMLESS_CALLS = {"json.dumps", "time.time", "time.perf_counter"}
JUMPS = ast.Return | ast.Break | ast.Continue | ast.Global | ast.Nonlocal
UNKNOWN = ""  # as the failing statement, after a crash, a hang or an exit


def causes(tree: ast.Module, failing: str) -> set[ast.stmt]:
    statements = _live(tree)
    variables = {name for each in statements if not isinstance(each, Imports) for name in binds(each)}
    mutable = variables - _only_ever(ast.Constant, statements)
    changers = _changers(statements)
    kept = {each for each in statements if _is_root(each, failing, variables)}
    while True:
        read = {name for each in kept for name in reads(each)} | {"*"}
        # What a kept statement binds may be another name for what it reads, or a function that holds a kept statement.
        shared = (read | {name for each in kept for name in binds(each)}) & mutable
        more = {each for each in statements if binds(each) & read}
        more |= {each for each in changers if reads(each) & shared}
        more |= {each for each in statements if kept.intersection(statements_in(each))}
        more |= {part for each in kept for part in _parts_that_stay(each)}
        if more <= kept:
            return kept
        kept |= more


def _live(tree: ast.Module) -> list[ast.stmt]:
    """All but those in definitions that nothing can call."""
    used = {name for each in statements_in(tree) for name in reads(each)}
    idle = [each for each in tree.body if isinstance(each, Definition) and not each.decorator_list]
    idle = [each for each in idle if each.name not in used and not getattr(each, "bases", None)]
    return [inner for each in tree.body if each not in idle for inner in statements_in(each)]


def _only_ever(kind: type | UnionType, statements: list[ast.stmt]) -> set[str]:
    """The names that are bound to nothing but that kind of literal."""
    plain = [each for each in statements if isinstance(each, ast.Assign) and isinstance(each.value, kind)]
    others = [each for each in statements if each not in plain]
    changed = {name for each in others for name in (reads if isinstance(each, ast.AugAssign) else binds)(each)}
    return {name for each in plain for name in binds(each)} - changed


def _changers(statements: list[ast.stmt]) -> set[ast.stmt]:
    """Those that may change what they read, use up an iterator, or pass something on to one that may."""
    lasting = _only_ever(ast.List | ast.Tuple | ast.Set | ast.Dict | ast.Constant, statements)
    loops = [each for each in statements if isinstance(each, ast.For) and reads(each) - lasting]
    found = {*loops, *filter(_acts, statements)}
    while True:
        exposed = {name for each in found for name in reads(each)}
        if not (more := {each for each in statements if binds(each) & exposed} - found):
            return found
        found |= more


def _is_root(statement: ast.stmt, failing: str, variables: Set[str]) -> bool:
    if failing == UNKNOWN:
        return _acts(statement) or isinstance(statement, ast.While | ast.Raise)
    return ast.unparse(statement) == failing or _sets_up(statement, variables)


def _sets_up(statement: ast.stmt, variables: Set[str]) -> bool:
    """Whether it is there for its effect on what is no variable of the script's: a module, a file, the environment."""
    match statement:
        case ast.Expr(ast.Call(function) as call) if not _is_harmless(call):
            return _root(function) not in variables
        case ast.With() | ast.AsyncWith():
            return _acts(statement)
    stored = [node for node in own_nodes(statement) if _is_store(node)]
    return any(_root(node) not in variables for node in stored) or bool(getattr(statement, "decorator_list", None))


def _parts_that_stay(statement: ast.stmt) -> list[ast.stmt]:
    """Those that steer it. Any part of a `try` may, and others than the script may call a class's methods."""
    inner = statements_in(statement)
    steering = [each for each in inner if isinstance(each, JUMPS | ast.Raise | ast.Assert) or _yields(each)]
    return [*steering, *(statement.body if isinstance(statement, ast.ClassDef | ast.Try) else ())]


def _yields(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(statement))


def _acts(statement: ast.stmt) -> bool:
    calls = [node for node in own_nodes(statement) if isinstance(node, ast.Call) and not _is_harmless(node)]
    stores = [node for node in own_nodes(statement) if _is_store(node)]
    return bool(calls or stores) or isinstance(statement, ast.AugAssign | ast.Delete)


def _is_harmless(call: ast.Call) -> bool:
    return _root(call.func) in HARMLESS or ast.unparse(call.func) in HARMLESS_CALLS


def _is_store(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)


def _root(node: ast.AST) -> str | None:
    """The `a` of `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None
