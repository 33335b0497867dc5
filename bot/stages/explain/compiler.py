"""Names the first stage of a compiler that goes wrong, once the verdict stands."""

from bot.model.need import Done, Step
from bot.model.target import Override
from bot.oracles.reference import ReferenceOracle
from bot.reasons import reason
from bot.targets.requirements import request
from bot.verdict.builder import kind_of
from bot.verdict.facts import DeviceResult
from bot.verdict.references import failing_build
from runners.contract import CompilerStage


def find_stage(result: DeviceResult) -> Step[CompilerStage | None]:
    oracle, bad = result.oracle, failing_build(result)
    if not oracle or not bad or kind_of(result) in ("inconclusive", "not_reproduced"):
        return Done(None)
    libraries = [each for each in oracle.recipe.libraries.values() if each.compiler]
    counted = [
        own.backend
        for each in libraries
        for name, own in each.counters.items()
        if name in oracle.recipe.claims.counters
    ]
    call = oracle.departure_in(oracle.usable(bad.target)[0]) if isinstance(oracle, ReferenceOracle) else None
    stage = None
    if call and call.by == "compile":
        located = bad.overridden((bad.target.override or Override()).model_copy(update={"locates": call.place}))
        if need := request(oracle.evidence, located, 1, reason("locates")):
            return need
        stage = next((each.stage for own in oracle.evidence.results(located.target) for each in own.compared), None)
    elif backend := next(filter(None, [call and call.by != "device" and call.by, *counted]), None):
        stage = CompilerStage(backend=backend)
    if not stage or not libraries:
        return Done(None)
    labels = {name: label for each in libraries if each.compiler for name, label in each.compiler.labels.items()}
    return Done(stage.model_copy(update={"label": labels.get(stage.subsystem or "") or labels.get(stage.backend)}))
