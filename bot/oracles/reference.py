"""A call departs from its reference in the way that the report is about: compiled from eager, a device from the CPU."""

import re
from collections.abc import Sequence

from bot.model.target import Candidate
from bot.oracles import failures
from bot.oracles.obstacles import caused_by_sandbox, skip_reason
from bot.oracles.oracle import Fit, Observation, Oracle
from bot.oracles.statements import StatementOracle, each_statement
from bot.reasons import Reason, reason
from bot.recipe.claims import Claims
from bot.recipe.model import Recipe
from bot.shrink import checks
from bot.shrink.checks import Check
from runners.contract import Compared, Raised, Result

LARGEST_GAP = re.compile(r"(?:Greatest|Max) absolute difference[\w ]*: (\d[\d.]*(?:e[-+]?\d+)?)")
NOT_FINITE = 1e300  # the gap that the harness sends where only one side has a NaN or an infinity
SAME_SIZE = 10  # a failed check saw what we saw if its gap is at most this many times ours


class ReferenceOracle(Oracle):
    def __init__(self, base: Oracle, fit: Fit, wrong: Sequence[Compared], explanation: Reason | None = None) -> None:
        """`wrong` are the calls that depart on the worst build."""
        super().__init__(base.evidence, base)
        self.fit, self.wrong, self.explanation = fit, {each.place: each for each in wrong}, explanation

    @classmethod
    def find(cls, base: Oracle, ran: Sequence[Candidate]) -> Sequence[Oracle]:
        recipe = base.recipe
        results = [each for each in base.results(ran) if each.compared and not skip_reason(each, recipe)]
        if not results or recipe.fails_with or recipe.metrics:  # those say themselves what the symptom is
            return []
        related = ([each for each in departures(result, recipe) if is_related(each, recipe)] for result in results)
        if wrong := max(related, key=len):
            oracle = cls(base, Fit.REFERENCE, wrong)
            oracle.objection = _eager_is_unsound(wrong, results)
            return [oracle]
        explanations = [_why_no_bug(result, recipe) for result in results]
        if all(explanations):
            return [cls(base, Fit.REFERENCE, [], explanations[-1])]
        # It may be the reported crash in an older wording.
        crashes = [each for each in departures(results[0], recipe) if each.aspect == "raises"]
        oracle = cls(base, Fit.UNCLAIMED_ERROR, crashes)
        return [oracle] if crashes and any(oracle.outcome(each) == "pass" for each in results) else []

    def observe(self, result: Result) -> Observation:
        seen = self.base.observe(result)
        if seen.outcome == "unavailable":
            return seen
        if not self.wrong:
            return (
                Observation("pass") if _why_no_bug(result, self.recipe) else Observation("other_failure", seen.detail)
            )
        own = [each for each in result.compared if each.place in self.wrong]
        departing = [each for each in own if each in departures(result, self.recipe) and self._counts(each)]
        same = [each for each in departing if _alike(each, self.wrong[each.place])]
        if len(same) == len(self.wrong):
            return Observation("fail", in_words(same[0]))
        if departing:
            return Observation("differs", in_words(departing[0]))
        if len(own) < len(self.wrong) or any(each.unsure or _is_hindered(each, self.recipe) for each in own):
            return Observation("other_failure", seen.detail or reason("not_compared"))
        if error := self._still_raised(result):
            return Observation("differs", failures.described(error))
        return Observation("pass", reason("as_reference", reference=_reference_of(own[0])))

    def departure_in(self, result: Result) -> Compared | None:
        return next((each for each in result.compared if each.place in self.wrong and each.aspect), None)

    def shown(self, result: Result) -> None:
        return None

    def checks(self, script: str, good: Candidate | None, bad: Candidate) -> list[Check]:
        """The script as it fails by itself; else with each compiled call set beside eager."""
        result = self.usable(bad.target)[0]
        first = self.departure_in(result)
        if not first or not first.aspect:
            return []
        plain = []
        for runs in each_statement(self.base, [each for each in (good, bad) if each]):
            own = runs.statement_in(result)
            if own and own.raised and first.raised and failures.same_error(own.raised, first.raised):
                plain += StatementOracle(runs, self.fit).checks(script, good, bad)
        error = failures.first_error(result, self.recipe)
        plain += [Check(script, error.type)] if error else []
        return plain + (checks.against_eager(script, first.aspect) if first.by == "compile" else [])

    def _counts(self, call: Compared) -> bool:
        return call.aspect != "strides" or self.wrong[call.place].aspect == "strides"

    def _still_raised(self, result: Result) -> Raised | None:
        """The compiled call was not the end of the reported crash."""
        if all(each.aspect != "raises" for each in self.wrong.values()):
            return None
        errors = (error for each in result.statements for error in (each.raised, *each.caught) if error)
        return next((each for each in errors if failures.reported_as(each, self.recipe.claims)[1]), None)


