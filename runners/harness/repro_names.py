"""Defines the names that a pasted script takes for granted, from the build under test and the standard library."""

import ast
import builtins
import importlib
import importlib.util
import os
import re
import sys
import types
from typing import Any, Dict, Iterator, List, Optional, Set

STANDARD = {
    "collections": "OrderedDict defaultdict namedtuple Counter deque",
    "contextlib": "contextmanager",
    "copy": "deepcopy",
    "dataclasses": "dataclass",
    "datetime": "timedelta",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "functools": "partial reduce",
    "io": "BytesIO StringIO",
    "pathlib": "Path",
    "pprint": "pprint",
    "typing": "Any Callable Dict List Optional Tuple Union",
}
MODULES = ("array", "io", "random", "signal", "types")  # unless the package has its own
NOT_THE_LIBRARY = re.compile(
    r"tests?$|testing$|test_|conftest|setup$|benchmarks?$|examples$|externals?$|_?vendor|__main__"
)


class Names:
    def __init__(self, body: List[ast.stmt], scope: Dict[str, Any], module: Optional[str], rules: Dict[str, str]):
        self.body, self.scope, self.module, self.rules = body, scope, module, rules
        self.bound = [_bound(node) for node in body]
        self.tried: Set[str] = set()

    def define_for(self, number: int) -> List[str]:
        """Runs, and returns, the lines that one statement needs before it."""
        node = self.body[number]
        # A function may use what is defined after it. A name whose own statement failed stays undefined.
        defines = isinstance(node, (ast.FunctionDef, ast.ClassDef))
        own = set().union(*(self.bound if defines else self.bound[:number]))
        own |= _bound(node) if not isinstance(node, ast.Assign) else _bound(node.value)
        called = {getattr(each.func, "id", "") for each in ast.walk(node) if isinstance(each, ast.Call)}
        lines = []
        for name in [
            each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)
        ]:
            if name not in own and name not in self.scope and name not in self.tried and not hasattr(builtins, name):
                self.tried.add(name)
                lines += self._define(name, must_be_callable=name in called)
        for each in reversed([each for each in ast.walk(node) if isinstance(each, ast.Attribute)]):
            lines += [line for line in self._submodule(each) if self._runs(line, {})]
        return lines

    def _define(self, name: str, must_be_callable: bool) -> List[str]:
        """A module and its chief function often share a name, as `torch.export` and `torch.export.export` do."""
        for line in filter(self._runs, self._definitions(name)):
            if not must_be_callable or callable(self.scope.get(name)):
                return [line]
            self.scope.pop(name, None)
        return []

    def _runs(self, line: str, scope: Optional[Dict[str, Any]] = None) -> bool:
        try:
            exec(line, self.scope if scope is None else scope)
        except Exception:
            return False
        return True

    def _definitions(self, name: str) -> Iterator[str]:
        """Likeliest first."""
        if self.module:
            yield "from {} import {}".format(self.module, name)
        yield from (line.format(name=name) for pattern, line in self.rules.items() if re.fullmatch(pattern, name))
        yield from ("from {} import {}".format(module, name) for module in STANDARD if name in STANDARD[module].split())
        if name in MODULES:
            yield "import " + name
        if name == "display":
            yield "display = print"
        if self.module in sys.modules and len(name) > 2:
            homes = [home.split(".") for home in self._homes(name)]
            public = {".".join(home[:depth]) for home in homes for depth in range(2, len(home) + 1)}
            for module in sorted(public, key=lambda module: ("._" in module, module.count("."), module))[:20]:
                yield "from {} import {}".format(module, name)

    def _homes(self, name: str) -> Iterator[str]:
        """The package's modules that define this name. A short variable is likelier the reporter's own."""
        definition = re.compile(r"\n(?:(?:class|def) {0}\b|(?=\w{{8}}){0} = )".format(re.escape(name)).encode())
        for root in getattr(sys.modules[str(self.module)], "__path__", ()):
            for folder, children, files in os.walk(root):
                children[:] = [child for child in children if not NOT_THE_LIBRARY.match(child)]
                package = str(self.module) + folder[len(root) :].replace(os.sep, ".")
                if name in children or name + ".py" in files:
                    yield package
                for file in (file for file in files if file.endswith(".py") and not NOT_THE_LIBRARY.match(file[:-3])):
                    with open(os.path.join(folder, file), "rb") as source:
                        if definition.search(source.read()):
                            yield package if file == "__init__.py" else package + "." + file[:-3]

    def _submodule(self, attribute: ast.Attribute) -> List[str]:
        """`import scipy` does not bring `scipy.stats` on every release."""
        parent = self._value(attribute.value)
        if not isinstance(parent, types.ModuleType) or attribute.attr in vars(parent) or "__path__" not in vars(parent):
            return []
        name = "{}.{}".format(parent.__name__, attribute.attr)
        return ["import " + name] if name not in sys.modules and importlib.util.find_spec(name) else []

    def _value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Attribute):
            parent = self._value(node.value)
            return vars(parent).get(node.attr) if isinstance(parent, types.ModuleType) else None
        return self.scope.get(node.id) if isinstance(node, ast.Name) else None


def _bound(node: ast.AST) -> Set[str]:
    names = set()
    for each in ast.walk(node):
        if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load):
            names.add(each.id)
        elif isinstance(each, ast.arg):
            names.add(each.arg)
        elif isinstance(each, ast.alias):
            names.add(each.asname or each.name.split(".")[0])
        elif isinstance(each, (ast.FunctionDef, ast.ClassDef, ast.ExceptHandler)):
            names.add(each.name or "")
    return names
