"""The smaller scripts to try next, the most promising first."""

import ast
import functools
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import dropwhile

from bot.recipe import code
from bot.shrink.causes import causes
from bot.shrink.deletions import Deletions
from bot.shrink.simplifications import simplifications
from bot.shrink.trees import Changes, Imports, rewrite, statements_in

Size = tuple[int, int, int, int, int]
Literals = tuple[tuple[str, str], ...]  # variables, each with an expression for a value like the one that it had


@dataclass(frozen=True)
class Edit:
    name: str  # the same on a later script, for as long as the code that it touches is
    changes: Changes
    gain: float


@functools.lru_cache(maxsize=4096)
def size_of(script: str) -> Size:
    tree = ast.parse(script)
    nodes = list(ast.walk(tree))
    late = sum(isinstance(each, Imports) for each in dropwhile(lambda each: isinstance(each, Imports), tree.body))
    numbers = sum(node.value for node in nodes if isinstance(node, ast.Constant) and type(node.value) is int)
    return sum(isinstance(node, ast.stmt) for node in nodes), len(nodes), late, len(script), numbers


def smaller_scripts(
    script: str, check: str | None, worked: Mapping[str, bool], literals: Literals = ()
) -> Iterator[tuple[str, str]]:
    """Each with its edit's name. `check` is a statement to leave alone, and `worked` how edits have fared before."""
    return _in_order(script, *_edits_of(script, check, literals), check, worked)


def with_the_same_cause(script: str, failing: str, worked: Mapping[str, bool]) -> Iterator[tuple[str, str]]:
    """Like `smaller_scripts`, but only without statements that have no part in the failure."""
    return _in_order(script, *_deletions_of(script, failing), failing, worked)


def _in_order(
    script: str, tree: ast.Module, edits: Sequence[Edit], check: str | None, worked: Mapping[str, bool]
) -> Iterator[tuple[str, str]]:
    """Those that worked one by one come first, together.

    Those that failed come last: the rest may have been in their way.
    """
    proven = [each for each in edits if worked.get(each.name)]
    together = [proven[:count] for count in dict.fromkeys((len(proven), len(proven) // 2)) if count > 1]
    rank = {True: 0, None: 1, False: 2}
    alone = [[each] for each in sorted(edits, key=lambda each: rank[worked.get(each.name)])]
    missing, seen = code.undefined_names(script), set[str]()
    for group in (*together, *alone):
        smaller = _applied(tree, group)
        if smaller and smaller not in seen and size_of(smaller) < size_of(script):
            seen.add(smaller)
            if code.undefined_names(smaller) <= missing and (not check or _kept(ast.parse(smaller), check)):
                yield "" if group[1:] else group[0].name, smaller


@functools.lru_cache(maxsize=8)
def _edits_of(script: str, check: str | None, literals: Literals) -> tuple[ast.Module, list[Edit]]:
    tree = ast.parse(script)
    kept = _kept(tree, check)
    deletions = Deletions(tree, kept)
    return tree, _named(
        [*deletions.idle(), *deletions.runs(), *simplifications(tree, kept), *deletions.literals(literals)]
    )


@functools.lru_cache(maxsize=8)
def _deletions_of(script: str, failing: str) -> tuple[ast.Module, list[Edit]]:
    """Any tail may go too: if the rest still fails, the tail never ran."""
    tree = ast.parse(script)
    deletions = Deletions(tree, causes(tree, failing))
    tails = [(f"all from {at}", dict.fromkeys(tree.body[at:], ())) for at in range(1, len(tree.body))]
    return tree, _named([*deletions.idle(), *tails, *deletions.runs()])


def _named(found: Sequence[tuple[str, Changes]]) -> list[Edit]:
    """The greatest gain first, after the two that take what is idle."""
    counts = Counter[str]()
    edits = []
    for at, (name, changes) in enumerate(found):
        counts[name] += 1
        key = f"{zlib.crc32(f'{name} {counts[name]}'.encode(errors='replace')):x}"
        edits.append(Edit(key, changes, float("inf") if at < 2 else _gain(changes)))
    return sorted(edits, key=lambda each: -each.gain)


def _kept(tree: ast.Module, check: str | None) -> set[ast.AST]:
    last = [each for each in statements_in(tree) if check and ast.unparse(each) == check][-1:]
    return {inner for each in last for inner in statements_in(each)}


def _gain(changes: Changes) -> float:
    """In nodes. A large number counts too, since a shorter loop makes each later try quicker."""
    gone = {node for old in changes for node in ast.walk(old)}
    news = [each for new in changes.values() for each in ([new] if isinstance(new, ast.AST) else new)]
    numbers = [old.value for old in changes if isinstance(old, ast.Constant) and type(old.value) is int]
    return len(gone - {node for new in news for node in ast.walk(new)}) + min(200, sum(numbers))


def _applied(tree: ast.Module, edits: Sequence[Edit]) -> str | None:
    """None where the result is no Python, as when a `return` is left outside its function."""
    changes = {old: new for edit in reversed(edits) for old, new in edit.changes.items()}
    try:
        with warnings.catch_warnings(action="ignore"):
            script = rewrite(tree, changes)
            compile(script, "script.py", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, AttributeError, TypeError, RecursionError):
        return None
    return script
