"""Pins a hub model to the commit that its revision names now."""

import re

from bot.model.lookups import HubModel
from runners.activity import Activity
from runners.contract import HUB_FILE, Pretrained
from runners.fetch import hub


def pin(lookup: HubModel, activity: Activity) -> Pretrained:
    found = hub.describe(lookup.name, lookup.revision, activity)
    found["files"] = [file for file in found.get("files", ()) if re.fullmatch(HUB_FILE, file)]
    return Pretrained(name=lookup.name, revision=lookup.revision, **found)
