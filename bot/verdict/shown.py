"""What a finding shows of a report: its values beside the builds', the script that ran, and the check that it lacks."""

import ast

from bot.model.finding import Observed, Shown
from bot.oracles.statements import describe, text_of
from bot.reasons import quoted
from bot.recipe import code
from bot.verdict.builder import conclusion
from bot.verdict.facts import DeviceResult

OUTPUT_CHARS = 1500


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
    if results and pattern.ground and pattern.ground.code == "checks_nothing":
        build, result = results[0]
        showing = [(at, each) for at, each in enumerate(result.statements) if text_of(each) not in ("", "None")]
        sources = code.statement_sources(script)
        source = sources[showing[-1][0]] if showing and sources[showing[-1][0] :] else None
        value = describe(showing[-1][1]) if showing else quoted(result.stdout[-OUTPUT_CHARS:].strip())
        shown = Shown(statement=source, observed=(Observed(build=build, value=value),))
        return fields | {"shown": shown if value else None, "assertion": _assertion(source or "".join(sources[-1:]))}
    claimed = oracle.claimed()
    drawn = not claimed and not oracle.metric and pattern.points and any(result.pictures for _, result in results)
    observed = [
        Observed(build=build, value=oracle.observe(result).detail, pictures=[each.blob for each in result.pictures])
        for build, result in results
    ]
    return fields | (
        {"shown": (claimed or Shown()).model_copy(update={"observed": tuple(observed)})} if claimed or drawn else {}
    )


def repairs_of(lead: DeviceResult) -> list[str]:
    """The lines that the harness ran to define missing names, on the newest build that needed any."""
    found = lead.bisection
    results = found.oracle.results(found.tried.values()) if found else []
    lines = [[line for statement in result.statements for line in statement.repairs] for result in results]
    return list(dict.fromkeys(next(filter(None, reversed(lines)), [])))


def _assertion(source: str) -> str:
    subject = "result"
    match code.statements(source):
        case [ast.Expr(ast.Call(ast.Name("print"), [*_, value]))] | [ast.Expr(value)] | [ast.Assign([value])]:
            subject = ast.unparse(value)
    return f"assert {subject} == ...  # the value that you expect"
