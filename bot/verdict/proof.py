"""What it takes to say "not reproduced" or "always fails". Short of that, the verdict is inconclusive."""

from bot.builds.releases.selection import version_of
from bot.oracles.statements import Fit
from bot.reasons import Reason, reason
from bot.recipe import code
from bot.recipe.model import Recipe
from bot.recipe.settings import VerdictKind
from bot.targets.lines import published
from bot.verdict.facts import Bisection, BuildRange


def may_clear(recipe: Recipe, builds: BuildRange) -> bool:
    """Whether passes are worth repeating. They clear nothing where the range leaves the reporter's version out."""
    left_out = recipe.stepwise and recipe.hints.version and builds.reported is None and not builds.open_ended
    return recipe.checks_itself and not left_out


def unproven(kind: VerdictKind, bisection: Bisection, builds: BuildRange) -> Reason | None:
    oracle, recipe = bisection.oracle, bisection.oracle.recipe
    only_compares = builds.ends_only or recipe.environments or oracle.evidence.task.watching
    if kind not in ("not_reproduced", "always_fails") or only_compares:
        return None
    releases = [at for at, each in published(builds.candidates).items() if each.kind == "release"]
    absent = [at for at in (builds.reported,) if at is not None and at not in bisection.seen]
    if kind == "always_fails":
        absent += releases[-1:] if recipe.stepwise and releases and releases[-1] > bisection.seen[-1] else []
    elif builds.reported is None and recipe.hints.claims:
        # With no build named, the reporter may have had the newest, or one on which the script breaks in another way.
        breaks = [
            at
            for at in bisection.tried
            if "other_failure" in map(oracle.outcome, oracle.results([bisection.tried[at]]))
        ]
        absent += [at for at in (*releases[-1:], *breaks) if at not in bisection.seen]
    if absent:
        return reason("end_without_evidence", build=bisection.label(absent[0]), why=bisection.why_absent(absent[0]))
    if kind == "always_fails":
        return None
    claims, results = recipe.stepwise, oracle.results(bisection.ran)
    if claims:
        checks = oracle.fit == Fit.MENDED or any(each.role == "actual" for each in claims.errors)
        checks |= code.asserts(builds.candidates[0].target.script or "")
    else:
        checks = recipe.checks_itself or any(result.metrics or result.tensors for result in results)
    if not checks:
        return reason("checks_nothing")
    if builds.reading and reason("on_cpu") in builds.reading.notes:
        return reason("passes_on_cpu")
    if claims and "display" in claims.complaints and any(result.pictures for result in results):
        return reason("passes_without_display")
    version = version_of(recipe.hints.version or "")
    if version and version not in {version_of(each.target.build) for each in bisection.ran}:
        return reason("reported_not_run", version=recipe.hints.version, build=bisection.label(bisection.seen[-1]))
    return None
