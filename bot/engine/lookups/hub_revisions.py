"""Pins a hub model to the commit that its revision names now."""

import re

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from bot.model.lookups import HubModel
from runners.activity import Activity
from runners.contract import HUB_FILE, Pretrained
from runners.errors import Unavailable
from runners.fetch import hub

_describe = retry(
    retry=retry_if_exception_type(Unavailable), stop=stop_after_attempt(2), wait=wait_fixed(1), reraise=True
)(hub.describe)


def pin(lookup: HubModel, activity: Activity) -> Pretrained:
    try:
        found = _describe(lookup.name, lookup.revision, activity)
    except Unavailable as error:
        found = {"problem": str(error)}
    found["files"] = [file for file in found.get("files", ()) if re.fullmatch(HUB_FILE, file)]
    return Pretrained(name=lookup.name, revision=lookup.revision, **found)
