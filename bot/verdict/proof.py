"""What it takes to say "not reproduced" or "always fails". Short of that, the verdict is inconclusive."""

from collections.abc import Callable, Iterable

from bot.builds.releases.selection import version_of
from bot.reasons import Reason, reason
from bot.recipe.model import Recipe
from bot.recipe.settings import VerdictKind
from bot.targets.lines import published
from bot.verdict import exercise
from bot.verdict.facts import Bisection, BuildRange

MAX_LINE_CHARS = 200

Doubt = Callable[[Bisection, BuildRange], Reason | None]


def may_clear(recipe: Recipe, builds: BuildRange) -> bool:
    """Whether passes are worth repeating. They clear no report whose own version the range leaves out."""
    left_out = recipe.hints.version and builds.reported is None and not builds.open_ended
    has_a_check = recipe.checks_itself or bool(recipe.claims.named("actual"))
    return has_a_check and (recipe.claims.must_pass or not left_out)


def unproven(kind: VerdictKind, bisection: Bisection, builds: BuildRange) -> Reason | None:
    oracle = bisection.oracle
    only_compares = builds.ends_only or oracle.recipe.environments or oracle.evidence.task.watching
    doubts = () if only_compares else DOUBTS.get(kind, ())
    return next((why for doubt in doubts if (why := doubt(bisection, builds))), None)


def _reported_build_is_absent(bisection: Bisection, builds: BuildRange) -> Reason | None:
    """The report is about that build above all."""
    return _first_absent(bisection, [] if builds.reported is None else [builds.reported])


def _a_fix_may_hide(bisection: Bisection, builds: BuildRange) -> Reason | None:
    """A report's code that breaks in another way on the newest release may have met the fix."""
    if not bisection.oracle.recipe.claims.readings:
        return None
    return _first_absent(bisection, [at for at in _newest_release(builds) if at > bisection.seen[-1]])


def _reporters_build_may_be_absent(bisection: Bisection, builds: BuildRange) -> Reason | None:
    """With no build named, the reporter may have had the newest, or one on which the script breaks in another way."""
    oracle = bisection.oracle
    if builds.reported is not None or not oracle.recipe.hints.claims:
        return None
    outcomes = {at: map(oracle.outcome, oracle.results([each])) for at, each in bisection.tried.items()}
    broken = [at for at in outcomes if "other_failure" in outcomes[at]]
    return _first_absent(bisection, [*_newest_release(builds), *broken])


def _nothing_could_fail(bisection: Bisection, builds: BuildRange) -> Reason | None:
    """A pass counts only where there was a check to fail."""
    if exercise.could_fail(bisection):
        return None
    return reason("checks_nothing") if len(bisection.seen) > 1 else reason("checks_nothing_alone")


def _a_line_did_not_run(bisection: Bisection, builds: BuildRange) -> Reason | None:
    """It may be the one that shows the bug."""
    lines = exercise.lines_not_run(bisection, builds.reading)
    return reason("not_exercised", line=lines[0][:MAX_LINE_CHARS]) if lines else None


def _set_up_is_missing(bisection: Bisection, builds: BuildRange) -> Reason | None:
    """The report's situation never arose, so a build that handles it would fail all the same."""
    line = exercise.missing_set_up(bisection)
    return (
        reason("set_up_missing", build=bisection.label(bisection.seen[-1]), line=line[:MAX_LINE_CHARS])
        if line
        else None
    )


def _eager_raises_too(bisection: Bisection, builds: BuildRange) -> Reason | None:
    """A report that the compiler skips an error pastes eager's, which is the right one."""
    oracle = bisection.oracle
    calls = [call for result in oracle.results([bisection.tried[bisection.seen[-1]]]) for call in result.compared]
    both_raise = any(call.raised for call in calls) and not any(call.aspect for call in calls)
    return reason("raises_as_eager") if both_raise and oracle.recipe.claims.readings else None


def _check_may_be_reversed(bisection: Bisection, builds: BuildRange) -> Reason | None:
    """With every build alike, nothing tells whether it asserts what is right or what is wrong."""
    claims = bisection.oracle.recipe.claims
    shows_on_reported = builds.reported in bisection.seen and any(bisection.values_at([builds.reported or 0]))
    return reason("may_be_reversed") if "reversed" in claims.complaints and not shows_on_reported else None


def _check_is_a_sketch(bisection: Bisection, builds: BuildRange) -> Reason | None:
    """A test that lacks its imports, and comes with no version and no failure, may never have been run by anyone."""
    oracle, reading = bisection.oracle, builds.reading
    if not reading or oracle.recipe.hints.version or oracle.recipe.claims.errors or oracle.fit:
        return None
    assumed = {note.code for note in reading.notes}
    return reason("never_seen_failing") if {"assumed_call", "assumed_import"} <= assumed else None


def _ran_without_its_gpu(bisection: Bisection, builds: BuildRange) -> Reason | None:
    """The bug may be in a kernel that the CPU does not use."""
    return reason("passes_on_cpu") if builds.reading and reason("on_cpu") in builds.reading.notes else None


def _ran_without_its_screen(bisection: Bisection, builds: BuildRange) -> Reason | None:
    """Nobody clicked on the figure."""
    oracle = bisection.oracle
    draws = any(result.pictures for result in oracle.results(bisection.ran))
    return reason("passes_without_display") if draws and "display" in oracle.recipe.claims.complaints else None


def _reported_version_did_not_run(bisection: Bisection, builds: BuildRange) -> Reason | None:
    """It is outside the range, or no release at all."""
    reported = bisection.oracle.recipe.hints.version
    if not reported or version_of(reported) in {version_of(each.target.build) for each in bisection.ran}:
        return None
    return reason("reported_not_run", version=reported, build=bisection.label(bisection.seen[-1]))


DOUBTS: dict[VerdictKind, tuple[Doubt, ...]] = {
    "always_fails": (
        _reported_build_is_absent,
        _a_fix_may_hide,
        _set_up_is_missing,
        _eager_raises_too,
        _check_may_be_reversed,
    ),
    "not_reproduced": (
        _reported_build_is_absent,
        _reporters_build_may_be_absent,
        _nothing_could_fail,
        _a_line_did_not_run,
        _check_may_be_reversed,
        _check_is_a_sketch,
        _ran_without_its_gpu,
        _ran_without_its_screen,
        _reported_version_did_not_run,
    ),
}


def _newest_release(builds: BuildRange) -> list[int]:
    return [at for at, each in published(builds.candidates).items() if each.kind == "release"][-1:]


def _first_absent(bisection: Bisection, positions: Iterable[int]) -> Reason | None:
    for at in positions:
        if at not in bisection.seen:
            return reason("end_without_evidence", build=bisection.label(at), why=bisection.why_absent(at))
    return None
