"""Runs many scripts that start with the same imports: it pays for those once, and forks for each script."""

import hashlib
import json
import os
import re
import signal
import sys
import tempfile
import time
from typing import Any, Callable, Dict, List

import repro_literals

WARM_UPS = 4  # it goes on for this many times as long as the imports took
POLL_SECONDS = 0.003


def screen(script: str, run: Callable[[str], int], emit: Callable[[Dict[str, Any]], None]) -> None:
    with open(os.environ["REPRO_SCREEN"], encoding="utf-8") as file:
        settings = json.load(file)
    started = time.monotonic()
    for line in settings["imports"]:
        try:
            exec(line, {})
        except Exception:  # each script will meet the same error
            break
    ends = time.monotonic() + max(settings["seconds"], WARM_UPS * (time.monotonic() - started))
    for attempt in settings["attempts"]:
        with open(script, "w", encoding="utf-8") as file:
            file.write(attempt["script"])
        emit({"event": "attempt"})
        child = os.fork()
        if not child:
            try:
                _prepare(script, settings["watched"], emit)
                os._exit(run(script))
            finally:
                os._exit(1)
        emit(dict(_wait(child, settings["timeout"]), event="attempted"))
        if time.monotonic() > ends:
            break


def _prepare(script: str, watched: List[str], emit: Callable[[Dict[str, Any]], None]) -> None:
    def on_error(kind: Any, error: Any, frames: Any) -> None:
        frame = None
        variables: Dict[str, Any] = {}
        while frames:
            if frames.tb_frame.f_code.co_filename == script:
                frame = frames.tb_frame
                variables.update(frame.f_locals)
            frames = frames.tb_next
        emit({"event": "literals", "literals": repro_literals.of(variables)})
        if frame and watched:
            values = repr([eval(each, frame.f_globals, frame.f_locals) for each in watched])
            emit({"event": "values", "digest": hashlib.sha256(re.sub("0x[0-9a-f]+", "", values).encode()).hexdigest()})

    os.setsid()
    os.chdir(tempfile.mkdtemp())  # so that none finds the files of another
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(nowhere, stream)
    sys.excepthook = on_error


def _wait(child: int, timeout: float) -> Dict[str, Any]:
    deadline = time.monotonic() + timeout
    ended, status = os.waitpid(child, os.WNOHANG)
    while not ended and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        ended, status = os.waitpid(child, os.WNOHANG)
    try:  # noqa: SIM105
        os.killpg(child, signal.SIGKILL)
    except OSError:  # nothing of it is left
        pass
    if not ended:
        os.waitpid(child, 0)
        return {}
    return {"signal": os.WTERMSIG(status)} if os.WIFSIGNALED(status) else {"exit": os.WEXITSTATUS(status)}