def departures(result: Result, recipe: Recipe) -> list[Compared]:
    return [each for each in result.compared if each.aspect and not _is_hindered(each, recipe)]


def _eager_is_unsound(wrong: Sequence[Compared], results: Sequence[Result]) -> Reason | None:
    """An original that is itself far off in some run, as with unset memory, may have been so by luck in the others."""
    places = {each.place for each in wrong if each.gap}
    undecided = [each for result in results for each in result.compared if each.place in places and each.unsure]
    far_off = any(each.reference_error and each.reference_error >= (each.error or 0) for each in undecided)
    return reason("unsound_reference") if far_off else None


def _is_hindered(call: Compared, recipe: Recipe) -> bool:
    """By the sandbox, or by a fault of the script's that keeps both sides from working."""
    error = call.raised
    if not error:
        return False
    own_fault = failures.is_script_error(error) and not error.inside_package
    return own_fault or bool(caused_by_sandbox(f"{error.type} {error.message}", recipe))


def is_related(call: Compared, recipe: Recipe) -> bool:
    claims = recipe.claims
    pasted = [each for each in claims.named("actual") if each.message and not _is_a_comparison(each.type, each.message)]
    if call.raised and _is_quoted(call.raised, claims):
        return True
    if pasted or claims.counters or claims.logged:  # it is about something else
        return False
    if not claims.readings:  # nobody describes a plain script, and its own check says what it is about
        return not recipe.checks_itself and call.aspect != "strides"
    if call.aspect == "raises":
        return "fails" in claims.complaints
    return call.aspect != "strides" or "strides" in claims.complaints


def _is_a_comparison(kind: str, message: str) -> bool:
    return kind == "AssertionError" and bool(re.search(r"not (close|equal)|match|differ|!=", message, re.IGNORECASE))


def _is_quoted(error: Raised, claims: Claims) -> bool:
    """A compiler wraps errors in its own, and reporters paste either."""
    if failures.reported_as(error, claims)[1]:
        return True
    lines = [failures.normalise(line) for line in error.message.splitlines()[:2]]
    telling = [line for line in lines if len(line.split()) > failures.TELLING_WORDS]
    said = [f"{each.type}: {each.message}" for each in claims.errors] + [each.text for each in claims.quotes]
    return any(line[:80] in failures.normalise(part) for text in said for part in text.splitlines() for line in telling)


def _alike(one: Compared, other: Compared) -> bool:
    errors = one.raised and other.raised
    return one.aspect == other.aspect and (not errors or one.raised.type == other.raised.type)  # type: ignore[union-attr]


def _reference_of(call: Compared) -> Reason:
    return reason("the_cpu" if call.by == "device" else "eager")


def in_words(call: Compared) -> Reason:
    by = reason(f"by_{call.by or 'compile'}")  # type: ignore[arg-type]
    facts = {"by": by, "reference": _reference_of(call), "got": call.got, "expected": call.expected}
    if call.raised:
        return reason(
            "only_compiled_raises" if call.aspect == "raises" else "only_eager_raises",
            **facts,
            error=failures.described(call.raised),
        )
    if call.aspect == "values" and call.got == call.expected:  # too long to show, or alike in the digits that are
        return reason("far_from_eager" if call.gap < NOT_FINITE else "not_finite_alone", **facts, gap=call.gap)
    return reason(f"other_{call.aspect}", **facts, gap=call.gap)  # type: ignore[arg-type]


def _why_no_bug(result: Result, recipe: Recipe) -> Reason | None:
    """Every call agrees with eager, though the script's own comparison has failed."""
    calls, gaps = [each for each in result.compared if each.by != "device"], _failed_comparisons(result, recipe)
    if (
        not gaps
        or not calls
        or any(each.unsure or each.raised or each.aspect not in (None, "strides") for each in calls)
    ):
        return None
    if any(each.random for each in calls):
        return reason("other_random_numbers")
    worst = max(calls, key=lambda each: each.gap)
    if not all(gap is not None and 0 < gap <= SAME_SIZE * worst.gap for gap in gaps):
        return None
    if worst.error is None or worst.reference_error is None:
        return reason("only_rounding", gap=worst.gap)
    return reason("as_near_to_float64", gap=worst.gap, error=worst.error, reference_error=worst.reference_error)


def _failed_comparisons(result: Result, recipe: Recipe) -> list[float | None]:
    """The gap of each, where it is known. Empty if anything else has failed too."""
    gaps = [check.gap for each in result.statements for check in each.checks if not check.holds]
    for error in filter(None, [failures.ending_of(result, recipe), *(each.raised for each in result.statements)]):
        if largest := LARGEST_GAP.search(error.message):
            gaps.append(float(largest[1]))
        elif not (gaps and failures.is_own_check(error)):
            return []
    return gaps
