"""What a script did statement by statement, from the harness's events. A stranger's code may have written them."""

import base64
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from runners.cache.blobs import Blobs
from runners.contract import Picture, Probe, Raised, Statement
from runners.install.installed import Installed
from runners.instruments.events import Event
from runners.instruments.outcome import raised_from, without_paths

MAX_STATEMENTS = 500
MAX_CHARS = 4000
MAX_CAUGHT = 5
MAX_PICTURES = 4
PNG = b"\x89PNG\r\n\x1a\n"


def describe(
    probe: Probe, installed: Installed, ending: Mapping[str, Any], events: Sequence[Event], blobs: Blobs
) -> dict[str, Any]:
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
            statements.append(Statement(raised=Raised(type=ending.get("signal") or ending["status"], message="")))
        elif event.get("event") == "statement" and statements:
            raised, caught = event.get("raised"), event.get("caught")
            statements[-1] = Statement(
                output=texts([event.get("output", "")])[0],
                shown=texts(event.get("shown")),
                warnings=texts(event.get("warnings")),
                repairs=texts(event.get("repairs")),
                raised=next(iter(errors([raised])), None),
                caught=errors(caught),
            )
    pictures = []
    for event in [event for event in events if event.get("event") == "picture"][:MAX_PICTURES]:
        with suppress(ValueError):
            content, thumbnail = base64.b64decode(str(event.get("png"))), bytes.fromhex(str(event.get("thumbnail")))
            if content.startswith(PNG):
                pictures.append(Picture(blob=blobs.put(content), thumbnail=thumbnail[:MAX_CHARS].hex()))
    return {"statements": statements, "pictures": pictures}
