"""Processes that have made a run's heavy imports, and fork for one of its probes at a time."""

import json
import shlex
import shutil
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from runners.activity import Activity
from runners.cache.entries import digest
from runners.contract import Fork, Probe
from runners.install.installed import Installed
from runners.instruments import panel
from runners.instruments.bench import Bench
from runners.instruments.files import SCRIPT
from runners.sandbox.supervisor import Execution, ShouldStop, descendants_of, follow, kill, memory_of, paused
from runners.stage import Stage
from runners.warm.caches import announce

IDLE_SECONDS = 60  # in case the end of its run is never heard of
OWN_TO_A_FORK = {"id", "script", "seed", "screening", "band", "environment"}
WRITABLE = {"work": "/scratch", "tmp": "/tmp", "shm": "/dev/shm", "hub": "/repro/hub"}  # by their names in scratch


def key_of(probe: Probe, installed: Installed) -> str:
    """Probes with one key would get the same sandbox."""
    given = probe.environment.model_dump_json(include={"variables", "models", "files"})
    build = [*map(str, installed.folders), str(installed.overlay), str(installed.checkout)]
    return digest(probe.model_dump_json(exclude=OWN_TO_A_FORK), given, build, bool(probe.screening))


class WarmProcess:
    def __init__(self, stage: Stage, held: ExitStack) -> None:
        """It closes `held`, which must keep the stage and its build."""
        self.stage, self.held, self.sandbox = stage, held, stage.bench.sandbox
        self.key = key_of(stage.bench.probe, stage.bench.installed)
        self.ready = False
        self.idle_since, self.memory = 0.0, 0
        self._pause = ExitStack()
        self._pristine = self.sandbox.scratch / "pristine"

    def start(self, fork: Fork, caches: Sequence[Path], activity: Activity) -> None:
        """It is `ready` unless the imports fail."""
        reset = self._reset_line(caches)
        announce(caches, self.sandbox)
        self._channel, inside = socket.socketpair()
        with inside:
            self.held.enter_context(self._channel)
            self.sandbox.env["REPRO_WARM"] = str(inside.fileno())
            argv = ["sh", "-c", f'{reset} && exec "$@"', "sh", *self.stage.launch]
            self._process = self.held.enter_context(self.sandbox.start(argv, passed=[inside.fileno()]))
        self.held.callback(kill, self._process)
        execution = self._ask(json.dumps({**fork.model_dump(), "reset": reset}), self.stage.bench.probe, activity)
        self._own_processes = len(descendants_of(self._process.pid))
        self.ready = not execution.failed and self._process.poll() is None

    def bench_for(self, bench: Bench) -> Bench:
        """Sets the instruments up again. The script goes where the sandbox can only read."""
        own = replace(bench, sandbox=self.sandbox)
        (self._pristine / "work" / SCRIPT).write_text(own.probe.script or "", encoding="utf-8")
        panel.set_up(own)
        return own

    def fork(self, probe: Probe, activity: Activity, should_stop: ShouldStop) -> Execution:
        """A fork that leaves a process behind, or breaks a limit, is the last."""
        self.ready = False
        self._pause.close()
        execution = self._ask(str(probe.seed), probe, activity, should_stop)
        self.ready = self._process.poll() is None and len(descendants_of(self._process.pid)) == self._own_processes
        return execution

    def rest(self) -> None:
        """Nothing runs while no limit is being checked."""
        self._pause.enter_context(paused(self._process.pid))
        self.idle_since = time.monotonic()
        self.memory = memory_of(descendants_of(self._process.pid), exact=False)

    def _ask(self, line: str, probe: Probe, activity: Activity, stop: ShouldStop = lambda _: None) -> Execution:
        with suppress(OSError):  # it has died, as `follow` will tell
            self._channel.sendall(f"{line}\n".encode())
        return follow(self.sandbox, self._process, probe.timeout, activity, should_stop=stop, channel=self._channel)

    def _reset_line(self, caches: Sequence[Path]) -> str:
        """Gives each fork the files of a fresh sandbox. It runs inside, where a link can lead nowhere."""
        writable = {name: at for name, at in WRITABLE.items() if (self.sandbox.scratch / name).exists()}
        for name in writable:
            shutil.copytree(self.sandbox.scratch / name, self._pristine / name, symlinks=True)
        seen = self.sandbox.mount(self._pristine, "/repro/pristine")
        copies = [(f"{seen}/{name}", at) for name, at in writable.items()]
        copies += [(self.sandbox.mount(folder, f"/repro/{folder.name}"), "/tmp") for folder in caches]
        spared = [word for each in self.sandbox.mounted_below("/tmp") for word in ("!", "-path", each)]
        entries = ["find", *writable.values(), "-mindepth", "1", "-maxdepth", "1", *spared]
        removal = shlex.join([*entries, "-exec", "rm", "-rf", "{}", "+"])
        return " && ".join([removal, *(f"cp -a --reflink=auto {origin}/. {at}" for origin, at in copies)])


class WarmProcesses:
    """Those that are idle. Together they keep within `memory`."""

    def __init__(self, memory: int) -> None:
        self._memory = memory
        self._idle: list[WarmProcess] = []
        self._lock = threading.Lock()

    @property
    def run_ids(self) -> set[str]:
        return {each.stage.bench.probe.run_id for each in list(self._idle)}

    def take(self, key: str) -> WarmProcess | None:
        with self._lock:
            found = next((each for each in self._idle if each.key == key), None)
            self._idle = [each for each in self._idle if each is not found]
        return found

    def put_back(self, warm: WarmProcess) -> None:
        if not warm.ready:
            warm.held.close()
            return
        warm.rest()
        with self._lock:
            self._idle.append(warm)
        self.trim()

    def trim(self) -> None:
        cut_off = time.monotonic() - IDLE_SECONDS
        self._close(lambda each: each.idle_since < cut_off or sum(one.memory for one in self._idle) > self._memory)

    def release(self, run_id: str | None = None) -> None:
        """Those of one run, or all."""
        self._close(lambda each: run_id in (None, each.stage.bench.probe.run_id))

    def _close(self, is_spent: Callable[[WarmProcess], bool]) -> None:
        """Oldest first."""
        with self._lock:
            for each in list(self._idle):
                if is_spent(each):
                    self._idle.remove(each)
                    each.held.close()
