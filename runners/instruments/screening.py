"""How each of a screening probe's scripts ended, from the harness's events. A stranger's code may have written them."""

from typing import Any

from runners.contract import Screened
from runners.instruments.bench import Bench, Ending, Fields
from runners.instruments.outcome import SIGNALS, raised_from

MAX_LITERALS = 60


def set_up(bench: Bench) -> None:
    if screening := bench.probe.screening:
        bench.share("screen", screening.model_dump_json())


def read(bench: Bench, ending: Ending) -> Fields:
    """One that began and never ended took the whole probe down, and counts as neither a pass nor the symptom."""
    probe, installed = bench.probe, bench.installed
    endings: list[dict[str, Any]] = []
    attempts = dict(enumerate(probe.screening.attempts if probe.screening else ()))
    for event in ending.events:
        match event:
            case {"event": "attempt", "number": int(number)} if number in attempts:
                endings.append({"attempt": attempts.pop(number)})
            case {"event": "raised"} if endings:
                endings[-1]["raised"] = raised_from(probe, installed, event)
            case {"event": "values", "digest": str(digest)} if endings:
                endings[-1]["values"] = digest[:16]
            case {"event": "literals", "literals": dict(found)} if endings:
                pairs = ((name, text) for name, texts in found.items() if isinstance(texts, list) for text in texts)
                endings[-1]["literals"] = [(name[:100], str(text)[:100]) for name, text in pairs][:MAX_LITERALS]
            case {"event": "attempted", "exit": int(code)} if endings:
                endings[-1]["exit_code"] = code
            case {"event": "attempted", "signal": int(number)} if endings:
                endings[-1]["signal"] = SIGNALS.get(number)
    return {"screened": [Screened(**each) for each in endings]}
