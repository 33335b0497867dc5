"""Any run as statements, and what the oracles share that judge one of them against the claims.

A report runs as at a prompt, and gives a statement for each of its own. A script or a command as a whole is one too.
"""

import ast
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.builds.releases.selection import version_of
from bot.model.finding import Shown
from bot.model.target import Candidate
from bot.oracles.failures import HANGS, described, first_error, hang_seconds, is_script_error, reported_as
from bot.oracles.obstacles import caused_by_sandbox, skip_reason
from bot.oracles.oracle import Fit, Observation, Oracle
from bot.oracles.spelling import tokens
from bot.reasons import Reason, quoted, reason
from bot.recipe import code
from bot.recipe.claims import Claims, Quote
from bot.recipe.model import Recipe
from bot.shrink import checks
from bot.shrink.checks import ASSERTION, Check, joined
from runners.contract import Raised, Result, Statement

WHOLE = -1  # the number of the statement that is the whole script


@dataclass(frozen=True)
class Runs:
    """One statement on each build that reached it, oldest first."""

    base: Oracle
    ran: Sequence[Candidate]
    number: int
    sources: Sequence[str]

    def statement_in(self, result: Result) -> Statement | None:
        """None where the run is no evidence, or never got there."""
        if not self.whole and len(result.statements) <= self.number:
            return None
        if skip_reason(result, self.base.recipe):
            return None
        if self.whole:
            return Statement(output=result.stdout, raised=first_error(result, self.base.recipe))
        statement = result.statements[self.number]
        # The reported error is the symptom even where the script catches it.
        reported = next((each for each in statement.caught if reported_as(each, self.claims)[1]), None)
        return statement.model_copy(update={"raised": reported}) if reported and not statement.raised else statement

    def follows(self, quote: Quote) -> bool:
        """Whether the quote stands directly after this statement, and not after another with the same text."""
        if quote.statement != self.source:
            return False
        return self.sources.count(self.source) == 1 or quote.occurrence in (None, self._occurrence)

    @cached_property
    def _occurrence(self) -> int:
        return self.sources[: self.number].count(self.source)

    @cached_property
    def builds(self) -> list[tuple[Candidate, list[Statement]]]:
        reached = [(each, list(filter(None, map(self.statement_in, self.base.results([each]))))) for each in self.ran]
        return [(each, statements) for each, statements in reached if statements]

    @property
    def whole(self) -> bool:
        return self.number == WHOLE

    @property
    def claims(self) -> Claims:
        return self.base.recipe.claims

    @property
    def source(self) -> str:
        return self.sources[self.number]

    @property
    def later(self) -> Sequence[str]:
        return [source for source in self.sources[self.number + 1 :] if source != self.source]

    @property
    def every(self) -> list[Statement]:
        return [statement for _, statements in self.builds for statement in statements]

    @property
    def sound(self) -> list[Statement]:
        """Without the runs in which it was broken, which show no behaviour of the build's."""
        return [each for each in self.every if not is_broken(each.raised, self.base.recipe)]

    @property
    def oldest(self) -> Sequence[Statement]:
        return self.builds[0][1]

    @property
    def reported(self) -> Sequence[Statement]:
        """On the build that stands for the reporter's."""
        at = reported_among(self.base.recipe, [candidate for candidate, _ in self.builds])
        return () if at is None else self.builds[at][1]

    @property
    def good(self) -> list[Statement]:
        """On the builds that the reporter calls good."""
        return [each for candidate, statements in self.builds if is_good(self.claims, candidate) for each in statements]


def reported_among(recipe: Recipe, candidates: Sequence[Candidate]) -> int | None:
    """The reporter's build, else the newest release before it. Patch releases can be later than a development build."""
    version = version_of(recipe.hints.version or "")
    own = [version_of(candidate.target.build) for candidate in candidates]
    if version is None or (version.is_prerelease and version not in own):
        return None
    return max((at for at, each in enumerate(own) if each and each <= version), default=None)


def is_good(claims: Claims, candidate: Candidate) -> bool:
    return version_of(candidate.target.build) in {version_of(each) for each in claims.good_versions} - {None}


def each_statement(base: Oracle, ran: Sequence[Candidate]) -> Iterator[Runs]:
    reached = max((len(result.statements) for result in base.results(ran)), default=0)
    sources = code.statement_sources(ran[0].target.script or "") if reached else []
    for number in range(min(reached, len(sources))):
        if (runs := Runs(base, ran, number, sources)).builds:
            yield runs


def whole_script(base: Oracle, ran: Sequence[Candidate]) -> Runs:
    return Runs(base, ran, WHOLE, [ran[0].target.script or base.recipe.script or ""])


