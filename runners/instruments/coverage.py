"""What a script ran of its package, from the harness's event."""

from collections.abc import Sequence

from pydantic import ValidationError

from runners.contract import Coverage, Probe
from runners.install.installed import Installed
from runners.instruments.events import Event, last_event

SHARE_OF_TIMEOUT = 0.05  # tracing slows a script, and must not be what times it out


def variables(probe: Probe, installed: Installed, checkout: str | None) -> dict[str, str]:
    """What tells the harness to record, where, and for how long."""
    tops = {path.partition("/")[0] for path in installed.files_of(probe.environment.package) if path.endswith(".py")}
    folders = [f"{installed.site}/{top}{'' if top.endswith('.py') else '/'}" for top in sorted(tops)]
    folders += [f"{checkout}/"] if checkout else []
    return {"REPRO_COVER": ":".join([str(probe.timeout * SHARE_OF_TIMEOUT), *folders])}


def read(events: Sequence[Event], roots: Sequence[object]) -> Coverage | None:
    """With paths that start below whichever of `roots` holds them."""
    try:
        files = Coverage.model_validate(last_event(events, "covered")).files
    except ValidationError:  # it crashed first, or wrote an event of its own
        return None
    for root in filter(None, roots):
        files = {path.removeprefix(f"{root}/"): functions for path, functions in files.items()}
    return Coverage(files=files)
