"""Finds a dependency that an overlaid commit still had, and that its template has done away with."""

import re

from packaging.requirements import InvalidRequirement, Requirement

from runners.activity import Activity
from runners.cache.entries import Cache
from runners.contract import Raised, Source
from runners.fetch.git import mirror
from runners.install.installed import Overlay

NO_MODULE = re.compile(r"No module named '([A-Za-z]\w*)'")
PACKAGING = ("setup.py", "setup.cfg", "pyproject.toml", "requirements*.txt")
BOUNDS = r"(?: *,? *[<>=!~]=? *\d[\w.*]*)*"


def asked_for(raised: Raised | None, source: Source, overlay: Overlay, cache: Cache, activity: Activity) -> list[str]:
    """The commit's own requirement. None where the template imports it too: its absence may be the bug."""
    if not (source.template and raised and raised.inside_package and (said := NO_MODULE.fullmatch(raised.message))):
        return []
    module, code = said[1], [f"*{top.name}*" for top in overlay.tree.iterdir()]
    with mirror(source.repo, cache, activity) as repository:
        importing = rf"^\s*(import|from) +{module}\b"
        if repository.git("grep", "-lE", importing, source.template.commit, "--", *code):
            return []
        packaging = repository.git("grep", "-h", "", source.commit, "--", *PACKAGING) or ""
    declared = rf"""(?im)(?:^|["'])\s*({module.replace("_", "[-_]")}{BOUNDS})\s*(?:$|["';#])"""
    try:
        return [str(Requirement(line)) for line in re.findall(declared, packaging)[:1]]
    except InvalidRequirement:
        return []
