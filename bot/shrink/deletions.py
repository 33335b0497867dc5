"""Statements that may go, each with all that would fail without it."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Set

from bot.recipe import code
from bot.shrink.trees import Changes, Definition, Imports, binds, blocks_of, bound_by, is_print, reads, statements_in


class Deletions:
    def __init__(self, tree: ast.Module, kept: Set[ast.AST]) -> None:
        self.tree, self.kept = tree, kept
        self.statements = statements_in(tree)
        self.reads = {each: reads(each) for each in self.statements}
        self.binds = {each: binds(each) for each in self.statements}
        self.methods = {each for node in self.statements if isinstance(node, ast.ClassDef) for each in node.body}

    def idle(self) -> Iterator[tuple[str, Changes]]:
        """What seldom bears on anything: prints, and definitions that nothing uses."""
        prints = [each for each in self.statements if is_print(each) and each not in self.kept]
        for name, gone in (("prints and unused", prints), ("unused", [])):
            yield name, self._with_unused(self._inside(gone))

    def runs(self) -> Iterator[tuple[str, Changes]]:
        """Halves of each block, then quarters, and so on down to single statements."""
        for block in blocks_of(self.tree):
            size = len(block)
            while size:
                for start in range(0, len(block), size):
                    run = block[start : start + size]
                    gone = self._with_dependents(self._inside(run))
                    if not gone & self.kept:
                        name = f"{len(run)} from {ast.unparse(run[0]).splitlines()[0]}"
                        yield name, dict.fromkeys(gone, ())
                        if len(wider := self._with_unused(gone)) > len(gone):
                            yield f"{name}, and unused", wider
                size = (size + 1) // 2 if size > 1 else 0

    def literals(self, found: Iterable[tuple[str, str]]) -> Iterator[tuple[str, Changes]]:
        """A value in the place of the statement that computes it, and without all that only served that."""
        for name, text in found:
            setters = [each for each in self.statements if isinstance(each, ast.Assign) and name in self.binds[each]]
            match code.parse(f"{name} = {text}"), setters[-1:]:
                case ast.Module([ast.Assign() as new]), [old] if old not in self.kept:
                    computed = self.reads[old]
                    self.reads[old] = reads(new)
                    unused = self._with_unused(set())
                    self.reads[old] = computed
                    yield f"{name} as {text}", {old: new, **unused}

    def _inside(self, statements: Iterable[ast.stmt]) -> set[ast.stmt]:
        return {inner for each in statements for inner in statements_in(each)}

    def _with_dependents(self, gone: set[ast.stmt]) -> set[ast.stmt]:
        while True:
            left = [each for each in self.statements if each not in gone]
            lost = set().union(*map(self.binds.__getitem__, gone - self.methods))
            lost -= set().union(*map(self.binds.__getitem__, left))
            if not (broken := [each for each in left if self.reads[each] & lost]):
                return gone
            gone = gone | self._inside(broken)

    def _with_unused(self, gone: Set[ast.stmt]) -> Changes:
        while True:
            left = [each for each in self.statements if each not in gone]
            used = Counter(name for each in left for name in self.reads[each])
            unused = [each for each in left if self._only_defines(each) and not self.binds[each] & used.keys()]
            unused += [each for each in left if isinstance(each, Definition) and self._is_uncalled(each, used)]
            unused = [each for each in unused if not self._inside([each]) & self.kept]
            if not unused:
                break
            gone = gone | self._inside(unused)
        aliases = [name for each in left if isinstance(each, Imports) for name in each.names]
        return dict.fromkeys([*gone, *(name for name in aliases if bound_by(name) not in {"*", *used})], ())

    def _only_defines(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Expr(ast.Constant()):  # a docstring
                return True
            case ast.Assign(targets) if statement not in self.methods:
                return all(isinstance(each, ast.Name | ast.Tuple) for each in targets)
        return False

    def _is_uncalled(self, definition: Definition, used: Counter[str]) -> bool:
        return definition.name not in used and definition not in self.methods and not definition.decorator_list
