"""What a finding says of compiled calls and their eager originals."""

from bot.model.target import Candidate
from bot.oracles.reference import ReferenceOracle, departures, in_words
from bot.reasons import Reason, reason
from bot.verdict.builder import sides_of
from bot.verdict.facts import DeviceResult


def failing_build(result: DeviceResult) -> Candidate | None:
    """The failing side of the boundary, else the newest build that fails."""
    oracle, found = result.oracle, result.bisection
    if not oracle or not found:
        return None
    ran = [*(sides_of(result) or ())[::-1], *found.ran[::-1]]
    return next((each for each in ran if "fail" in map(oracle.outcome, oracle.usable(each.target)[:1])), None)


def against_eager(result: DeviceResult) -> Reason | None:
    oracle, bad = result.oracle, failing_build(result)
    if not isinstance(oracle, ReferenceOracle) or not bad:
        return None
    seen = {
        each.target.build: oracle.observe(oracle.usable(each.target)[0]) for each in (bad, *(sides_of(result) or ()))
    }
    wrong = {build: each.detail for build, each in seen.items() if each.outcome in ("fail", "differs") and each.detail}
    return reason("sentences", each=[reason("on_build", build=build, what=what) for build, what in wrong.items()])


def unrelated_departures(result: DeviceResult) -> list[Reason]:
    """On the newest build: a difference that the report is not about may still be a bug."""
    oracle, found = result.oracle, result.bisection
    if not oracle or not found or not found.seen:
        return []
    newest, judged = found.ran[-1], oracle.wrong if isinstance(oracle, ReferenceOracle) else {}
    own = oracle.usable(newest.target)[0]
    calls = [each for each in departures(own, oracle.recipe) if each.place not in judged and each.aspect != "strides"]
    is_the_symptom = oracle.outcome(own) == "fail" and not judged
    return [
        reason("unrelated", build=newest.target.build, what=in_words(each)) for each in calls[:1] if not is_the_symptom
    ]
