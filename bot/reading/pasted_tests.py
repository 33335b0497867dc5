"""A test pasted on its own defines a function and calls nothing, so as a script it would pass on every build."""

import ast
import copy
import re

from bot.recipe import code
from bot.recipe.errors import BadInput


def missing_calls(script: str) -> list[str]:
    """The statements that run the tests with which the script ends."""
    tree = code.parse(script)
    uncalled: list[ast.FunctionDef | ast.ClassDef] = []
    for statement in tree.body if tree else []:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            uncalled += [statement] if _is_test(statement) else []
        elif any(isinstance(node, ast.Call) for node in ast.walk(statement)):
            uncalled.clear()
    return list(dict.fromkeys(call for test in uncalled for call in _calls(test)))


def _is_test(definition: ast.stmt) -> bool:
    if isinstance(definition, ast.ClassDef):
        return any(map(_is_test, definition.body))
    if not isinstance(definition, ast.FunctionDef):
        return False
    # Under a decorator such as `torch.jit.script`, the definition itself may be what fails.
    marked = all("mark" in (text := ast.unparse(line)) or "parametrize" in text for line in definition.decorator_list)
    return marked and (definition.name == "test" or definition.name.startswith("test_"))


def _calls(test: ast.FunctionDef | ast.ClassDef, owner: str = "") -> list[str]:
    if isinstance(test, ast.ClassDef):
        if any("TestCase" in ast.unparse(base) for base in test.bases):
            return ['__import__("unittest").main()']
        methods = [node for node in test.body if isinstance(node, ast.FunctionDef) and _is_test(node)]
        return [] if test.bases else [call for method in methods for call in _calls(method, f"{test.name}().")]
    loops = [loop for decorator in test.decorator_list if (loop := _loop(decorator))]
    given = [name for names, _ in loops for name in names]
    if len(test.args.args) - len(test.args.defaults) > bool(owner) + len(given):
        raise BadInput(
            f"The script defines `{test.name}` and never calls it, so nothing would run. End it with a call.",
            f"{owner}{test.name}(...)",
        )
    lines = [f"for {', '.join(names)} in {cases}:" for names, cases in loops]
    lines.append(f"{owner}{test.name}({', '.join(f'{name}={name}' for name in given)})")
    return ["\n".join("    " * depth + line for depth, line in enumerate(lines))]


def _loop(decorator: ast.expr) -> tuple[list[str], str] | None:
    """The names and the cases of `pytest.mark.parametrize`."""
    if (
        not isinstance(decorator, ast.Call)
        or "parametrize" not in ast.unparse(decorator.func)
        or not decorator.args[1:]
    ):
        return None
    names, cases = re.findall(r"\w+", ast.unparse(decorator.args[0])), copy.deepcopy(decorator.args[1])
    if isinstance(cases, ast.List | ast.Tuple):
        for number, case in enumerate(cases.elts):
            if isinstance(case, ast.Call) and ast.unparse(case.func) in ("pytest.param", "param") and case.args:
                cases.elts[number] = ast.Tuple(case.args) if case.args[1:] else case.args[0]
    return names, ast.unparse(cases)
