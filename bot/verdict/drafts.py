"""What a script that a language model wrote can prove: only what the report quotes, or what eager confirms."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.builds.releases.selection import version_of
from bot.oracles.error import ErrorOracle
from bot.oracles.oracle import Oracle
from bot.oracles.reference import ReferenceOracle
from bot.oracles.spelling import holds
from bot.oracles.statements import StatementOracle, reported_among
from bot.oracles.value import ValueOracle
from bot.oracles.warning import WarningOracle
from bot.reasons import reason
from bot.recipe.claims import Quote
from bot.recipe.drafted import Drafted
from bot.verdict.facts import Bisection, BuildRange, DeviceResult
from bot.verdict.pattern import Pattern
from runners.contract import Result, Statement

TELLING_CHARS = 6  # a shorter value, such as `None` or `0`, can come from any call
UNSHOWN = Pattern("inconclusive", ground=reason("draft_shows_nothing"))


@dataclass(frozen=True)
class _Seen:
    draft: Drafted
    oracle: Oracle
    passes: list[Result]
    failures: list[Result]

    def own_statement(self, result: Result) -> Statement | None:
        return self.oracle.runs.statement_in(result) if isinstance(self.oracle, StatementOracle) else None

    @property
    def asserts(self) -> bool:
        errors = (own.raised for own in map(self.own_statement, self.failures) if own)
        return any(error and error.type == "AssertionError" for error in errors)


def held_to_the_report(pattern: Pattern, draft: Drafted, result: DeviceResult) -> Pattern:
    """A draft that passes clears nothing: it may simply have missed the bug."""
    bisection, builds = result.bisection, result.range
    if pattern.kind == "inconclusive" or not bisection or not builds:
        return pattern
    oracle, results = bisection.oracle, bisection.oracle.results(bisection.ran)
    passes, failures = ([each for each in results if oracle.outcome(each) == kind] for kind in ("pass", "fail"))
    seen = _Seen(draft, oracle, passes, failures)
    if result.other_day or not failures or not _shows_on_the_reported_build(bisection, builds):
        return UNSHOWN
    if pattern.kind == "always_fails":
        return pattern if builds.reported in bisection.seen and any(rule(seen) for rule in PROVE_ALONE) else UNSHOWN
    if pattern.kind == "changed":
        return pattern if isinstance(oracle, StatementOracle) and oracle.reported else UNSHOWN
    if any(rule(seen) for rule in PROVE_A_DIRECTION):
        return pattern
    point = pattern.fixed or pattern.broke
    return Pattern("changed", point, ground=reason("expected_by_model"), may_be_the_fix=True)


def _shows_on_the_reported_build(bisection: Bisection, builds: BuildRange) -> bool:
    """Where the range starts after that build, its oldest stands in. Named ends are somebody's own question."""
    recipe = bisection.oracle.recipe
    if builds.ends_only or not version_of(recipe.hints.version or ""):
        return True
    nearest = bisection.seen[reported_among(recipe, bisection.ran) or 0]
    return any(bisection.values_at([nearest]))


def _eager_disagrees(seen: _Seen) -> bool:
    return isinstance(seen.oracle, ReferenceOracle) and bool(seen.oracle.wrong)


def _reports_own_assertion_fails(seen: _Seen) -> bool:
    return isinstance(seen.oracle, ErrorOracle) and seen.asserts and seen.oracle.runs.source in seen.draft.copied


def _named_error_comes(seen: _Seen) -> bool:
    """A bare `AssertionError` may be that of a check which the model made up."""
    error = seen.draft.actual_error
    if not error or not isinstance(seen.oracle, ErrorOracle | WarningOracle) or not seen.oracle.reported:
        return False
    raised = (own.raised for own in map(seen.own_statement, seen.failures) if own)
    return not seen.asserts or all(each and each.inside_package for each in raised)


def _pasted_error_comes(seen: _Seen) -> bool:
    """Its type alone could come from any misuse."""
    return bool(seen.draft.actual_error and seen.draft.actual_error.message) and _named_error_comes(seen)


def _pasted_value_comes(seen: _Seen) -> bool:
    draft, oracle = seen.draft, seen.oracle
    value = draft.actual_value or ""
    is_telling = len(value) >= TELLING_CHARS and "".join(value.split()) not in "".join(draft.script.split())
    return isinstance(oracle, ValueOracle) and bool(oracle.reported) and is_telling and draft.expected_by == "report"


def _expected_value_comes(seen: _Seen) -> bool:
    """On the good builds, and on none of the bad."""
    if not seen.draft.expected_value or seen.draft.expected_by != "report":
        return False
    quote = Quote(text=seen.draft.expected_value)

    def gives_it(result: Result) -> bool:
        return any(holds(quote, text) for last in result.statements[-1:] for text in (last.output, *last.shown))

    return bool(seen.passes) and all(map(gives_it, seen.passes)) and not any(map(gives_it, seen.failures))


def _expected_error_comes(seen: _Seen) -> bool:
    """Or the expected warning."""
    error = seen.draft.expected_error

    def gives_it(result: Result) -> bool:
        own = seen.own_statement(result) or Statement()
        names = [own.raised.type] if own.raised else [warning.partition(":")[0] for warning in own.warnings]
        return bool(error and error.type in names)

    return bool(seen.passes) and all(map(gives_it, seen.passes)) and not any(map(gives_it, seen.failures))


Rule = Callable[[_Seen], bool]
# With every build alike, nothing shows that the script could ever pass.
PROVE_ALONE: tuple[Rule, ...] = (
    _eager_disagrees,
    _reports_own_assertion_fails,
    _pasted_error_comes,
    _pasted_value_comes,
)
PROVE_A_DIRECTION: tuple[Rule, ...] = (
    _eager_disagrees,
    _reports_own_assertion_fails,
    _named_error_comes,
    _expected_value_comes,
    _expected_error_comes,
)