def text_of(statement: Statement) -> str:
    return statement.output + "".join(statement.shown[:1])


def describe(statement: Statement) -> Reason | None:
    return described(statement.raised) if statement.raised else quoted(text_of(statement).strip("\n"))


def is_broken(raised: Raised | None, recipe: Recipe) -> bool:
    """It died of the script's own fault, or of the sandbox's."""
    if not raised:
        return False
    own_fault = is_script_error(raised) and not raised.inside_package
    return own_fault or raised.type == "timeout" or bool(caused_by_sandbox(f"{raised.type} {raised.message}", recipe))


@dataclass(eq=False)
class StatementOracle(Oracle):
    """Judges by one statement. A behaviour that is neither the bad nor the good one `differs`."""

    runs: Runs
    fit: Fit
    bad: set[Hashable] = field(default_factory=set)
    good: set[Hashable] = field(default_factory=set)
    reported: str | None = None  # the report's own words for each
    expected: str | None = None

    def __post_init__(self) -> None:
        super().__init__(self.runs.base.evidence, self.runs.base)

    def behaviour(self, statement: Statement) -> Hashable:
        return ("raised", statement.raised.type) if statement.raised else tokens(text_of(statement))

    def detail(self, statement: Statement) -> Reason | None:
        return describe(statement)

    def observe(self, result: Result) -> Observation:
        seen, own = self.base.observe(result), self.runs.statement_in(result)
        if not own:
            return (
                seen
                if seen.outcome in ("unavailable", "other_failure")
                else Observation("other_failure", reason("no_value"))
            )
        if self.behaviour(own) in self.bad:
            return Observation("fail", self.detail(own))
        if self.runs.whole:  # any other error may have kept it from the line that matters
            return seen
        cause = self._earlier_failure(result) if own.raised else None
        if not cause and self.behaviour(own) in self.good:
            return Observation("pass", self.detail(own))
        error = cause or own.raised
        broken = error and (is_broken(error, self.recipe) or error.while_importing)
        return Observation("other_failure" if broken else "differs", described(error) if error else self.detail(own))

    def claimed(self) -> Shown | None:
        shown = Shown(statement=self.runs.source, reported=self.reported, expected=self.expected)
        return None if self.runs.whole else shown

    def checks(self, script: str, good: Candidate | None, bad: Candidate) -> list[Check]:
        if self.runs.whole:
            return self.base.checks(script, good, bad)
        before, statement = self.lead_up(script, bad)
        passes = self.usable(good.target) if good else []
        right = passes[0].statements[self.runs.number] if passes else None
        wrong = self.usable(bad.target)[0].statements[self.runs.number]
        error = wrong.raised and wrong.raised.type
        if error in HANGS:
            return [checks.hanging(joined(before, statement), hang_seconds(passes, self.recipe))]
        if right and right.raised:
            raising = checks.raising(statement, right.raised.type, demanded=not error)
            return [Check(joined(before, raising), error or ASSERTION)]
        if error:
            return [Check(joined(before, statement), error)]
        known = right or wrong
        tests = checks.showing(statement, known.output, known.shown, right=bool(right))
        return [checks.with_test(before, test) for test in tests]

    def lead_up(self, script: str, bad: Candidate) -> tuple[str, str]:
        """All that runs before the statement, with its repairs and without what fails; and the statement itself."""
        ran, number = self.usable(bad.target)[0].statements, self.runs.number
        sources = [ast.unparse(each) for each in code.statements(script)]
        repairs = [line for each in ran[: number + 1] for line in each.repairs]
        earlier = [source for source, each in zip(sources[:number], ran, strict=False) if not each.raised]
        futures = [source for source in earlier if source.startswith("from __future__")]
        return joined(*futures, *repairs, *(each for each in earlier if each not in futures)), sources[number]

    def _earlier_failure(self, result: Result) -> Raised | None:
        """After an earlier statement has failed on this build alone, this one ran on something else."""
        earlier = enumerate(result.statements[: self.runs.number])
        failed = [each for at, each in earlier if each.raised and at not in self._failing]
        # The error that the report asks for may rightly come in several places.
        return next((each.raised for each in failed if self.behaviour(each) not in self.good), None)

    @cached_property
    def _failing(self) -> set[int]:
        """The statements that raise even where the symptom shows."""
        results = [r for r in self.results(each for each, _ in self.runs.builds) if r.statements[self.runs.number :]]
        showing = [r for r in results if self.behaviour(r.statements[self.runs.number]) in self.bad] or results
        return {at for result in showing for at, each in enumerate(result.statements) if each.raised}
