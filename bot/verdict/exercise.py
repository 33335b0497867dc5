"""Whether the runs that passed have put the claim to the test."""

import ast

from bot.oracles.oracle import Fit
from bot.oracles.statements import text_of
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


def _script_of(bisection: Bisection) -> str:
    return bisection.candidates[0].target.script or bisection.oracle.recipe.script or ""
