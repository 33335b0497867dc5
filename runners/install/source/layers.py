"""A wheel's binaries under the Python files of a commit or a patch. The wheel itself stays as it is."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runners.cache.entries import digest
from runners.contract import FileChange, Layer, Probe
from runners.errors import Unavailable
from runners.fetch.git import mirror
from runners.install.environments import Environments
from runners.install.installed import Installed
from runners.install.source.hunks import patched
from runners.install.source.layout import SOURCE_FOLDERS, compiled_layout_of, shipped_files
from runners.install.source.overlay import CommitFiles, Origins, Pool

# How Python fails that expects other binaries than it has.
DOES_NOT_FIT = re.compile(
    r"undefined symbol|incompatible (function|constructor) arguments|size changed, may indicate binary incompat"
    r"|cannot import name .{1,200}(\.so\)|\._C\b)|\._C\b[\w.]*' (object )?has no attribute|'_OpNamespace' "
    r"|has no overload name|operator [\w:.]+ does not exist|No module named '[\w.]+\._\w+'"
)


def lay(layer: Layer, environments: Environments, wheel: Installed, package: str) -> Installed:
    if not environments.settings.sandboxed:
        raise Unavailable("files can be laid over a wheel only in the sandbox")
    if layer.patch:
        return _lay_patch(layer.patch, environments, wheel, package)
    commit, made_from = str(layer.commit), str(layer.made_from)
    with mirror(str(layer.repo), environments.cache, environments.activity) as repository:
        repository.require(made_from)
        repository.require(commit, layer.ref)
        laid = CommitFiles(environments, repository, wheel, package, made_from, compiled_layout_of).overlay(commit)
    if not laid:
        raise Unavailable(f"{commit[:10]} does not have the wheel's packages where the wheel's own commit does")
    return laid


def why_unfit(probe: Probe, fields: Mapping[str, Any]) -> str | None:
    """A commit's Python may need binaries that the wheel lacks. What it then raises must never pass for the symptom."""
    layer = probe.environment.layer
    if not layer or layer.commit in (None, layer.made_from):  # the wheel's own Python fits
        return None
    parts = (*fields.get("statements", ()), *fields.get("measured", ()), *fields.get("compared", ()))
    caught = (error for each in fields.get("statements", ()) for error in each.caught)
    for error in filter(None, [fields.get("raised"), *(each.raised for each in parts), *caught]):
        message = error.message.partition("\n")[0]
        fails_to_import = error.while_importing and error.inside_package and message not in probe.reported
        if fails_to_import or DOES_NOT_FIT.search(error.message):
            return f"its Python does not fit these binaries ({error.type}: {message[:150]})"
    return None


def _lay_patch(
    changes: tuple[FileChange, ...], environments: Environments, wheel: Installed, package: str
) -> Installed:
    shipped = shipped_files(wheel.site, wheel.files_of(package))
    tops, known = {path.partition("/")[0] for path in shipped}, set(shipped)

    def read(path: str) -> str | None:
        return (wheel.site / path).read_text(encoding="utf-8", errors="surrogateescape") if path in known else None

    inside = [_in_package(change, tops, known) for change in changes]
    texts = patched([change for change in inside if change.paths], read)
    if not texts:
        raise Unavailable(f"the patch changes no file of {package}; its paths must start where the repository does")
    touched = {path.partition("/")[0] for path in texts}
    pool = Pool(environments, wheel, "patches")

    def origins() -> Origins:
        kept = [path for path in shipped if path.partition("/")[0] in touched and path not in texts]
        new = {path: pool.add_text(text) for path, text in texts.items() if text is not None}
        return {path: f"{wheel.site}/{path}" for path in kept} | new

    laid = pool.lay(digest(texts), origins)
    assert laid.overlay
    files = {change.paths[-1] for change in inside if change.paths}
    return dataclasses.replace(laid, overlay=dataclasses.replace(laid.overlay, patched_files=len(files)))


def _in_package(change: FileChange, tops: set[str], shipped: set[str]) -> FileChange:
    """With paths as they are below site-packages. It has none left if the wheel has no part in it."""

    def installed(path: str | None) -> str | None:
        paths = (path.removeprefix(folder) for folder in SOURCE_FOLDERS if path and path.startswith(folder))
        return next((each for each in paths if each.partition("/")[0] in tops), None)

    old, new = installed(change.old), installed(change.new)
    if old and old not in shipped and Path(old).suffix != ".py":  # wheels leave such files out
        old = new = None
    if change.old and not old and new:
        raise Unavailable(f"the patch moves `{change.old}` into the package, and the wheel does not have it")
    return change.model_copy(update={"old": old, "new": new})
