"""What a script ran of its package, from the harness's event."""

from pydantic import ValidationError

from runners.contract import Coverage
from runners.instruments.bench import Bench, Ending, Fields
from runners.instruments.events import last_event

SHARE_OF_TIMEOUT = 0.05  # tracing slows a script, and must not be what times it out


def set_up(bench: Bench) -> None:
    """Tells the harness where to record, and for how long."""
    probe, installed, env = bench.probe, bench.installed, bench.sandbox.env
    if not probe.covers:
        return
    tops = {path.partition("/")[0] for path in installed.files_of(probe.environment.package) if path.endswith(".py")}
    folders = [f"{installed.seen(installed.site)}/{top}{'' if top.endswith('.py') else '/'}" for top in sorted(tops)]
    folders += [f"{env['REPRO_CHECKOUT']}/"] if "REPRO_CHECKOUT" in env else []
    env["REPRO_COVER"] = ":".join([str(probe.timeout * SHARE_OF_TIMEOUT), *folders])


def read(bench: Bench, ending: Ending) -> Fields:
    """With paths that start below site-packages or the checkout."""
    if not bench.probe.covers:
        return {}
    try:
        files = Coverage.model_validate(last_event(ending.events, "covered")).files
    except ValidationError:  # it crashed first, or wrote an event of its own
        return {}
    for root in filter(None, [bench.installed.seen(bench.installed.site), bench.sandbox.env.get("REPRO_CHECKOUT")]):
        files = {path.removeprefix(f"{root}/"): functions for path, functions in files.items()}
    return {"coverage": bench.blobs.put(Coverage(files=files).model_dump_json().encode())}
