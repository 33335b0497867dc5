"""The hub models that a target's script gets. Each is looked up once, so all builds see one revision."""

from bot.model.evidence import Evidence
from bot.model.lookups import HubModel
from bot.model.need import Done, Need, look_up
from bot.model.target import Target
from bot.reading.hub_models import Use, choose_files, uses_in
from runners.contract import Pretrained


def models_of(evidence: Evidence, target: Target) -> Need[None] | Done[tuple[Pretrained, ...]]:
    uses: dict[tuple[str, str], list[Use]] = {}
    for use in uses_in(target.script or evidence.recipe.script or ""):
        uses.setdefault((use.name, use.revision), []).append(use)
    replayed = {(each.name, each.revision): each for _, old in evidence.task.replays for each in old.models}
    lookups = {key: HubModel(name=key[0], revision=key[1]) for key in uses if key not in replayed}
    listed = {key: answer for key, lookup in lookups.items() if (answer := evidence.answer(lookup))}
    if len(listed) < len(lookups):
        return look_up(*(lookup for key, lookup in lookups.items() if key not in listed))
    return Done(tuple(replayed.get(key) or choose_files(uses[key], listed[key]) for key in uses))
