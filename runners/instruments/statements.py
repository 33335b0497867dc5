"""What a script did statement by statement, from the harness's events. A stranger's code may have written them."""

import base64
from collections.abc import Sequence
from contextlib import suppress

from runners.contract import Check, Picture, Raised, Statement
from runners.instruments.bench import Bench, Ending, Fields
from runners.instruments.events import Event
from runners.instruments.outcome import raised_from, without_paths

MAX_STATEMENTS = 500
MAX_CHARS = 4000
MAX_CAUGHT = 5
MAX_CHECKS = MAX_COUNTERS = 20
MAX_PICTURES = 4
PNG = b"\x89PNG\r\n\x1a\n"


def set_up(bench: Bench) -> None:
    if steps := bench.probe.steps:
        bench.sandbox.env |= {"REPRO_STEPS": steps.model_dump_json(), "MPLBACKEND": "Agg"}


def read(bench: Bench, ending: Ending) -> Fields:
    probe, installed, events = bench.probe, bench.installed, ending.events
    if not probe.steps:
        return {}

    def texts(value: object) -> tuple[str, ...]:
        items = value[:20] if isinstance(value, list) else []
        return tuple(
            without_paths(str(item), installed).encode(errors="replace").decode()[:MAX_CHARS] for item in items
        )

    def errors(value: object) -> tuple[Raised, ...]:
        described = [item for item in value[:MAX_CAUGHT] if isinstance(item, dict)] if isinstance(value, list) else []
        return tuple(filter(None, (raised_from(probe, installed, item) for item in described)))

    statements: list[Statement] = []
    for event in events:
        if event.get("event") == "begin" and len(statements) < MAX_STATEMENTS:
            # It stands if the statement never ends: a crash, or a hang.
            how = ending.fields.get("signal") or ending.fields["status"]
            statements.append(Statement(raised=Raised(type=how, message="")))
        elif event.get("event") == "statement" and statements:
            raised, caught = event.get("raised"), event.get("caught")
            statements[-1] = Statement(
                output=texts([event.get("output", "")])[0],
                shown=texts(event.get("shown")),
                warnings=texts(event.get("warnings")),
                repairs=texts(event.get("repairs")),
                raised=next(iter(errors([raised])), None),
                caught=errors(caught),
                checks=_checks(event.get("checks")),
            )
    pictures = []
    for event in [event for event in events if event.get("event") == "picture"][:MAX_PICTURES]:
        with suppress(ValueError):
            content, thumbnail = base64.b64decode(str(event.get("png"))), bytes.fromhex(str(event.get("thumbnail")))
            if content.startswith(PNG):
                pictures.append(Picture(blob=bench.blobs.put(content), thumbnail=thumbnail[:MAX_CHARS].hex()))
    return {"statements": statements, "pictures": pictures, "counters": _counters(events)}


def _checks(noted: object) -> tuple[Check, ...]:
    try:
        return tuple(map(Check.model_validate, noted[:MAX_CHECKS])) if isinstance(noted, list) else ()
    except ValueError:
        return ()


def _counters(events: Sequence[Event]) -> dict[str, float]:
    highest: dict[str, float] = {}
    for event in events:
        match event:
            case {"event": "counter", "name": str(name), "value": int(value) | float(value)} if abs(value) < 1e300:
                if name.isidentifier() and (name in highest or len(highest) < MAX_COUNTERS):
                    highest[name] = max(value, highest.get(name, value))
    return highest
