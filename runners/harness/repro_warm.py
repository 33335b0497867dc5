"""Makes the heavy imports once, and then forks for each line that the runner sends."""

import gc
import json
import os
import signal
import sys
import threading
from contextlib import suppress


def serve(channel: int) -> None:
    """Answers with an exit status: for the imports first, then for each fork."""
    with open(channel, closefd=False) as requests:
        settings = json.loads(requests.readline())
        for statement in settings["preload"]:
            exec(statement, {})
        if threading.active_count() > 1:
            sys.exit("the imports started a thread, which a fork would lack")
        getattr(gc, "freeze", int)()  # or each fork's first collection copies every page. Python 3.6 lacks it
        os.write(channel, b"0")
        for line in requests:
            if os.system(settings["reset"]):
                sys.exit("the last fork's files cannot be removed")
            child = os.fork()
            if not child:
                os.environ["REPRO_SEED"] = line.strip()
                break
            os.write(channel, str(_wait(child)).encode())
        else:
            os._exit(0)
    os.close(channel)
    os.setsid()
    for module, statement in settings["reseeds"].items():
        if module in sys.modules:
            exec(statement, dict(sys.modules))


def _wait(child: int) -> int:
    """As a shell reports it."""
    status = os.waitpid(child, 0)[1]
    with suppress(OSError):  # nothing of it is left
        os.killpg(child, signal.SIGKILL)
    return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
