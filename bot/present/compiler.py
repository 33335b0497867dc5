"""How a compiled call departs from eager, and where in the compiler."""

from bot.model.finding import Finding
from bot.present.sentences import say
from runners.contract import CompilerStage

NOT_A_BACKEND = ("export", "trace")
MEANINGS = {"eager": "Dynamo", "aot_eager": "AOTAutograd"}


def compiler_sentences(finding: Finding) -> list[str]:
    sentences = [say(finding.against_eager), *(_stage(finding.stage) if finding.stage else ())]
    return [each for each in sentences if each]


def _stage(stage: CompilerStage) -> list[str]:
    label = f"The matching label is `{stage.label}`." if stage.label else ""
    if stage.backend in NOT_A_BACKEND:
        return [label]
    part = f", in its {stage.subsystem.replace('_', ' ')}" if stage.subsystem else ""
    meaning = f", so the fault is in {MEANINGS[stage.backend]}" if stage.backend in MEANINGS else ""
    if stage.last_right:
        where = f"`{stage.last_right}` is right and `{stage.backend}` is wrong{part}{meaning}."
    else:
        where = f"It goes wrong even with `backend='{stage.backend}'`{part}{meaning}."
    operator = "It first departs at `{}`.".format(stage.operator.replace("`", "'")) if stage.operator else ""
    return [where, operator, label]
