"""Runs a program in a sandbox and holds it to its limits, since bubblewrap caps nothing."""

import os
import re
import selectors
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import psutil

from runners.activity import Activity
from runners.cache.locks import try_lock
from runners.cache.trees import TooDeep, remove_tree, tree_size
from runners.errors import Unavailable
from runners.sandbox.bubblewrap import Sandbox
from runners.settings import GB, RunnerSettings

CHECK_SECONDS = 0.1
CAUSES = {
    "uid map|RTM_NEWADDR": "AppArmor may be restricting user namespaces: see docs/operating/security.md",
    "mount proc": "part of /proc is covered, as in containers and NVIDIA's runtime: see docs/operating/devices.md",
}
DISK_CHECK_SHARE = 0.05  # of the time, at most, goes to walking a large scratch folder


@dataclass
class Execution:
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    exit_code: int = 0
    seconds: float = 0
    ended_by: Literal["timeout", "limit", "stopped"] | None = None
    reason: str | None = None
    child_used_device: bool = False
    lines: bytearray = field(default_factory=bytearray)  # of both streams, in the order in which they were ended

    @property
    def texts(self) -> tuple[str, str]:
        return self.stdout.decode(errors="replace"), self.stderr.decode(errors="replace")

    @property
    def log(self) -> str:
        unended = [stream[stream.rfind(b"\n") + 1 :] for stream in (self.stdout, self.stderr)]
        return (self.lines + b"\n".join(filter(None, unended))).decode(errors="replace")

    @property
    def failed(self) -> bool:
        return bool(self.exit_code or self.ended_by)


ShouldStop = Callable[[Execution], str | None]  # gives the reason


@contextmanager
def scratch_folder(settings: RunnerSettings) -> Iterator[Path]:
    parent = settings.home / "scratch"
    parent.mkdir(exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=parent))
    try:
        with try_lock(scratch / "in-use"):
            yield scratch
    finally:
        remove_tree(scratch)


@contextmanager
def new_sandbox(settings: RunnerSettings) -> Iterator[Sandbox]:
    with scratch_folder(settings) as scratch:
        yield Sandbox(settings, scratch)


def sweep_scratch(settings: RunnerSettings) -> None:
    """Removes what killed runners left."""
    for marker in settings.home.glob("scratch/*/in-use"):
        with suppress(OSError), try_lock(marker) as abandoned:
            if abandoned and marker.stat().st_mtime < time.time() - 60:
                remove_tree(marker.parent)


def check_sandbox(settings: RunnerSettings) -> None:
    with new_sandbox(settings) as sandbox:
        supervise(sandbox, ["true"], 30, Activity())


def supervise(
    sandbox: Sandbox,
    argv: Sequence[str],
    timeout: float,
    activity: Activity,
    *,
    also_counted: Sequence[Path] = (),
    should_stop: ShouldStop = lambda _: None,
    steps_aside: bool = False,
) -> Execution:
    with sandbox.start(argv) as process:
        try:
            return follow(
                sandbox, process, timeout, activity, also_counted, should_stop=should_stop, steps_aside=steps_aside
            )
        finally:
            kill(process)


def follow(
    sandbox: Sandbox,
    process: "subprocess.Popen[bytes]",
    timeout: float,
    activity: Activity,
    also_counted: Sequence[Path] = (),
    *,
    should_stop: ShouldStop = lambda _: None,
    steps_aside: bool = False,
    channel: socket.socket | None = None,
) -> Execution:
    """Until the process ends, breaks a limit, or writes an exit status to `channel`. Only then may it live on."""
    execution = Execution()
    started = time.monotonic()
    watchdog = _Watchdog(sandbox, process.pid, [sandbox.scratch, *also_counted])
    next_check = started + CHECK_SECONDS
    said = bytearray()
    with selectors.DefaultSelector() as streams:
        assert process.stdout and process.stderr
        streams.register(process.stdout, selectors.EVENT_READ, execution.stdout)
        streams.register(process.stderr, selectors.EVENT_READ, execution.stderr)
        if channel:
            streams.register(channel, selectors.EVENT_READ, said)
        while not execution.ended_by:
            ended = bool(said) or process.poll() is not None
            if not _read(streams, process, execution, 0 if ended else CHECK_SECONDS) and ended:
                break
            now = time.monotonic()
            if len(execution.stdout) + len(execution.stderr) + len(said) > watchdog.limits.output:
                execution.ended_by = "limit"
                execution.reason = f"wrote more than {watchdog.limits.output / 1000**2:g} MB of output"
            elif now >= next_check and process.returncode is None:
                next_check = now + CHECK_SECONDS
                activity.check()
                if steps_aside:
                    activity.step_aside(paused(process.pid))
                    started += time.monotonic() - now
                execution.child_used_device = execution.child_used_device or watchdog.child_has_device()
                if now - started > timeout:
                    execution.ended_by, execution.reason = "timeout", f"timed out after {timeout:g} s"
                elif reason := watchdog.exceeded():
                    execution.ended_by, execution.reason = "limit", reason
                elif reason := should_stop(execution):
                    execution.ended_by, execution.reason = "stopped", reason
    if said[:3].isdigit() and not execution.ended_by:
        execution.exit_code = int(said[:3])
    else:
        kill(process)
        execution.exit_code = process.wait()
    execution.seconds = time.monotonic() - started
    if execution.exit_code and not execution.ended_by:
        if reason := watchdog.disk_exceeded():  # RLIMIT_FSIZE struck between two checks
            execution.ended_by, execution.reason = "limit", reason
        elif execution.stderr.startswith(b"bwrap: ") and not execution.stdout:
            error = execution.texts[1].strip()[:200]
            cause = next((f"; {cause}" for words, cause in CAUSES.items() if re.search(words, error)), "")
            raise Unavailable(f"the sandbox did not start: {error}{cause}", transient=True)
    return execution


