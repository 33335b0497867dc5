"""Questions about a piece of Python."""

import ast
import builtins
import functools
import re
import warnings
from collections.abc import Sequence

TYPOGRAPHY = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "\u200b": "", "\xa0": " "})
CHECKS = re.compile(
    r"^[ \t]*(assert|raise)\b|\bassert_\w{1,40}\(|\.assert[A-Z]\w{0,40}\(|\bexit\((?!0?\)|main\(\))", re.MULTILINE
)
GPU = re.compile(r"""(["'])(?:cuda|gpu)(?::\d+)?\1|\.cuda\(\d*\)|\btorch\.cuda\.synchronize\(\)""")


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


def only_prints(script: str) -> bool:
    """Whether the script leaves it to the reader to see what is wrong."""
    returns_a_status = "exit(main(" in script and re.search(r"\breturn (?!0\b|None\b)\S", script)
    return not CHECKS.search(script) and not returns_a_status


def asserts(script: str) -> bool:
    """Stricter, for a report: a `raise` in a function there is as likely quoted from the library."""
    outside = [each for each in statement_sources(script) if not each.startswith(("def ", "class "))]
    return not only_prints("\n".join(outside)) or ("assert" in script and not only_prints(script))


@functools.lru_cache(maxsize=64)
def only_imports(script: str) -> bool:
    return all(isinstance(node, ast.Import | ast.ImportFrom) for node in statements(script) if acts(node))


def on_cpu(script: str) -> str:
    """With `cpu` wherever it names a GPU."""

    def replacement(found: re.Match[str]) -> str:
        return f"{found[1]}cpu{found[1]}" if found[1] else ".cpu()" if found[0].startswith(".") else "None"

    return GPU.sub(replacement, script)
