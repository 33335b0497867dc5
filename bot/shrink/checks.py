"""Ways to make a script fail on its symptom by itself. Several may be offered, and running them chooses."""

import ast
import builtins
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.reading.snippets import TIMED
from bot.recipe import code
from bot.shrink.trees import LINE_CHARS, Imports, is_print, rewrite, statements_in

ASSERTION = "AssertionError"
MAX_PRINTS = 8
NUMBER = re.compile(r"(?<![\w.])-?\d+\.\d*(?:e[-+]?\d+)?")
MAX_NUMBERS = 20
GAUGES = {
    "seconds": ("time", "time.perf_counter()"),
    "memory_mb": ("resource", "resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024"),
}


@dataclass(frozen=True)
class Check:
    script: str
    error: str | None = ASSERTION  # the exception or signal that it ends in where the symptom shows; None for any


def joined(*parts: str) -> str:
    return "\n".join(filter(None, parts)) + "\n"


def with_test(before: str, test: str) -> Check:
    """A long value gets a name, which keeps the assertion on one line."""
    *steps, last = code.statements(test) or [ast.Pass()]
    match last:
        case ast.Assert(ast.Compare(_, [ast.Eq()], [value])) if len(ast.unparse(last)) > LINE_CHARS:
            named = f"expected = {ast.unparse(value)}", rewrite(last, {value: ast.Name("expected")})
            return Check(joined(before, *map(ast.unparse, steps), *named))
    return Check(joined(before, test))


def hanging(script: str, seconds: int) -> Check:
    """With no handler the signal ends the process, even inside compiled code."""
    return Check(after_imports(script, f"import signal\nsignal.alarm({seconds})"), "SIGALRM")


def raising(statement: str, wanted: str | None, *, demanded: bool) -> str:
    """Lets the statement raise `wanted`, or anything; and if that is `demanded`, fails where it does not."""
    handler = f"except {wanted or 'Exception'}:\n    pass"
    if wanted and not hasattr(builtins, wanted):  # where it can be imported from is not known
        handler = f"except Exception as error:\n    if type(error).__name__ != {wanted!r}:\n        raise"
    otherwise = f"else:\n    raise AssertionError({f'it should raise {wanted}' if wanted else 'it should raise'!r})"
    return joined("try:", textwrap.indent(statement, "    "), handler, otherwise * demanded)


def warning(before: str, statement: str, said: str, *, wanted: bool) -> Check:
    name, _, message = said.partition(": ")
    start = re.match(r"[\w ,'`-]{0,40}", message)
    if wanted:
        recording = "with warnings.catch_warnings(record=True) as caught:\n    warnings.simplefilter('always')"
        test = f"assert {name!r} in [each.category.__name__ for each in caught]"
        return Check(joined("import warnings", before, recording, textwrap.indent(statement, "    "), test))
    category = f", category={name}" if hasattr(builtins, name) else ""
    as_error = f"warnings.filterwarnings('error', {start[0].rstrip() if start else ''!r}{category})"
    return Check(joined("import warnings", before, as_error, statement), name)


def showing(statement: str, output: str, shown: Sequence[str], *, right: bool) -> Iterator[str]:
    """Assertions that a statement prints or shows this value, or if it is not the `right` one, that it does not."""
    operator = "==" if right else "!="
    match code.statements(statement):
        case [ast.Expr(ast.Call(ast.Name("print"), values))]:
            yield from _printing(values, output.removesuffix("\n"), operator)
        case [ast.Expr(value)] if shown and not output:
            yield from _literally(value, shown[0], operator)
            ways = zip(("repr", "str"), shown, strict=False)
            yield from (f"assert {way}({ast.unparse(value)}) {operator} {text!r}" for way, text in ways)
    if output:
        capture = "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as printed:"
        yield joined(capture, textwrap.indent(statement, "    "), f"assert printed.getvalue() {operator} {output!r}")
    if right:
        yield from _roughly(statement, output or "".join(shown[:1]))


def printing(script: str, line: str) -> Iterator[Check]:
    """For each `print` that may have written this line, the script with an assertion in its place."""
    tree = ast.parse(script)
    for node, values in _prints(tree):
        if all(word in line for word in _words_in(values)):
            for test in _printing(values, line, "=="):
                yield Check(rewrite(tree, {node: ast.parse(test).body}))


def measuring(script: str, name: str, pattern: str | None, condition: str) -> Iterator[Check]:
    """`condition` has `{}` for the metric. Its last value counts, so the test goes at the end where it can."""
    tree = ast.parse(script)
    found: list[tuple[ast.stmt, ast.expr]] = []
    for node in statements_in(tree):
        match node:
            case ast.Expr(ast.Call(function, [ast.Constant(own), value, *_])) if own == name:
                found += [(node, value)] if ast.unparse(function).endswith("metric") else []
    wanted = set(re.findall(r"[A-Za-z]{3,}", pattern or ""))
    for node, values in _prints(tree) if pattern else ():
        if wanted <= set(_words_in(values)):
            found += [(node, each) for value in values for each in _filled_into(value)]
    for node, value in found[:MAX_PRINTS]:
        variable = ast.unparse(value) if isinstance(value, ast.Name) else "measured"
        setting = "" if isinstance(value, ast.Name) else f"measured = {ast.unparse(value)}"
        test = f"assert {condition.format(variable)}, {variable}"
        yield Check(joined(rewrite(tree, {node: ast.parse(setting).body}), test))
        yield Check(rewrite(tree, {node: ast.parse(joined(setting, test)).body}))


