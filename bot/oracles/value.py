"""A statement of a report prints or shows a wrong value.

The report is not parsed for values. Each value that a build gives is looked for in it, and the words around say
whether that is what happens or what should.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bot.model.target import Candidate
from bot.oracles.oracle import Oracle
from bot.oracles.spelling import Tokens, holds, holds_a_line, lines_of, tokens
from bot.oracles.statements import Fit, Runs, StatementOracle, each_statement, text_of
from runners.contract import Statement

MAX_STATEMENTS = 50  # each is set against every quote, in the loop that serves all runs
OPPOSITES = {("True",): ("False",), ("False",): ("True",)}
PASTED = 2  # the least firmness of a value that is set apart, or that the words mark


class Match(NamedTuple):
    firmness: int = 0
    text: str = ""
    role: str = ""


@dataclass(eq=False)
class ValueOracle(StatementOracle):
    form: int = 0  # which of a value's displays the report pastes

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        showing = [runs for runs in each_statement(base, ran) if any(map(text_of, runs.every))]
        statements = [runs for runs in showing if "__version__" not in runs.source][-MAX_STATEMENTS:]
        return [oracle for runs in statements for oracle in cls._for(runs, statements)]

    def behaviour(self, statement: Statement) -> Hashable:
        return super().behaviour(statement) if statement.raised else _key(statement, self.form)

    @classmethod
    def _for(cls, runs: Runs, statements: Sequence[Runs]) -> Iterator["ValueOracle"]:
        form = _pasted_form(runs)

        def keys(some: Sequence[Statement]) -> set[Tokens]:
            return {_key(each, form) for each in some if not each.raised and text_of(each)}

        values = {key: each for each in runs.every for key in keys([each])}
        said = {key: _said(runs, each, _own_lines(key, values)) for key, each in values.items()}
        firmest = max((actual.firmness for actual, _ in said.values()), default=0)
        # What the reported build shows is the wrong value, wherever it is pasted. The words only break ties.
        pasted = {key for key, (actual, expected) in said.items() if actual.firmness >= max(expected.firmness, PASTED)}
        bad = pasted & keys(runs.reported) or {key for key in pasted if said[key][0].firmness == firmest}
        good = {key for key, (actual, expected) in said.items() if expected.firmness > actual.firmness}
        anchor = keys(runs.reported or runs.builds[0][1])
        if good and not bad:
            bad = anchor - good
        elif bad & anchor:  # beside the wrong value, a report names another only to say what would be right
            named = {key: actual for key, (actual, _) in said.items() if actual.firmness}
            good |= {key for key, match in named.items() if match.role == "unknown" or runs.reported}
            good |= _shown_by_another(runs, statements, form) | {OPPOSITES[key] for key in bad if key in OPPOSITES}
        good = (good | keys(runs.good)) & (values.keys() - bad)
        reported = next((said[key][0].text for key in bad & pasted), None)
        expected = next((match.text for key in good for match in said[key][::-1] if match.firmness), None)
        fit = 0
        if bad and (values.keys() - bad or any(each.raised for each in runs.sound)):
            fit = Fit.DIRECTED if good else Fit.REPORTED_CHANGE
        elif bad and (expected := _wanted_instead(runs, statements, next(iter(bad)))):
            fit = Fit.THROUGHOUT
        elif not bad and expected and good == keys(runs.every) and _is_the_point(runs, statements):
            fit = Fit.MENDED
        if fit:
            yield cls(runs, fit, set(bad), set(good), reported, expected, form)


def _key(statement: Statement, form: int) -> Tokens:
    return tokens(statement.output + "".join(statement.shown[form:][:1] or statement.shown[:1]))


def _pasted_form(runs: Runs) -> int:
    own = [quote for quote in runs.claims.quotes if quote.statement == runs.source and quote.exact]
    forms = (at for each in runs.every for at, text in enumerate(each.shown) for quote in own if holds(quote, text))
    return min(forms, default=0)


def _own_lines(key: Tokens, values: Mapping[Tokens, Statement]) -> set[Tokens]:
    """Of a long output, the lines that set it apart from those of the other builds."""
    others = {line for other, each in values.items() if other != key for line in lines_of(text_of(each))}
    return set(lines_of(text_of(values[key]))) - others if others else set()


def _said(runs: Runs, statement: Statement, own_lines: set[Tokens]) -> tuple[Match, Match]:
    """As what happens, and as what should."""
    texts = list(
        dict.fromkeys(text for text in (statement.output, *statement.shown, text_of(statement)) if text.strip())
    )
    best = {False: Match(), True: Match()}
    if any(tokens(text) == tokens(runs.source) for text in texts):  # pasted output, run as code, shows itself
        return Match(), Match()
    has_own = any(quote.statement == runs.source and quote.exact for quote in runs.claims.quotes)
    for quote in runs.claims.quotes:
        own, wanted = quote.statement == runs.source, quote.role == "expected"
        if quote.statement and not own and not wanted and has_own:
            continue
        whole = any(holds(quote, text) for text in texts)
        if whole or holds_a_line(quote, own_lines):
            firmness = 4 * own + 2 * (quote.role != "unknown") + quote.exact + whole
            best[wanted] = max(
                best[wanted], Match(firmness, quote.text if quote.exact else texts[0].strip(), quote.role)
            )
    return best[False], best[True]


def _shown_by_another(runs: Runs, statements: Sequence[Runs], form: int) -> set[Tokens]:
    """A reporter sets the form that works beside the one that does not. Coming to agree with it is the fix."""
    own = {each.target: repeats[0] for each, repeats in runs.builds if not repeats[0].raised}
    agreeing = []
    for other in (other for other in statements if other.source != runs.source):
        pairs = [(own[each.target], repeats[0]) for each, repeats in other.builds if each.target in own]
        same = [mine for mine, theirs in pairs if tokens(text_of(mine)) == tokens(text_of(theirs))]
        pasted = [quote for quote in runs.claims.quotes if quote.statement == other.source and quote.exact]
        agreeing += same if len(same) < len(pairs) else []
        agreeing += [mine for mine in own.values() if any(tokens(q.text) == tokens(text_of(mine)) for q in pasted)]
    return {_key(each, form) for each in agreeing} - {("None",)}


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
