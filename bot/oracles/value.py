"""A statement of a report prints or shows a wrong value.

The report is not parsed for values. Each value that a build gives is looked for in it, and the words around say
whether that is what happens or what should.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence

from bot.model.target import Candidate
from bot.oracles.oracle import Oracle
from bot.oracles.spelling import Tokens, holds, holds_a_line, lines_of, tokens
from bot.oracles.statements import Fit, Runs, StatementOracle, each_statement, text_of
from bot.recipe.claims import Quote
from runners.contract import Statement

TELLING_TOKENS = 4  # a shorter value turns up in a report by chance
Match = tuple[int, Quote | None]  # how firmly a quote gives a value


class ValueOracle(StatementOracle):
    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        statements = list(each_statement(base, ran))
        return [oracle for runs in statements for oracle in cls._for(runs, statements)]

    @classmethod
    def _for(cls, runs: Runs, statements: Sequence[Runs]) -> Iterator["ValueOracle"]:
        values = {tokens(text_of(each)): each for each in runs.every if not each.raised and text_of(each)}
        if not values or "__version__" in runs.source:
            return
        said = {key: _said(runs, each, _own_lines(key, values)) for key, each in values.items()}
        on_reported = {tokens(text_of(each)) for each in runs.reported}
        # What the reported build shows is the wrong value, wherever it is pasted. The words only break ties.
        bad = {
            key
            for key, (actual, expected) in said.items()
            if actual[0] > expected[0] or (actual[0] and actual[0] == expected[0] and key in on_reported)
        }
        good = {key for key, (actual, expected) in said.items() if expected[0] > actual[0]}
        bad = bad & on_reported or bad
        reported = next((quote.text for key in bad if (quote := said[key][0][1])), None)
        expected = next((quote.text for key in good if (quote := said[key][1][1])), None)
        if good and not bad:
            anchor = runs.reported or runs.builds[0][1]
            bad = {tokens(text_of(each)) for each in anchor if not each.raised} - good
        good |= {tokens(text_of(each)) for each in runs.good if not each.raised}
        good |= _shown_by_another(runs, statements, set(values)) if bad else set()
        good -= bad
        varies = len(values) > 1 or any(each.raised for each in runs.every)
        if bad and varies and set(values) - bad | {each.raised.type for each in runs.every if each.raised}:
            fit = Fit.DIRECTED if good & set(values) else Fit.REPORTED_CHANGE
            yield cls(runs, fit, set[Hashable](bad), set[Hashable](good), reported, expected)
        elif bad and not varies and (wanted := _wanted_instead(runs, statements, next(iter(bad)))):
            yield cls(runs, Fit.THROUGHOUT, set[Hashable](bad), set(), reported, wanted)
        elif good and expected and not bad and not varies and _is_the_point(runs, statements):
            yield cls(runs, Fit.MENDED, set(), set[Hashable](good), expected=expected)


def _own_lines(key: Tokens, values: Mapping[Tokens, Statement]) -> set[Tokens]:
    """Of a long output, the lines that set it apart from those of the other builds."""
    others = {line for other, each in values.items() if other != key for line in lines_of(text_of(each))}
    return set(lines_of(text_of(values[key]))) - others if others else set()


def _said(runs: Runs, statement: Statement, own_lines: set[Tokens]) -> tuple[Match, Match]:
    """As what happens, and as what should."""
    texts = [text for text in (statement.output, *statement.shown, text_of(statement)) if text.strip()]
    if any(tokens(text) == tokens(runs.source) for text in texts):  # pasted output, run as code, shows itself
        return (0, None), (0, None)
    quotes = runs.claims.quotes
    has_own = any(quote.statement == runs.source and quote.exact for quote in quotes)
    best: dict[bool, Match] = {False: (0, None), True: (0, None)}
    for quote in quotes:
        own, wanted = quote.statement == runs.source, quote.role == "expected"
        if quote.statement and not own and not wanted and has_own:
            continue
        whole = any(holds(quote, text) for text in texts)
        if whole or holds_a_line(quote, own_lines):
            short = len(tokens(texts[0])) < TELLING_TOKENS
            if not own and short and (quote.role == "unknown" and not quote.exact):
                continue
            firmness = 1 + 4 * own + 2 * (quote.role != "unknown") + quote.exact + whole
            best[wanted] = max(best[wanted], (firmness, quote), key=lambda match: match[0])
    return best[False], best[True]


def _shown_by_another(runs: Runs, statements: Sequence[Runs], values: set[Tokens]) -> set[Tokens]:
    """A reporter sets the form that works beside the one that does not. Agreeing with it is the fix."""
    steady = [{tokens(text_of(each)) for each in other.every} for other in statements if other.source != runs.source]
    return {key for key in values if {key} in steady and len(key) >= TELLING_TOKENS}


def _is_the_point(runs: Runs, statements: Sequence[Runs]) -> bool:
    """It is the last statement that shows anything."""
    showing = [other for other in statements if any(text_of(each) not in ("", "None") for each in other.every)]
    return bool(showing) and showing[-1] is runs


def _wanted_instead(runs: Runs, statements: Sequence[Runs], value: Tokens) -> str | None:
    """An expected value that no statement gives, and that looks like another value of the same kind."""
    shown = [text for other in statements for each in other.every for text in (each.output, *each.shown)]
    wanted = [quote for quote in runs.claims.quotes if quote.role == "expected" and quote.exact]
    if not _is_the_point(runs, statements) or any(holds(quote, text) for quote in wanted for text in shown):
        return None
    return next((quote.text for quote in wanted if _same_kind(tokens(quote.text), value)), None)


def _same_kind(one: Tokens, other: Tokens) -> bool:
    def kind(value: Tokens) -> str:
        first = value[value[0] == "-" and len(value) > 1]
        if first[0].isdigit() or first in ("nan", "inf"):
            return "number" if len(value) <= 2 else "formula"
        return "truth" if first in ("True", "False", "None") else first

    return bool(one) and kind(one) == kind(other) != "formula"
