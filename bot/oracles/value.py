"""A statement of a report prints or shows a wrong value.

The report is not parsed for values. Each value that a build gives is looked for in it, and the words around say
whether that is what happens or what should.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bot.model.target import Candidate
from bot.oracles.oracle import Fit, Oracle
from bot.oracles.spelling import Tokens, as_numbers, holds, holds_a_line, lines_of, tokens, without_details
from bot.oracles.statements import Runs, StatementOracle, each_statement, text_of
from bot.recipe.claims import Quote
from runners.contract import Statement

MAX_STATEMENTS = 50  # each is set against every quote, in the loop that serves all runs
OPPOSITES = {("True",): ("False",), ("False",): ("True",)}
# How firmly a quote is tied to a value. Its place outweighs its wording, and that outweighs its form.
AFTER_THE_STATEMENT, MARKED_BY_WORDS, SET_APART, WHOLE_VALUE = 4, 2, 1, 1
PASTED = 2  # the least for a value to count as shown, and not as mentioned in passing


class Match(NamedTuple):
    firmness: int = 0
    text: str = ""
    role: str = ""
    in_comment: bool = False


@dataclass(eq=False)
class ValueOracle(StatementOracle):
    form: int = 0  # which of a value's displays the report pastes

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        showing = [runs for runs in each_statement(base, ran) if any(map(text_of, runs.every))]
        statements = [runs for runs in showing if "__version__" not in runs.source][-MAX_STATEMENTS:]
        found = [_Values(runs, statements) for runs in statements]
        return [
            cls(each.runs, fit, {*each.wrong}, {*each.right}, each.reported, each.expected, each.form)
            for each in found
            if (fit := each.fit())
        ]

    def behaviour(self, statement: Statement) -> Hashable:
        return super().behaviour(statement) if statement.raised else _key(statement, self.form)


class _Values:
    """The values that one statement has given, and which of them the report calls wrong or right."""

    def __init__(self, runs: Runs, statements: Sequence[Runs]) -> None:
        self.runs, self.statements, self.form = runs, statements, _pasted_form(runs)
        values = {key: each for each in runs.every for key in self._keys([each])}
        self.given = set(values)
        self.as_actual: dict[Tokens, Match] = {}
        self.as_expected: dict[Tokens, Match] = {}
        loosely = not _details_matter(runs, values)
        for key, each in values.items():
            self.as_actual[key], self.as_expected[key] = _said(runs, each, _own_lines(key, values), loosely=loosely)
        self.anchor = self._keys(runs.reported or runs.oldest)  # what the reporter saw, as far as builds can tell
        pasted, asked_for = self._pasted(), self._asked_for()
        # A report that only says what is right complains of whatever else the reporter's build gives.
        self.wrong = pasted or (self.anchor - asked_for if asked_for else set())
        implied = self._implied_right() if pasted & self.anchor and not self._may_be_either(pasted) else set()
        self.right = (asked_for | implied | self._keys(runs.good)) & (self.given - self.wrong)
        self.reported = next((self.as_actual[key].text for key in pasted), None)
        quotes = (match for key in self.right for match in (self.as_expected[key], self.as_actual[key]))
        self.expected = next((match.text for match in quotes if match.firmness), None)
        self.varies = bool(self.given - self.wrong) or any(each.raised for each in runs.sound)
        if self.wrong and not self.varies:
            self.expected = _wanted_instead(runs, statements, next(iter(self.wrong)))
            self.right |= {tokens(self.expected)} if self.expected else set()  # should a later run give it

    def fit(self) -> Fit | None:
        if self.wrong and self.varies:
            return Fit.DIRECTED if self.right else Fit.REPORTED_CHANGE
        if self.wrong:  # with no other value asked for, it may be pasted only to set the scene
            return Fit.THROUGHOUT if self.expected else None
        all_right = self.expected and self.right == self.given
        return Fit.MENDED if all_right and _is_the_point(self.runs, self.statements) else None

    def _pasted(self) -> set[Tokens]:
        """What the reported build shows is the wrong value, wherever it is pasted. The words only break ties."""
        firmness = {key: match.firmness for key, match in self.as_actual.items()}
        pasted = {key for key in self.given if firmness[key] >= max(self.as_expected[key].firmness, PASTED)}
        firmest = {key for key in pasted if firmness[key] == max(firmness.values())}
        return pasted & self._keys(self.runs.reported) or firmest

    def _may_be_either(self, pasted: set[Tokens]) -> bool:
        """A bare value in a comment is as often what should come as what does, unless the reporter's build gives it."""
        bare = all(self.as_actual[key].in_comment and self.as_actual[key].role == "unknown" for key in pasted)
        return bare and not self.runs.reported

    def _asked_for(self) -> set[Tokens]:
        return {key for key in self.given if self.as_expected[key].firmness > self.as_actual[key].firmness}

    def _implied_right(self) -> set[Tokens]:
        """Beside the wrong value, a report names another only to say what would be right."""
        named = {key: match for key, match in self.as_actual.items() if match.firmness}
        beside = {key for key, match in named.items() if match.role == "unknown" or self.runs.reported}
        opposites = {OPPOSITES[key] for key in self.wrong if key in OPPOSITES}
        return beside | opposites | _shown_by_another(self.runs, self.statements, self.form)

    def _keys(self, statements: Sequence[Statement]) -> set[Tokens]:
        return {_key(each, self.form) for each in statements if not each.raised and text_of(each)}


