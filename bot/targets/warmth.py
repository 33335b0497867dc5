"""Which probes may be spared the work that others have done, and which must do it themselves."""

import ast
import re
from collections.abc import Callable, Iterable

from bot.libraries.profile import profiles
from bot.model.evidence import Evidence
from bot.model.need import ProbeRequest
from bot.model.target import Record, Target
from bot.recipe import code
from bot.recipe.model import Recipe
from runners.contract import Fork, WarmUp

# Forks share one hash seed and one layout of memory. A search for a rare symptom needs new ones.
LAST_FORKED_REPEAT = 3
BEFORE_IMPORTS = ("os.environ", "os.putenv", "sys.path", "sys.modules", "sys.meta_path", "importlib", "__import__")
OTHER_PROCESSES = ("subprocess", "multiprocessing", "concurrent", "joblib", "spawn", "fork", "system", "popen")


def heavy_modules() -> dict[str, str]:
    """Of all libraries, since one imports another. Each with the statement that a warm process runs for it."""
    listed = (pair for profile in profiles().values() for pair in profile.heavy_modules.items())
    return {module: f"import {module}\n{more}" for module, more in listed}


def warm_ups_for(recipe: Recipe, script: str) -> tuple[WarmUp, ...]:
    """A report about caching, or about how long something takes, meets the caches as empty as the reporter did."""
    if recipe.measures_time or "caching" in recipe.claims.complaints:
        return ()
    said = " ".join([script, *(name for variant in recipe.variants.values() for name in variant.env)])
    return tuple(
        WarmUp(package=name, requires=library.undeclared, script=caches.warm_up)
        for name, library in recipe.libraries.items()
        if (caches := library.caches) and code.mentions(script, *caches.used_by)
        if not re.search(caches.cold_for, said)
    )


def script_to_warm_for(recipe: Recipe, target: Target) -> str:
    """Smaller scripts get their original's caches. They then share a warm process, and a test's text is no code."""
    scripts = [recipe.script, target.script] if target.override and target.override.smaller else []
    return "\n".join(filter(None, scripts)) or target.script or recipe.script or ""


def fork_for(evidence: Evidence, request: ProbeRequest, record: Record) -> Fork | None:
    """It imports only what a fresh process on that build has imported."""
    target, script = record.target, record.target.script or evidence.recipe.script
    if not script or not evidence.takes("forks") or target.device != "cpu":  # a fork cannot share a device
        return None
    build = (target.build, target.device, target.variant)
    same = [each for each in evidence.records if (each.target.build, each.target.device, each.target.variant) == build]
    loaded = next((each.result.heavy_modules for each in same if each.result and each.result.heavy_modules), ())
    if not loaded or any(rule(evidence.recipe, script) for rule in NEEDS_A_FRESH_PROCESS):
        return None
    if not request.screening and _is_fresh_turn(evidence, request, record):
        return None
    reseeds = {module: line for profile in profiles().values() for module, line in profile.reseeds.items()}
    return Fork(preload=tuple(line for module, line in heavy_modules().items() if module in loaded), reseeds=reseeds)


def is_in_use(target: Target, records: Iterable[Record]) -> bool:
    """Whether its warm process is. To wait for it costs less than the imports of a second one."""
    return any(each.forks and not each.result and each.target == target for each in records)


def starts_processes(script: str) -> bool:
    return code.mentions(script, *OTHER_PROCESSES)


def _is_fresh_turn(evidence: Evidence, request: ProbeRequest, record: Record) -> bool:
    """Whatever a verdict rests on has run in a fresh process by its second run."""
    override = record.target.override
    seeks_a_rare_symptom = record.repeat > LAST_FORKED_REPEAT or request.purpose.code == "reported"
    is_special = record.covers or (override and (override.smaller or override.traced or override.locates))
    if seeks_a_rare_symptom or is_special:
        return True
    if record.repeat == 0:
        return request.purpose.code != "reading"
    earlier = evidence.records_of(record.target)
    return record.repeat == 1 and any(each.purpose.code == "reading" and each.forks for each in earlier)


def _measures(recipe: Recipe, script: str) -> bool:
    """A fork is born with its parent's memory, and is slowed by each page that it first writes to."""
    counts_memory = code.mentions(script, "resource", "psutil", "tracemalloc")
    return recipe.measures_time or bool(recipe.claims.measures) or counts_memory


def _prepares_its_imports(recipe: Recipe, script: str) -> bool:
    """Libraries read their settings as they are imported."""
    return not code.dotted_names(script).isdisjoint(BEFORE_IMPORTS)


def _may_depend_on_hashes(recipe: Recipe, script: str) -> bool:
    has_set = any(isinstance(node, ast.Set | ast.SetComp) for node in code.nodes_of(script))
    hashes = not code.dotted_names(script).isdisjoint(("hash", "id", "set", "frozenset"))
    return has_set or hashes or code.mentions(script, "__hash__") or "flaky" in recipe.claims.complaints


def _starts_processes(recipe: Recipe, script: str) -> bool:
    return starts_processes(script) or bool(recipe.claims.launch.ranks or recipe.claims.handover)


NEEDS_A_FRESH_PROCESS: tuple[Callable[[Recipe, str], bool], ...] = (
    _measures,
    _prepares_its_imports,
    _may_depend_on_hashes,
    _starts_processes,
)
