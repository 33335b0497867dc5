"""Whether the runs have put the claim to the test."""

import ast

from bot.oracles.failures import MISSING_MODULE_ATTRIBUTE
from bot.oracles.oracle import Fit
from bot.oracles.statements import StatementOracle, text_of
from bot.reading import idle
from bot.recipe import code
from bot.recipe.claims import Claims, Reading
from bot.verdict.facts import Bisection
from runners.contract import Result

UNCHECKED_COMPLAINTS = {"should_raise", "should_warn"}  # a script that ends well is just what they complain of


def could_fail(bisection: Bisection) -> bool:
    oracle, claims = bisection.oracle, bisection.oracle.recipe.claims
    results = oracle.results(bisection.ran)
    if oracle.explanation:
        return True
    if not claims.readings:
        return oracle.recipe.checks_itself or any(result.metrics or result.tensors for result in results)
    if oracle.fit == Fit.MENDED or any(each.role == "actual" for each in claims.errors):
        return True
    script = _script_of(bisection)
    catches = any(isinstance(node, ast.Try) for node in code.nodes_of(script))
    may_demand_error = catches or code.mentions(script, "raises", "assertRaises")
    return code.ends_in_check(script) and (may_demand_error or not _complains_of_more(claims, results))


def _complains_of_more(claims: Claims, results: list[Result]) -> bool:
    """A passing assertion says nothing about a value that the report pastes, or an error that it misses."""
    shows = any(text_of(each) not in ("", "None") for result in results for each in result.statements)
    pastes = any(quote.exact and quote.role != "unknown" for quote in claims.quotes)
    return (shows and pastes) or bool(UNCHECKED_COMPLAINTS & set(claims.complaints))


def lines_not_run(bisection: Bisection, reading: Reading | None) -> list[str]:
    script, claims = _script_of(bisection), bisection.oracle.recipe.claims
    uncalled = [ast.unparse(each) for each in idle.uncalled(script)]
    if not claims.readings:
        return [source.partition("\n")[0] for source in uncalled if code.can_fail(source)]
    reached = max(len(result.statements) for result in bisection.oracle.results(bisection.ran))
    cut_off = code.statement_sources(script)[reached:] if reached else []
    lines = [*(reading.dropped if reading else ()), *(source.partition("\n")[0] for source in (*uncalled, *cut_off))]
    if claims.named("actual"):  # the pasted error has to come from somewhere
        lines += [*idle.commented_out(script), *idle.conditional(script)]
    return lines


def missing_set_up(bisection: Bisection) -> str | None:
    """A line that the newest build has no function for, and that would have acted on what the symptom is made of."""
    oracle = bisection.oracle
    if not isinstance(oracle, StatementOracle) or oracle.runs.whole:
        return None
    ran = oracle.usable(bisection.ran[-1].target)[0].statements
    earlier = list(zip(oracle.runs.sources[: oracle.runs.number], ran, strict=False))
    variables = {name for source, _ in earlier if not code.only_imports(source) for name in code.names(source)[0]}
    feeding = code.names(oracle.runs.source)[1] & variables
    for source, statement in reversed(earlier):
        made, used = code.names(source)
        if statement.raised and MISSING_MODULE_ATTRIBUTE.search(statement.raised.message) and (made | used) & feeding:
            return source.partition("\n")[0]
        if made & feeding:
            feeding |= used & variables
    return None


def _script_of(bisection: Bisection) -> str:
    return bisection.candidates[0].target.script or bisection.oracle.recipe.script or ""
