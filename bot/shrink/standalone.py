"""A script as it is handed back: free of reprobot, formatted, and as a test."""

import ast
import functools
import re

from bot.libraries.profile import Compiler, profiles_for
from bot.recipe import code
from bot.shrink.trees import Imports, bound_by, reads, rewrite, statements_in

TEST = "test_regression"
# To pytest even `exit(0)` is a failure, and an alarm would end the tests that follow.
ONLY_AT_THE_TOP = re.compile(r"(?m)^(from \S+ import \*|if __name__)|\b(global|SystemExit)\b|\b(_?exit|quit|alarm)\(")
EXITS = ("sys.exit", "exit", "quit", "SystemExit")
APART = f'''\
import subprocess
import sys

SCRIPT = """\\
{{}}"""

def {TEST}(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
'''


def without_reprobot(script: str, seed: int, device: str) -> str | None:
    """With its variables as the values that they had. None where it needs what only a runner provides."""
    tree, changes = ast.parse(script), dict[ast.AST, ast.AST | tuple[()]]()
    values = {"REPRO_SEED": str(seed), "REPRO_DEVICE": device}
    own = {"repro"}
    for node in ast.walk(tree):
        match node:
            case ast.ImportFrom("repro", names):
                own |= set(map(bound_by, names))
                changes[node] = ()
            case ast.alias("repro"):
                own.add(bound_by(node))
                changes[node] = ()
            case ast.Subscript(_, ast.Constant(name)) | ast.Call(_, [ast.Constant(name), *_]) if name in values:
                changes[node] = ast.Constant(values[str(name)])
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(ast.Name(name)))) if name in own:
                changes[node] = ()
    plain = re.sub(r"\bint\('(\d+)'\)", r"\1", rewrite(tree, changes))
    return None if "REPRO_" in plain else plain


@functools.lru_cache(maxsize=32)
def formatted(script: str) -> str:
    import black  # slow to import, and most runs shrink nothing

    try:
        return black.format_str(script, mode=black.Mode())
    except ValueError:  # its grammar is not quite Python's
        return script


def as_tests(script: str) -> list[str]:
    """The plain form, then one for code that works only at the top of a module, such as a class that is pickled."""
    body = ast.parse(_without_last_exit(_without_star(script))).body
    at = next((at for at, each in enumerate(body) if not isinstance(each, Imports)), len(body))
    imports, rest = ("\n".join(map(ast.unparse, part)) for part in (body[:at], body[at:] or [ast.Pass()]))
    function = ast.parse(f"def {TEST}(): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    plain = f"{imports}\n{rewrite(function, {function.body[0]: ast.parse(rest).body})}"
    text = formatted(script).replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    in_a_function = not ONLY_AT_THE_TOP.search(rest)
    collected = re.search(r"(?m)^from \S+ import .*(\*|\b[Tt]est)", imports)  # pytest runs a `test` that is imported
    return [*([formatted(plain)] if in_a_function and not collected else []), formatted(APART.format(text))]


def _without_star(script: str) -> str:
    """Only a lone `import *` is sure to be where the undefined names come from."""
    tree = ast.parse(script)
    stars = [node for node in ast.walk(tree) if isinstance(node, ast.alias) and node.name == "*"]
    named = [ast.alias(name) for name in sorted(code.undefined_names(script))]
    return rewrite(tree, {stars[0]: named}) if len(stars) == 1 and named else script


def _without_last_exit(script: str) -> str:
    """With an assertion in its place."""
    tree = ast.parse(script)
    match tree.body[-1:]:
        case [ast.If(failed, [inner], []) as last] if (status := _status(inner)) and _is_constant(status, True):
            passed = _negated(failed)
        case [last] if status := _status(last):
            passed = _is_zero(status)
        case _:
            return script
    checked = rewrite(tree, {last: ast.Assert(passed)})
    tree = ast.parse(checked)
    if any("sys" in reads(each) for each in statements_in(tree)):
        return checked
    return rewrite(
        tree, {node: () for node in ast.walk(tree) if isinstance(node, ast.alias) and bound_by(node) == "sys"}
    )


def _status(statement: ast.stmt) -> ast.expr | None:
    """That it exits with."""
    match statement:
        case ast.Expr(ast.Call(function, [status])) | ast.Raise(ast.Call(function, [status])):
            return status if ast.unparse(function) in EXITS else None
    return None


def _is_zero(status: ast.expr) -> ast.expr:
    match status:
        case ast.IfExp(test, first, second) if _is_constant(first, False) and _is_constant(second, True):
            return test
        case ast.IfExp(test, first, second) if _is_constant(first, True) and _is_constant(second, False):
            return _negated(test)
    return _negated(status)


def _is_constant(node: ast.expr, truth: bool) -> bool:
    return isinstance(node, ast.Constant) and bool(node.value) == truth


def _negated(test: ast.expr) -> ast.expr:
    return (
        test.operand if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not) else ast.UnaryOp(ast.Not(), test)
    )


def under_pytest(test: str) -> str:
    """A script for a probe."""
    return f"import repro_pytest\n\nrepro_pytest.run({test!r})\n"


def with_backends(script: str) -> dict[str, str]:
    """The script under each back end of the compiler that it calls, the simplest first."""
    compilers = [each.compiler for each in profiles_for(code.modules(script)).values() if each.compiler]
    scripts = {name: _with_backend(script, each, name) for each in compilers for name in each.backends}
    return {name: text for name, text in scripts.items() if text}


def _with_backend(script: str, compiler: Compiler, backend: str) -> str | None:
    tree, changes = ast.parse(script), dict[ast.AST, ast.AST]()
    chosen = ast.keyword("backend", ast.Constant(backend))
    dropped = ["backend", *(compiler.options_of_last if backend != compiler.backends[-1] else ())]
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == compiler.call:
            keywords = [each for each in node.keywords if each.arg not in dropped]
            changes[node] = ast.Call(node.func, node.args, [*keywords, chosen])
        for each in getattr(node, "decorator_list", ()):
            if ast.unparse(each) == compiler.call:
                changes[each] = ast.Call(each, [], [chosen])
    return rewrite(tree, changes) if changes else None
