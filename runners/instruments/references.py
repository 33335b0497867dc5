"""How the script's compiled calls compared with their eager originals."""

from contextlib import suppress

from pydantic import ValidationError

from runners.contract import Compared
from runners.instruments.bench import Bench, Ending, Fields
from runners.instruments.outcome import raised_from

MAX_CALLS = 100
MAX_CHARS = 300


def set_up(bench: Bench) -> None:
    if references := bench.probe.references:
        bench.share("references", references.model_dump_json())


def read(bench: Bench, ending: Ending) -> Fields:
    compared = []
    for event in [event for event in ending.events if event.get("event") == "compared"][:MAX_CALLS]:
        raised, stage = event.get("raised"), event.get("stage")
        own = {
            "raised": raised_from(bench.probe, bench.installed, raised) if isinstance(raised, dict) else None,
            "stage": {name: each and _text(each) for name, each in stage.items()} if isinstance(stage, dict) else None,
            **{name: _text(event.get(name, "")) for name in ("got", "expected")},
        }
        with suppress(ValidationError):
            compared.append(Compared.model_validate(event | own))
    return {"compared": compared}


def _text(value: object) -> str:
    return str(value).encode(errors="replace").decode()[:MAX_CHARS]
