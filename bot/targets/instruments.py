"""What a probe is to record, beyond how its script ends."""

from bot.libraries.profile import module_of
from bot.model.target import Override, Record
from bot.recipe import code
from bot.recipe.model import Recipe
from runners.contract import References, Steps

HANG_SECONDS = 10  # for one statement, where a report says that it hangs
COMPILING_SECONDS = 110  # more, where a statement may compile: a healthy first call can take a minute
REFERENCE_SHARE = 0.15  # of a probe's time limit
LOCATING_SHARE = 0.3
TRACE_FOLDER = "trace"


def instruments_for(recipe: Recipe, record: Record) -> dict[str, object]:
    """Fields of its `Probe`."""
    override, claims = record.target.override or Override(), recipe.claims
    if recipe.models:  # their scripts measure for themselves
        return {}
    if override.saves:
        return {"keeps": ".", "fails_with": None}
    if override.smaller:  # it must fail as it would under plain Python
        return {"fails_with": None, "patterns": {}, "launch": claims.launch}
    logs = [each.logs.line for each in recipe.libraries.values() if each.logs and claims.logged]
    fields = {"steps": _steps(recipe), "references": _references(recipe, record), "launch": claims.launch}
    if override.locates:
        compilers = (each.compiler for each in recipe.libraries.values() if each.compiler)
        tracing = {each.trace_variable: TRACE_FOLDER for each in compilers if each.trace_variable}
        launch = claims.launch.model_copy(update={"env": claims.launch.env | tracing})
        return {**fields, "launch": launch, "keeps": TRACE_FOLDER}
    return {**fields, "log_line": next(iter(logs), None)}


def _steps(recipe: Recipe) -> Steps | None:
    claims, libraries = recipe.claims, recipe.libraries.values()
    if not claims.readings:
        return None
    return Steps(
        module=recipe.package and module_of(recipe.package),
        names={pattern: line for each in libraries for pattern, line in each.names.items()},
        displays=tuple(way for each in libraries for way in each.displays),
        measures=claims.measures,
        counters={
            name: own.count for each in libraries for name, own in each.counters.items() if name in claims.counters
        },
        statement_seconds=_patience(recipe) if "hangs" in claims.complaints else None,
        notebook="notebook" in claims.complaints,
        pictures="draws" in claims.complaints or "display" in claims.complaints,
    )


def _patience(recipe: Recipe) -> float:
    compilers = (name for each in recipe.libraries.values() if each.caches for name in each.caches.used_by)
    return HANG_SECONDS + COMPILING_SECONDS * code.mentions(recipe.script or "", *compilers)


def _references(recipe: Recipe, record: Record) -> References | None:
    """Not where a second run of the same code would be timed, counted or waited for by other ranks."""
    script, claims = record.target.script or recipe.script or "", recipe.claims
    compiles = code.mentions(script, *(name for each in recipe.libraries.values() for name in each.has_eager_original))
    measures = recipe.measures_time or claims.measures or "hangs" in claims.complaints
    against_cpu = not compiles and record.target.device != "cpu"
    if not (compiles or against_cpu) or measures or claims.launch.ranks or code.mentions(script, "init_process_group"):
        return None
    locate = record.target.override.locates if record.target.override else None
    seconds = recipe.timeout * (LOCATING_SHARE if locate else REFERENCE_SHARE)
    gradients = code.mentions(script, "backward", "grad")
    return References(seconds=seconds, gradients=gradients, against_cpu=against_cpu, locate=locate)