def _read(
    streams: selectors.BaseSelector, process: "subprocess.Popen[bytes]", execution: Execution, wait: float
) -> bool:
    if not streams.get_map():
        with suppress(subprocess.TimeoutExpired):
            process.wait(wait)
        return False
    ready = streams.select(wait)
    for key, _ in ready:
        chunk = b""
        with suppress(ConnectionResetError):  # a channel whose other end died with a question unread
            chunk = os.read(key.fd, 1 << 16)
        if chunk:
            if ended := chunk.rfind(b"\n") + 1:
                execution.lines += key.data[key.data.rfind(b"\n") + 1 :] + chunk[:ended]
            key.data.extend(chunk)
        else:
            streams.unregister(key.fileobj)
    return bool(ready)


@contextmanager
def paused(pid: int) -> Iterator[None]:
    stopped: set[psutil.Process] = set()
    try:
        while running := {psutil.Process(pid), *descendants_of(pid)} - stopped:  # one may fork before it stops
            for process in running:
                with suppress(psutil.Error):
                    process.suspend()
            stopped |= running
        yield
    finally:
        for process in stopped:
            with suppress(psutil.Error):
                process.resume()


def kill(process: "subprocess.Popen[bytes]") -> None:
    """With bubblewrap gone, the kernel ends all that is in its PID namespace."""
    descendants = descendants_of(process.pid) if process.poll() is None else []
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()


def descendants_of(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


class _Watchdog:
    def __init__(self, sandbox: Sandbox, pid: int, folders: Sequence[Path]) -> None:
        self.limits = sandbox.settings.limits
        self.pid = pid
        self.folders = folders
        self.devices = {str(node) for node in sandbox.devices}
        self.next_disk_check = 0.0
        self.pids: list[int] = []
        self.descendants: list[psutil.Process] = []

    def child_has_device(self) -> bool:
        """The script's own process can only tell what it did itself."""
        processes = descendants_of(self.pid) if self.devices else []
        with suppress(psutil.Error, OSError):
            wrappers = {each.pid for each in (psutil.Process(self.pid), *processes) if each.name() == "bwrap"}
            children = [each for each in processes if each.ppid() not in wrappers]
            opened = [link for child in children for link in Path(f"/proc/{child.pid}/fd").iterdir()]
            return any(os.readlink(link) in self.devices for link in opened)
        return False

    def exceeded(self) -> str | None:
        if (pids := psutil.pids()) != self.pids:  # finding descendants reads every process of the machine
            self.pids, self.descendants = pids, descendants_of(self.pid)
        processes = [*self.descendants]
        if len(processes) > self.limits.processes:
            return f"started more than {self.limits.processes} processes"
        with suppress(psutil.Error):
            processes.append(psutil.Process(self.pid))
        # Resident size is cheap but counts shared pages once for each forked worker; the second sum does not.
        if all(memory_of(processes, exact) > self.limits.memory for exact in (False, True)):
            return f"used more than {self.limits.memory / GB:.3g} GB of memory"
        return self.disk_exceeded() if time.monotonic() >= self.next_disk_check else None

    def disk_exceeded(self) -> str | None:
        started = time.monotonic()
        try:
            used = sum(map(tree_size, self.folders))
        except TooDeep as error:
            return error.strerror
        self.next_disk_check = started + (time.monotonic() - started) / DISK_CHECK_SHARE
        return f"wrote more than {self.limits.disk / GB:.3g} GB to disk" if used >= self.limits.disk else None


def memory_of(processes: Sequence[psutil.Process], exact: bool) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            usage = process.memory_full_info() if exact else process.memory_info()
            total += getattr(usage, "pss", usage.rss)
    return total
