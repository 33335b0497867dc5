"""What oracles share that judge a report's code, statement by statement, against what the report claims."""

import ast
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from bot.builds.releases.selection import version_of
from bot.model.evidence import Evidence
from bot.model.finding import Shown
from bot.model.target import Candidate
from bot.oracles.failures import HANG, caused_by_sandbox, failure_from, hang_seconds, skip_reason
from bot.oracles.oracle import Observation, Oracle
from bot.oracles.spelling import tokens
from bot.reasons import Reason, quoted, reason
from bot.recipe import code
from bot.recipe.claims import Claims
from bot.recipe.model import Recipe
from bot.shrink import checks
from bot.shrink.checks import ASSERTION, Check, joined
from runners.contract import Result, Statement


class Fit(IntEnum):
    """How well a symptom matches the report. The best one is taken."""

    UNCLAIMED_CHANGE = 1
    MENDED = 2  # the report says what should happen, and every build does that
    THROUGHOUT = 3  # every build shows what the report complains of
    REPORTED_CHANGE = 4  # some builds show what it pasted, and nothing says what is right
    UNCLAIMED_ERROR = 5
    DIRECTED = 6  # both the wrong and the right behaviour are seen
    REPORTED_ERROR = 7


class RanOracle(Oracle):
    """Passes a run in which no statement raised."""

    def observe(self, result: Result) -> Observation:
        if skip := skip_reason(result, self.recipe):
            return Observation("unavailable", skip)
        raised = result.raised or next((each.raised for each in result.statements if each.raised), None)
        if not raised:
            return Observation("pass")
        skip = caused_by_sandbox(f"{raised.type} {raised.message}", self.recipe)
        return (
            Observation("unavailable", skip) if skip else Observation("other_failure", failure_from(raised).described)
        )


@dataclass(frozen=True)
class Runs:
    """One statement on each build that reached it, oldest first."""

    base: Oracle
    claims: Claims
    number: int
    sources: Sequence[str]  # of the whole script
    builds: Sequence[tuple[Candidate, Sequence[Statement]]]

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
        return [each for each in self.every if not is_broken(each, self.base.evidence)]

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
    claims = base.recipe.stepwise
    if not claims or not ran:
        return
    results = [(each, [r for r in base.results([each]) if not skip_reason(r, base.recipe)]) for each in ran]
    sources = code.statement_sources(ran[0].target.script or "")
    for number in range(len(sources)):
        reached = [(each, [r.statements[number] for r in found if r.statements[number:]]) for each, found in results]
        if builds := [(each, statements) for each, statements in reached if statements]:
            yield Runs(base, claims, number, sources, builds)


def text_of(statement: Statement) -> str:
    return statement.output + "".join(statement.shown[:1])


def describe(statement: Statement) -> Reason | None:
    return failure_from(statement.raised).described if statement.raised else quoted(text_of(statement).strip())


def is_broken(statement: Statement, evidence: Evidence) -> bool:
    """It died of the script's own fault, or of the sandbox's."""
    raised = statement.raised
    if not raised:
        return False
    own_fault = failure_from(raised).is_script_error and not raised.inside_package
    return (
        own_fault
        or raised.type == "timeout"
        or bool(caused_by_sandbox(f"{raised.type} {raised.message}", evidence.recipe))
    )


@dataclass(eq=False)
class StatementOracle(Oracle):
    """Judges by one statement. A behaviour that is neither the bad nor the good one `differs`."""

    runs: Runs
    fit: int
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
        number = self.runs.number
        if skip_reason(result, self.recipe) or not result.statements[number:]:
            seen = self.base.observe(result)
            return seen if seen.outcome != "pass" else Observation("other_failure", reason("no_value"))
        own = result.statements[number]
        if self.behaviour(own) in self.bad:
            return Observation("fail", self.detail(own))
        # After an earlier statement has failed on this build alone, this one ran on something else.
        earlier = [
            each for at, each in enumerate(result.statements[:number]) if each.raised and at not in self._failing
        ]
        cause = earlier[0] if earlier and own.raised else own
        if cause is own and self.behaviour(own) in self.good:
            return Observation("pass", self.detail(own))
        broken = is_broken(cause, self.evidence) or (cause.raised and cause.raised.while_importing)
        return Observation(
            "other_failure" if broken else "differs", describe(cause) if cause.raised else self.detail(own)
        )

    def claimed(self) -> Shown:
        return Shown(statement=self.runs.source, reported=self.reported, expected=self.expected)

    def checks(self, script: str, good: Candidate | None, bad: Candidate) -> list[Check]:
        before, statement = self.lead_up(script, bad)
        right, wrong = (each and self.usable(each.target)[0].statements[self.runs.number] for each in (good, bad))
        assert wrong
        error = wrong.raised and wrong.raised.type
        if error in (HANG, "timeout"):
            return [
                checks.hanging(
                    joined(before, statement), hang_seconds(self.usable(good.target) if good else [], self.recipe)
                )
            ]
        if right and right.raised:
            return [
                Check(
                    joined(before, checks.raising(statement, right.raised.type, demanded=not error)), error or ASSERTION
                )
            ]
        if error:
            return [Check(joined(before, statement), error)]
        known = right or wrong
        return [
            checks.with_test(before, test)
            for test in checks.showing(statement, known.output, known.shown, right=bool(right))
        ]

    def lead_up(self, script: str, bad: Candidate) -> tuple[str, str]:
        """All that runs before the statement, with its repairs and without what fails; and the statement itself."""
        ran, number = self.usable(bad.target)[0].statements, self.runs.number
        sources = [ast.unparse(each) for each in code.statements(script)]
        repairs = [line for each in ran[: number + 1] for line in each.repairs]
        earlier = [source for source, each in zip(sources[:number], ran, strict=False) if not each.raised]
        futures = [source for source in earlier if source.startswith("from __future__")]
        return joined(*futures, *repairs, *(each for each in earlier if each not in futures)), sources[number]

    @cached_property
    def _failing(self) -> set[int]:
        """The statements that raise even where the symptom shows."""
        results = [r for r in self.results(each for each, _ in self.runs.builds) if r.statements[self.runs.number :]]
        showing = [r for r in results if self.behaviour(r.statements[self.runs.number]) in self.bad] or results
        return {at for result in showing for at, each in enumerate(result.statements) if each.raised}
