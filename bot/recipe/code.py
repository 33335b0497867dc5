"""Questions about a piece of Python."""

import ast
import builtins
import functools
import re
import warnings
from collections.abc import Sequence

TYPOGRAPHY = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "\u200b": "", "\xa0": " "})
MAX_PATH = 8  # parts of a dotted name
ASSERTION = re.compile(r"assert(_\w|[A-Z])")  # `assert_close`, `assertEqual`


@functools.lru_cache(maxsize=8)
def parse(code: str) -> ast.Module | None:
    """The tree is shared: do not change it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def statements(code: str) -> list[ast.stmt]:
    return tree.body if (tree := parse(code)) else []


@functools.lru_cache(maxsize=64)
def statement_sources(script: str) -> list[str]:
    """The text of each top-level statement, without its comments."""
    lines = [line.encode() for line in script.split("\n")]

    def source(node: ast.stmt) -> str:
        own = lines[node.lineno - 1 : node.end_lineno] or [b""]
        own[-1] = own[-1][: node.end_col_offset]
        return b"\n".join(own)[node.col_offset :].decode(errors="replace")

    return [source(node) for node in statements(script)]


def acts(statement: ast.stmt) -> bool:
    """Output such as `3`, `[1, 2]`, `numpy==1.2` and `Error: x` is valid Python too."""
    if isinstance(statement, ast.Expr):
        return any(isinstance(node, ast.Call) for node in ast.walk(statement))
    return not (isinstance(statement, ast.AnnAssign) and statement.value is None)


def names(code: str) -> tuple[set[str], set[str]]:
    """Those that the code defines, and those that it reads."""
    return _names(statements(code))


def _names(body: Sequence[ast.stmt]) -> tuple[set[str], set[str]]:
    defined: set[str] = set()
    used: set[str] = set()
    for node in (node for statement in body for node in ast.walk(statement)):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else defined).add(node.id)
        elif isinstance(node, ast.alias):
            defined.add(node.asname or node.name.split(".")[0])
        elif isinstance(node, ast.arg):
            defined.add(node.arg)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.ExceptHandler):
            defined.add(node.name or "")
    return defined, used


def undefined_names(code: str) -> set[str]:
    """Also those that only a later block defines. A function may use what comes after it."""
    everywhere, _ = names(code)
    defined: set[str] = set()
    missing: set[str] = set()
    for statement in statements(code):
        own, used = _names([statement])
        defined |= own
        missing |= used - (everywhere if isinstance(statement, ast.FunctionDef | ast.ClassDef) else defined)
    return missing - vars(builtins).keys() - {"__file__"}


@functools.lru_cache(maxsize=64)
def dotted_names(script: str) -> frozenset[str]:
    """All that the script imports or refers to, with each alias spelled out: `torch.nn` and `torch.nn.Linear`."""
    nodes = nodes_of(script)
    imported: list[tuple[str, str]] = []
    for node in nodes:
        if isinstance(node, ast.Import):
            imported += [(alias.asname or alias.name, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imported += [(alias.asname or alias.name, f"{node.module}.{alias.name}") for alias in node.names]
    full_names = dict(imported)
    paths = [name.split(".") for _, name in imported]
    for first, *rest in filter(None, map(_path, nodes)):
        paths += [[first], [*full_names.get(first, first).split("."), *rest]]
    return frozenset(".".join(path[:end]) for path in paths for end in range(1, min(len(path), MAX_PATH) + 1))


def modules(script: str) -> list[str]:
    """The first part of each dotted name, among which are the top-level modules that the script uses."""
    return sorted(name for name in dotted_names(script) if "." not in name)


def mentions(script: str, *wanted: str) -> bool:
    """A name of one part also counts as the last part of another."""
    used = dotted_names(script)
    return not used.isdisjoint(wanted) or any(name.rpartition(".")[2] in wanted for name in used)


def _path(node: ast.AST) -> list[str]:
    """Empty unless it is a name, or an attribute of anything."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute) and len(attributes) < MAX_PATH:
        attributes.insert(0, node.attr)
        node = node.value
    return [node.id, *attributes] if isinstance(node, ast.Name) else attributes and ["_", *attributes]


def nodes_of(script: str) -> list[ast.AST]:
    """A script for a newer Python than ours is read line by line."""
    body = statements(script) or [each for line in script.split("\n") for each in statements(line.strip())]
    return [node for statement in body for node in ast.walk(statement)]


@functools.lru_cache(maxsize=64)
def can_fail(script: str) -> bool:
    """Whether it asserts, raises or sets an exit status. If not, it leaves it to the reader to see what is wrong."""
    nodes = nodes_of(script)
    if any(_is_assertion(node) or _ends_badly(node) for node in nodes):
        return True
    exits_with_main = any(called(_exit_status(node)) == "main" for node in nodes)
    return exits_with_main and any(isinstance(node, ast.Return) and _may_be_failure(node.value) for node in nodes)


@functools.lru_cache(maxsize=64)
def asserts(script: str) -> bool:
    """Stricter, for a report: a `raise` in a function there is as likely quoted from the library."""
    outside = [each for each in statements(script) if not isinstance(each, ast.FunctionDef | ast.ClassDef)]
    ends_badly = any(_ends_badly(node) for statement in outside for node in ast.walk(statement))
    return ends_badly or any(map(_is_assertion, nodes_of(script)))


@functools.lru_cache(maxsize=64)
def ends_in_check(script: str) -> bool:
    """Whether its check is its point. One that merely comes before what the script shows guards the set-up."""
    body = statements(script)
    own = {each.name for each in body if isinstance(each, ast.FunctionDef | ast.ClassDef)}
    if not asserts(script):
        return False
    last = max(at for at, each in enumerate(body) if can_fail(ast.unparse(each))) if body else 0
    later = [node.value for each in body[last + 1 :] for node in ast.walk(each) if isinstance(node, ast.Expr)]
    return all(_shows_nothing(value, own) for value in later)


def _shows_nothing(value: ast.expr, own: set[str]) -> bool:
    """A fixed message, or the call that starts the script's own code."""
    if isinstance(value, ast.Call) and called(value) == "print":
        return all(isinstance(argument, ast.Constant) for argument in value.args)
    starts = isinstance(value, ast.Call) and isinstance(value.func, ast.Name) and value.func.id in own
    return (
        starts or isinstance(value, ast.Constant) or called(value) in ("main", "exit", "run") or "test" in called(value)
    )


def _is_assertion(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert) or bool(ASSERTION.match(called(node)))


def _ends_badly(node: ast.AST) -> bool:
    status = _exit_status(node)
    return isinstance(node, ast.Raise) or (_may_be_failure(status) and called(status) != "main")


def _exit_status(node: ast.AST) -> ast.expr | None:
    return node.args[0] if isinstance(node, ast.Call) and called(node) == "exit" and node.args else None


def _may_be_failure(status: ast.expr | None) -> bool:
    return status is not None and not (isinstance(status, ast.Constant) and status.value in (0, None))


def called(node: ast.AST | None) -> str:
    """The last name of the function; empty for anything but a call."""
    return "".join(_path(node.func)[-1:]) if isinstance(node, ast.Call) else ""


@functools.lru_cache(maxsize=64)
def only_imports(script: str) -> bool:
    return all(isinstance(node, ast.Import | ast.ImportFrom) for node in statements(script) if acts(node))
