"""Runs `python -m bot` in a fork of a process that has done its imports, which take longer than most tests' commands.

The fork is a process of its own, with its own arguments, variables, streams and exit status.
"""

import atexit
import functools
import gc
import importlib
import itertools
import json
import os
import pkgutil
import runpy
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

HANG_SECONDS = 3000  # as long as a run on real releases may take
IMPORTED = ("bot.cli", "bot.engine", "bot.builds")
STREAMS = ("stdin", "stdout", "stderr")
# Forks share their parent's hash seed. Taking two in turn still shows what depends on it, as in a run and its replay.
_turns = itertools.cycle(range(2))


def run(arguments, env, text):
    """As `subprocess.run`, with `text` as the input and the output captured."""
    parent = _parent(next(_turns))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stdin").write_text(text)
        request = {"arguments": arguments, "env": env, "cwd": os.getcwd(), "folder": folder}
        try:
            print(json.dumps(request), file=parent.stdin, flush=True)
            status = int(parent.stdout.readline())
        except BaseException:  # or the next command would get this one's status
            _parent.cache_clear()
            raise
        return subprocess.CompletedProcess(arguments, status, *(Path(folder, name).read_text() for name in STREAMS[1:]))


@functools.cache
def _parent(_turn):
    """It ends when its input does."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    parent = subprocess.Popen([sys.executable, "-m", __name__], cwd=Path(__file__).parents[2], **pipes)
    atexit.register(parent.stdin.close)
    return parent


def _import_the_commands():
    import pydantic

    for package in IMPORTED:
        for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
            importlib.import_module(module.name)
    models = pydantic.BaseModel.__subclasses__()
    for model in models:  # each would else be built at its first use, in every fork
        models += model.__subclasses__()
        if model.__module__.startswith(("bot.", "runners.")):
            model.model_rebuild()
    gc.freeze()  # or each fork's first collection copies every page


def _serve():
    """Returns a request in each fork, and nothing in the parent."""
    while line := sys.stdin.readline():
        if not (child := os.fork()):
            return json.loads(line)
        signal.signal(signal.SIGALRM, lambda *_, child=child: os.kill(child, signal.SIGKILL))
        signal.alarm(HANG_SECONDS)
        status = os.waitpid(child, 0)[1]
        signal.alarm(0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        print(os.waitstatus_to_exitcode(status), flush=True)


def _become_the_command(arguments, env, cwd, folder):
    for number, name in enumerate(STREAMS):
        with open(Path(folder, name), "w" if number else "r") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = arguments
    runpy.run_module("bot", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _import_the_commands()
    if request := _serve():
        _become_the_command(**request)