def _key(statement: Statement, form: int) -> Tokens:
    return tokens(statement.output + "".join(statement.shown[form:][:1] or statement.shown[:1]))


def _pasted_form(runs: Runs) -> int:
    own = [quote for quote in runs.claims.quotes if runs.follows(quote) and quote.exact]
    forms = (at for each in runs.every for at, text in enumerate(each.shown) for quote in own if holds(quote, text))
    return min(forms, default=0)


def _own_lines(key: Tokens, values: Mapping[Tokens, Statement]) -> set[Tokens]:
    """Of a long output, the lines that set it apart from those of the other builds; else its last."""
    others = {line for other, each in values.items() if other != key for line in lines_of(text_of(each))}
    lines = lines_of(text_of(values[key]))
    return set(lines) - others if others else set(lines[1:][-1:])


def _details_matter(runs: Runs, values: Mapping[Tokens, Statement]) -> bool:
    """Where they are all that tells two builds apart, or what happens from what should."""
    sides = [
        [each.text for each in runs.claims.quotes if each.exact and (each.role == "expected") == wanted]
        for wanted in (False, True)
    ]
    actual, expected = ({tokens(without_details(text)): tokens(text) for text in side} for side in sides)
    told_apart = any(actual[key] != expected[key] for key in actual.keys() & expected.keys())
    return told_apart or len({tokens(without_details(text_of(each))) for each in values.values()}) < len(values)


def _holds_loosely(quote: Quote, text: str) -> bool:
    return quote.exact and tokens(without_details(quote.text)) == tokens(without_details(text))


def _said(runs: Runs, statement: Statement, own_lines: set[Tokens], *, loosely: bool) -> tuple[Match, Match]:
    """As what happens, and as what should."""
    texts = list(
        dict.fromkeys(text for text in (statement.output, *statement.shown, text_of(statement)) if text.strip())
    )
    best = {False: Match(), True: Match()}
    if any(tokens(text) == tokens(runs.source) for text in texts):  # pasted output, run as code, shows itself
        return Match(), Match()
    has_own = any(runs.follows(quote) and quote.exact for quote in runs.claims.quotes)
    for quote in runs.claims.quotes:
        own, wanted = runs.follows(quote), quote.role == "expected"
        if quote.statement and not own and not wanted and has_own:
            continue
        whole = any(holds(quote, text) or (loosely and _holds_loosely(quote, text)) for text in texts)
        if whole or holds_a_line(quote, own_lines):
            firmness = AFTER_THE_STATEMENT * own + MARKED_BY_WORDS * (quote.role != "unknown")
            firmness += SET_APART * quote.exact + WHOLE_VALUE * whole
            best[wanted] = max(
                best[wanted],
                Match(firmness, quote.text if quote.exact else texts[0].strip(), quote.role, quote.in_comment),
            )
    return best[False], best[True]


def _shown_by_another(runs: Runs, statements: Sequence[Runs], form: int) -> set[Tokens]:
    """A reporter sets the form that works beside the one that does not. Coming to agree with it is the fix."""
    own = {each.target: repeats[0] for each, repeats in runs.builds if not repeats[0].raised}
    agreeing = []
    for other in (other for other in statements if other.source != runs.source):
        pairs = [(own[each.target], repeats[0]) for each, repeats in other.builds if each.target in own]
        for spelled in (tokens, lambda text: as_numbers(tokens(text))):
            same = [mine for mine, theirs in pairs if spelled(text_of(mine)) == spelled(text_of(theirs))]
            agreeing += same if len(same) < len(pairs) else []
        pasted = [quote for quote in runs.claims.quotes if other.follows(quote) and quote.exact]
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
