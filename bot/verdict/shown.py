"""What a finding shows of a report: its values beside the builds', the script that ran, and the check that it lacks."""

import ast
import re

from bot.model.finding import Observed, Shown
from bot.oracles.oracle import Oracle
from bot.oracles.statements import describe, text_of
from bot.reasons import Reason, quoted
from bot.recipe import code
from bot.recipe.model import CLOCKS
from bot.verdict.builder import conclusion
from bot.verdict.facts import DeviceResult
from runners.contract import Result

OUTPUT_CHARS = 1500
ARRAY = re.compile(r"(tensor|[aA]rray)\(")


def shown_fields(lead: DeviceResult) -> dict[str, object]:
    found, oracle, pattern = lead.bisection, lead.oracle, conclusion(lead)
    if not found or not oracle or not found.seen:
        return {}
    recipe = oracle.recipe
    script = found.candidates[0].target.script or recipe.script or ""
    fields: dict[str, object] = {"script": "\n".join([*repairs_of(lead), script])} if recipe.hints.claims else {}
    positions = sorted({at for point in pattern.points for at in (point.before, point.after)}) or found.seen[-1:]
    results = [
        (found.label(at), result) for at in positions for result in oracle.usable(found.candidates[at].target)[:1]
    ]
    if results and pattern.ground and pattern.ground.code.startswith("checks_nothing"):
        return fields | _check_to_add(script, *results[0])
    claimed = oracle.claimed()
    drawn = not oracle.metric and pattern.points and any(result.pictures for _, result in results)
    if claimed or drawn:
        observed = tuple(_observed(oracle, build, result) for build, result in results)
        fields["shown"] = (claimed or Shown()).model_copy(update={"observed": observed})
    return fields


def _observed(oracle: Oracle, build: str, result: Result) -> Observed:
    return Observed(build=build, value=oracle.observe(result).detail, pictures=[each.blob for each in result.pictures])


def _check_to_add(script: str, build: str, result: Result) -> dict[str, object]:
    """The last value that the script showed, and an assertion on it."""
    sources = code.statement_sources(script)
    showing = [pair for pair in zip(sources, result.statements, strict=False) if text_of(pair[1]) not in ("", "None")]
    if showing:
        source, value = showing[-1][0], describe(showing[-1][1])
    else:
        source, value = None, quoted(result.stdout[-OUTPUT_CHARS:].strip())
    shown = Shown(statement=source, observed=(Observed(build=build, value=value),))
    return {"shown": shown if value else None, "assertion": _assertion(source or "".join(sources[-1:]), value)}


def repairs_of(lead: DeviceResult) -> list[str]:
    """The lines that the harness ran to define missing names, on the newest build that needed any."""
    found = lead.bisection
    results = found.oracle.results(found.tried.values()) if found else []
    lines = [[line for statement in result.statements for line in statement.repairs] for result in results]
    return list(dict.fromkeys(next(filter(None, reversed(lines)), [])))


def _assertion(source: str, value: Reason | None) -> str | None:
    """None where the script ends in nothing that could be asserted: a loop, say, or a time."""
    match code.statements(source):
        case [ast.Expr(ast.Call(ast.Name("print"), [*_, node]))] | [ast.Expr(node)] | [ast.Assign([node])]:
            subject = ast.unparse(node)
        case _:
            return None
    is_own_call = isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.args
    if isinstance(node, ast.Constant) or is_own_call or code.mentions(subject, *CLOCKS):
        return None
    subject = subject if isinstance(node, ast.Name | ast.Call | ast.Attribute | ast.Subscript) else f"({subject})"
    is_array = ARRAY.match(str(value.facts.get("text"))) if value else None  # of which `==` gives an array
    return f"assert {subject}{'.tolist()' if is_array else ''} == ...  # the value that you expect"
