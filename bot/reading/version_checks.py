"""A reporter's check that the script runs on their own version would pass for the symptom on every other."""

import ast

from bot.recipe import code

ASKS_FOR_VERSION = ("version", "get_distribution")  # given a distribution's name


def set_aside(script: str) -> tuple[str, list[str]]:
    """With `pass` in place of each such check; and those checks. A script that does nothing else keeps them."""
    checks = [node for node in code.nodes_of(script) if isinstance(node, ast.stmt) and _is_check(node, script)]
    if not checks or not code.parse(script):
        return script, []
    lines = [line.encode() for line in script.split("\n")]
    for check in sorted(checks, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        first, last = check.lineno - 1, (check.end_lineno or check.lineno) - 1
        lines[first : last + 1] = [lines[first][: check.col_offset] + b"pass" + lines[last][check.end_col_offset :]]
    rest = b"\n".join(lines).decode()
    acts = any(isinstance(node, ast.Call | ast.Assert) for node in code.nodes_of(rest))
    return (rest, [ast.unparse(check).partition("\n")[0] for check in checks]) if acts else (script, [])


def _is_check(node: ast.stmt, script: str) -> bool:
    if isinstance(node, ast.Assert):
        return _reads_version(node.test, script)
    if isinstance(node, ast.If) and not node.orelse and _reads_version(node.test, script):
        last = node.body[-1]
        return isinstance(last, ast.Raise) or (isinstance(last, ast.Expr) and code.called(last.value) == "exit")
    return False


def _reads_version(test: ast.expr, script: str) -> bool:
    """Itself, or through a variable that was set to it."""
    used = {node.id for node in ast.walk(test) if isinstance(node, ast.Name)}
    assignments = [node for node in code.statements(script) if isinstance(node, ast.Assign)]
    values = [each.value for each in assignments if any(getattr(target, "id", "") in used for target in each.targets)]
    return any(_is_version(node, script) for part in (test, *values) for node in ast.walk(part))


def _is_version(node: ast.AST, script: str) -> bool:
    if isinstance(node, ast.Call):
        return code.called(node) in ASKS_FOR_VERSION and code.mentions(script, "metadata", "pkg_resources")
    return getattr(node, "attr", getattr(node, "id", "")) in ("__version__", "__version_info__", "VERSION")
