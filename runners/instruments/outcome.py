"""Turns what a sandboxed script left behind into the facts of a result."""

import signal

from runners.contract import Probe, Raised
from runners.install.installed import Installed
from runners.instruments import metrics
from runners.instruments.bench import Bench, Ending, Fields
from runners.instruments.events import Event, last_event

EXCERPT_CHARS = 6_000
LOG_CHARS = 1_000_000
SIGNALS = {number.value: number.name for number in signal.Signals}


def excerpt(text: str, limit: int = EXCERPT_CHARS) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 3]}\n[... {len(text) - limit} characters left out ...]\n{text[-(limit * 2 // 3) :]}"


def without_paths(text: str, installed: Installed) -> str:
    """Where a build happens to be installed is no difference between builds, and nothing to publish."""
    for folder in sorted(map(str, filter(None, (*installed.folders, installed.alias))), key=len, reverse=True):
        if folder != "/usr":
            text = text.replace(folder, "<env>")
    return text


def set_up(bench: Bench) -> None:
    bench.share("events", writable=True)


def read(bench: Bench, ending: Ending) -> Fields:
    """How the script ended."""
    probe, installed, execution, events = bench.probe, bench.installed, ending.execution, ending.events
    stdout, stderr = (without_paths(text, installed) for text in execution.texts)
    curves = metrics.read_curves(probe.patterns, (stdout, stderr), events)
    fields: Fields = {
        "status": execution.ended_by or "exited",
        "reason": execution.reason,
        "stdout": excerpt(stdout),
        "stderr": excerpt(stderr),
        **metrics.thinned(curves),
        "watches": bool(last_event(events, "watch")),
        "run_seconds": execution.seconds,
    }
    if not execution.ended_by:
        # bubblewrap and shells report a signal as 128 plus its number.
        code = execution.exit_code
        killed_by = SIGNALS.get(-code if code < 0 else code - 128)
        if killed_by and last_event(events, "end").get("exit") != code:
            fields |= {"status": "signalled", "signal": killed_by}
        else:
            fields |= {
                "exit_code": code,
                "raised": raised_from(probe, installed, last_event(events, "raised")) if code else None,
            }
    if probe.fails_with:
        end = " ".join(filter(None, [execution.reason, fields.get("signal"), _signal_text(fields.get("signal"))]))
        texts = (stdout, _without_source_lines(stderr), end)
        fields["matched"] = any(metrics.find_all(probe.fails_with, text) for text in texts)
    if log := execution.log:
        fields["log"] = bench.blobs.put(excerpt(without_paths(log, installed), LOG_CHARS).encode())
    if len(execution.texts[0]) > EXCERPT_CHARS:
        fields["whole_stdout"] = bench.blobs.put(stdout.encode())
    return fields


def _signal_text(name: str | None) -> str | None:
    return signal.strsignal(signal.Signals[name]) if name else None


def _without_source_lines(stderr: str) -> str:
    """A traceback quotes `assert ok, "they differ"` even when that line died of something else."""
    kept = []
    in_frame = False
    for line in stderr.splitlines():
        if not (in_frame and line.startswith("    ")):
            in_frame = line.startswith('  File "')
            kept.append(line)
    return "\n".join(kept)


def raised_from(probe: Probe, installed: Installed, event: Event) -> Raised | None:
    if not event or not probe.script:
        return None
    file, line = str(event.get("file")), event.get("line")
    in_checkout = bool(installed.checkout) and event.get("in_checkout") is True
    return Raised(
        type=str(event.get("type"))[:100],
        message=without_paths(str(event.get("message")), installed)[:1000],
        line=line if isinstance(line, int) else None,
        inside_package=in_checkout or installed.owns(probe.environment.package, file),
        while_importing=bool(event.get("importing")),
    )