def costing(script: str, measure: str, bound: float) -> Check:
    """That `seconds` or `memory_mb` stays under the bound, for the statement that was timed or for all but imports."""
    body, lines = code.statements(script), script.split("\n")
    timed = [each for each in body if isinstance(each, ast.Expr) and TIMED in lines[each.lineno - 1]][-1:]
    test = f"assert {measure} < {bound:.2g}, {measure}"
    if timed and measure == "seconds":
        before = map(ast.unparse, body[: body.index(timed[0])])
        timer = f"loops, seconds = timeit.Timer(lambda: {ast.unparse(timed[0])}).autorange()\nseconds /= loops"
        return Check(joined("import timeit", *before, timer, test))
    module, gauge = GAUGES[measure]
    return Check(
        joined(after_imports(script, f"import {module}\nbefore = {gauge}"), f"{measure} = {gauge} - before", test)
    )


def after_imports(script: str, lines: str) -> str:
    body = code.statements(script)
    at = next((at for at, each in enumerate(body) if not isinstance(each, Imports)), len(body))
    return joined(*map(ast.unparse, body[:at]), lines, *map(ast.unparse, body[at:]))


def _prints(tree: ast.Module) -> list[tuple[ast.stmt, list[ast.expr]]]:
    calls = [(node, node.value) for node in statements_in(tree) if isinstance(node, ast.Expr) and is_print(node)]
    calls.sort(key=lambda each: -each[0].lineno)
    return [(node, call.args) for node, call in calls if isinstance(call, ast.Call)]


def _words_in(values: Sequence[ast.expr]) -> list[str]:
    """Those that a `print` of these is sure to write."""
    parts = [part for value in values for part in (value.values if isinstance(value, ast.JoinedStr) else [value])]
    texts = []
    for part in parts:
        match part:
            case ast.Constant(str(text)) | ast.BinOp(ast.Constant(str(text)), ast.Mod()):
                texts.append(text)
            case ast.Call(ast.Attribute(ast.Constant(str(text)), "format")):
                texts.append(text)
    return re.findall(r"[A-Za-z]{3,}", re.sub(r"\{[^}]*\}", " ", " ".join(texts)))


def _filled_into(value: ast.expr) -> Sequence[ast.expr]:
    match value:
        case ast.JoinedStr(parts):
            return [part.value for part in parts if isinstance(part, ast.FormattedValue)]
        case ast.BinOp(ast.Constant(str()), ast.Mod(), filled):
            return filled.elts if isinstance(filled, ast.Tuple) else [filled]
        case ast.Call(ast.Attribute(ast.Constant(str()), "format"), filled):
            return filled
    return [] if isinstance(value, ast.Constant) else [value]


def _printing(values: Sequence[ast.expr], text: str, operator: str) -> Iterator[str]:
    labels = [f"{each.value!s} " for each in values[:-1] if isinstance(each, ast.Constant)]
    if values and len(labels) == len(values) - 1:
        text = text.removeprefix("".join(labels))
        yield from _literally(values[-1], text, operator)
        yield f"assert str({ast.unparse(values[-1])}) {operator} {text!r}"
    else:
        yield f"assert ' '.join(map(str, [{', '.join(map(ast.unparse, values))}])) {operator} {text!r}"


def _roughly(statement: str, text: str) -> Iterator[str]:
    """For numbers whose last digits differ from run to run."""
    numbers = [float(f"{float(each):.3g}") for each in NUMBER.findall(text)]
    match code.statements(statement):
        case [ast.Expr(ast.Call(ast.Name("print"), [*_, value]) | value)] if 0 < len(numbers) <= MAX_NUMBERS:
            if numbers[1:] or "[" in text:
                yield f"import numpy\nassert numpy.allclose(numpy.ravel({ast.unparse(value)}), {numbers}, rtol=0.02)"
            else:
                yield f"import math\nassert math.isclose({ast.unparse(value)}, {numbers[0]}, rel_tol=0.02)"


def _literally(value: ast.expr, text: str, operator: str) -> Iterator[str]:
    """`== 4` reads better than `str(...) == '4'`, where it tells the builds apart."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        yield f"assert ({ast.unparse(value)}) {operator} {ast.literal_eval(text)!r}"


AGAINST_EAGER = """\
def checked_compile(function=None, **options):
    if function is None:
        return lambda function: checked_compile(function, **options)
    compiled = torch.compile(function, **options)

    def checked(*args, **kwargs):
{}
        return actual

    return checked
"""
BOTH_SIDES = """\
        expected = function(*__import__("copy").deepcopy(args), **kwargs)
        actual = compiled(*args, **kwargs)
        torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3, equal_nan=True, check_stride={})"""
EAGER_RAISES = """\
        try:
            actual = compiled(*args, **kwargs)
        except Exception:
            return None
        try:
            function(*args, **kwargs)
        except Exception as error:
            raise SystemExit(f"only eager raises {type(error).__name__}") from None"""


def against_eager(script: str, aspect: str) -> list[Check]:
    """With a stand-in for `torch.compile` that fails where a call departs from eager."""
    if aspect in ("raises", "mutation", "gradients") or "torch.compile" not in script:
        return []
    both_sides = BOTH_SIDES.format(aspect == "strides")
    body, error = (EAGER_RAISES, "SystemExit") if aspect == "does_not_raise" else (both_sides, ASSERTION)
    own = script.replace("torch.compile(", "checked_compile(").replace("@torch.compile\n", "@checked_compile\n")
    return [Check(after_imports(own, AGAINST_EAGER.format(body)), error)]
