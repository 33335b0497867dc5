"""A script as it is handed back: free of reprobot, formatted, and as a test."""

import ast
import functools
import re

from bot.libraries.profile import Compiler, profiles_for
from bot.recipe import code
from bot.shrink.trees import Imports, bound_by, rewrite

TEST = "test_regression"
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
    body = ast.parse(_without_star(script)).body
    at = next((at for at, each in enumerate(body) if not isinstance(each, Imports)), len(body))
    imports, rest = ("\n".join(map(ast.unparse, part)) for part in (body[:at], body[at:] or [ast.Pass()]))
    function = ast.parse(f"def {TEST}(): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    plain = f"{imports}\n{rewrite(function, {function.body[0]: ast.parse(rest).body})}"
    text = formatted(script).replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    in_a_function = not re.search(r"(?m)^(from \S+ import \*|if __name__)|\bglobal\b", rest)
    collected = re.search(r"(?m)^from \S+ import .*(\*|\b[Tt]est)", imports)  # pytest runs a `test` that is imported
    return [*([formatted(plain)] if in_a_function and not collected else []), formatted(APART.format(text))]


def _without_star(script: str) -> str:
    """Only a lone `import *` is sure to be where the undefined names come from."""
    tree = ast.parse(script)
    stars = [node for node in ast.walk(tree) if isinstance(node, ast.alias) and node.name == "*"]
    named = [ast.alias(name) for name in sorted(code.undefined_names(script))]
    return rewrite(tree, {stars[0]: named}) if len(stars) == 1 and named else script


def calling(test: str) -> str:
    """A script that does what pytest would."""
    arguments = "__import__('pathlib').Path.cwd() / '.test'" if f"{TEST}(tmp_path)" in test else ""
    return f"{test}\n__import__('os').makedirs('.test', exist_ok=True)\n{TEST}({arguments})\n"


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
