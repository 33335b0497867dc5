"""The scripts that measure the cells of an accuracy table, and what keeps all but the package still."""

from dataclasses import replace

from bot.model.evidence import Evidence
from bot.model.target import Candidate
from bot.recipe.accuracy import EAGER, source_of
from bot.recipe.model import Recipe

NOTHING = "pass\n"  # it only shows what gets installed
HELD = ("timm", "transformers")


def script_for(recipe: Recipe, model: str, modes: tuple[str, ...]) -> str:
    """Eager always runs, since the other modes are set against it."""
    source, modes = source_of(model), tuple(dict.fromkeys([EAGER, *modes]))
    loads = {"file": f"from_function({source.name})", "torchvision": f"from_torchvision({source.name!r})"}
    load = loads.get(source.library, f"from_pretrained({source.name!r}, {source.library!r})")
    lines = [
        *([recipe.hints.model_files[source.file], ""] if source.file else []),
        *(f"import repro_accuracy.modes.{mode}" for mode in modes),
        "",
        "repro_accuracy.measure(",
        f"    lambda: repro_accuracy.models.{load},",
        *(f"    repro_accuracy.modes.{mode}," for mode in modes),
        ")",
    ]
    return "\n".join([*lines, ""])


def running(build: Candidate, script: str) -> Candidate:
    return replace(build, target=replace(build.target, script=script))


def held_versions(evidence: Evidence) -> dict[str, str]:
    """The models' libraries, as the oldest build got them. A newer torch runs an older library, and not the reverse."""
    results = (each.result for each in evidence.records if each.target.script == NOTHING)
    packages = next((result.packages for result in results if result and result.python), ())
    return {each.name: each.version for each in packages if each.name in HELD and each.name != evidence.recipe.package}
