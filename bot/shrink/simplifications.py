"""Smaller things to put in a statement's or an expression's place."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

from bot.shrink.trees import LINE_CHARS, Changes, Imports, binds, own_nodes, reads, statements_in

Named = Iterator[tuple[str, Changes]]


def simplifications(tree: ast.Module, kept: Set[ast.AST]) -> Named:
    statements = [each for each in statements_in(tree) if each not in kept]
    for statement in statements:
        head = ast.unparse(statement).splitlines()[0]
        for number, changes in enumerate(each for node in own_nodes(statement) for each in _simpler(node)):
            yield f"{number} in {head}", changes
    yield from _gathered_imports(tree)
    yield from _equal_numbers(statements)
    yield from _inlined_helpers(tree, statements)
    yield from _inlined_variables(tree, statements)
    yield from _merged_variables(tree, statements)


def _simpler(node: ast.AST) -> Iterator[Changes]:
    for rule in (_unwrapped_block, _plainer_assignment, _plainer_definition, _part_of_expression, _smaller_literal):
        yield from rule(node)


def _unwrapped_block(node: ast.AST) -> Iterator[Changes]:
    match node:
        case ast.If(_, body, orelse) | ast.While(_, body, orelse):
            yield from ({node: block} for block in (body, orelse) if block)
        case ast.With(_, body) | ast.Try(body):
            yield {node: body}
        case ast.For(target, items, body):
            yield {node: body}
            match items:
                case ast.Call(ast.Name("range"), [_]):
                    yield {node: [ast.Assign([target], ast.Constant(0)), *body]}
                case ast.List(values) | ast.Tuple(values):
                    yield from ({node: [ast.Assign([target], value), *body]} for value in values[:8])


def _plainer_assignment(node: ast.AST) -> Iterator[Changes]:
    match node:
        case ast.Assign([ast.Name()], value):
            yield {node: ast.Expr(value)}
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            for target, value in zip(targets, values, strict=True):
                yield from ({node: ast.Assign([target], value)}, {target: (), value: ()})
        case ast.AnnAssign(target, _, ast.expr() as value):
            yield {node: ast.Assign([target], value)}


def _plainer_definition(node: ast.AST) -> Iterator[Changes]:
    match node:
        case ast.FunctionDef(_, parameters, _, decorators, returns):
            hints = [each.annotation for each in ast.walk(parameters) if isinstance(each, ast.arg)]
            yield from ({each: ()} for each in (*decorators, parameters.vararg, parameters.kwarg) if each)
            if any([*hints, returns]):
                yield dict.fromkeys(filter(None, [*hints, returns]), ())
        case ast.ClassDef(_, bases, keywords, _, decorators):
            yield from ({each: ()} for each in (*decorators, *bases, *keywords))
        case ast.Import(names) | ast.ImportFrom(_, names) if names[1:]:
            yield from _without_some(names)
        case ast.arguments(_, parameters):
            optional = zip(parameters[::-1], node.defaults[::-1], strict=False)
            yield from ({parameter: (), default: ()} for parameter, default in optional)


def _part_of_expression(node: ast.AST) -> Iterator[Changes]:
    match node:
        case ast.comprehension(_, _, conditions):
            yield from ({each: ()} for each in conditions)
        case ast.Call(function, arguments, keywords):
            yield from _without_some([*arguments, *keywords])
            parts = [*arguments[:4], *([function.value] if isinstance(function, ast.Attribute) else [])]
            yield from ({node: part} for part in parts if not isinstance(part, ast.Starred))
        case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
            yield from ({node: left}, {node: right})
        case ast.BoolOp(_, values):
            yield from ({node: value} for value in values)
        case ast.Subscript(value) | ast.UnaryOp(_, value):
            yield {node: value}


def _smaller_literal(node: ast.AST) -> Iterator[Changes]:
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            yield from _without_some(items)
        case ast.Dict(keys, values):
            yield from ({key: (), value: ()} for key, value in zip(keys, values, strict=True) if key)
        case ast.Constant(int() as number) if not isinstance(number, bool):
            yield from ({node: ast.Constant(each)} for each in _smaller(number))
        case ast.Constant(str() as text) if len(text) > 20:
            yield from ({node: ast.Constant(half)} for half in (text[: len(text) // 2], text[len(text) // 2 :]))


def _without_some(items: Sequence[ast.AST]) -> Iterator[Changes]:
    """Halves, then quarters. Single items only once they are few."""
    size = len(items)
    while size and len(items) <= 16 * size:
        yield from (dict.fromkeys(items[start : start + size], ()) for start in range(0, len(items), size))
        size = (size + 1) // 2 if size > 1 else 0


def _smaller(number: int) -> list[int]:
    """Nobody minds a 3, and a 0 reads like a different case."""
    return [each for each in dict.fromkeys((1, 2, number // 10, number // 2)) if 0 < each < number and number > 2]


def _gathered_imports(tree: ast.Module) -> Named:
    """All at the top, with one line for the names from each module."""
    imports = [each for each in tree.body if isinstance(each, Imports)]
    lines: dict[str, ast.stmt] = {}
    for each in imports:
        if isinstance(each, ast.Import) or each.names[0].name == "*":
            lines[ast.unparse(each)] = each
        else:
            line = lines.setdefault(str(each.module), ast.ImportFrom(each.module, [], each.level))
            assert isinstance(line, ast.ImportFrom)
            line.names += each.names
    if imports:
        yield "imports", {tree: ast.Module([*lines.values(), *(each for each in tree.body if each not in imports)], [])}


def _equal_numbers(statements: Sequence[ast.stmt]) -> Named:
    """Sizes that must agree, such as a layer's and its input's, can only shrink together."""
    by_value = defaultdict(list)
    for node in (node for statement in statements for node in own_nodes(statement)):
        if isinstance(node, ast.Constant) and type(node.value) is int:
            by_value[node.value].append(node)
    for number, nodes in by_value.items():
        for each in _smaller(number) if nodes[1:] else ():
            yield f"every {number} as {each}", dict.fromkeys(nodes, ast.Constant(each))


def _inlined_helpers(tree: ast.Module, statements: Sequence[ast.stmt]) -> Named:
    """A function that is used once, by a statement that is only that call."""
    for helper in (each for each in tree.body if isinstance(each, ast.FunctionDef) and not each.decorator_list):
        users = [each for each in statements_in(tree) if helper.name in reads(each)]
        match users:
            case [ast.Expr(ast.Call(ast.Name(name)) as call) | ast.Assign(_, ast.Call(ast.Name(name)) as call) as user]:
                if name == helper.name and user in statements and (body := _body_for(helper, call, user)):
                    yield f"inline {name}", {helper: (), user: body}


def _body_for(helper: ast.FunctionDef, call: ast.Call, user: ast.stmt) -> list[ast.stmt]:
    names = [each.arg for each in helper.args.args]
    given = dict(zip(names[::-1], helper.args.defaults[::-1], strict=False)) | dict(zip(names, call.args, strict=False))
    given |= {str(each.arg): each.value for each in call.keywords}
    if given.keys() != set(names):
        return []
    body = [_assignment(ast.Name(name), given[name]) for name in names]
    *steps, last = helper.body
    if isinstance(last, ast.Return) and last.value:
        ending = _assignment(user.targets[0], last.value) if isinstance(user, ast.Assign) else ast.Expr(last.value)
        return [*filter(None, [*body, *steps, ending])]
    return [*filter(None, body), *helper.body]


def _assignment(target: ast.expr, value: ast.expr) -> ast.stmt | None:
    return None if ast.unparse(target) == ast.unparse(value) else ast.Assign([target], value)


def _inlined_variables(tree: ast.Module, statements: Sequence[ast.stmt]) -> Named:
    """One that is set once, and is either a plain value or used once."""
    everything = statements_in(tree)
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], value) if sum(name in binds(each) for each in everything) == 1:
                users, uses = _uses_of(name, everything)
                longest = max((len(ast.unparse(each).splitlines()[0]) for each in users), default=0)
                fits = longest - len(name) + len(ast.unparse(value)) <= LINE_CHARS
                plain = isinstance(value, ast.Constant | ast.Name)
                if uses and fits and (plain or not uses[1:]) and all(each in statements for each in users):
                    yield f"inline {name}", {statement: (), **dict.fromkeys(uses, value)}


def _merged_variables(tree: ast.Module, statements: Sequence[ast.stmt]) -> Named:
    """One in the place of a later one that the same function makes, as with training and test data."""
    made: dict[str, str] = {}
    everything = statements_in(tree)
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call(function)):
                earlier = made.setdefault(ast.unparse(function), name)
                users, uses = _uses_of(name, everything)
                if earlier != name and uses and all(each in statements for each in users):
                    yield f"{name} as {earlier}", {statement: (), **dict.fromkeys(uses, ast.Name(earlier))}


def _uses_of(name: str, statements: Sequence[ast.stmt]) -> tuple[list[ast.stmt], list[ast.Name]]:
    users = [each for each in statements if name in reads(each)]
    return users, [n for each in users for n in own_nodes(each) if isinstance(n, ast.Name) and n.id == name]
