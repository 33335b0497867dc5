"""What a stranger's code can see: the system's programs, the folders mounted for it, and nothing else."""

import functools
import os
import resource
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runners.fetch import conda
from runners.settings import RunnerSettings

SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
SYSTEM_FILES = (
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/os-release"),
    *("/etc/fonts", "/sys/devices/system/cpu", "/sys/devices/system/node"),
)
DETACHED = {
    "stdin": subprocess.DEVNULL,
    "stdout": subprocess.PIPE,
    "stderr": subprocess.PIPE,
    "start_new_session": True,
}
NOBODY = "65534"
THREADS_PER_PROCESS = 16  # RLIMIT_NPROC counts threads


@dataclass
class Sandbox:
    settings: RunnerSettings
    scratch: Path
    env: dict[str, str] = field(default_factory=dict)
    devices: list[Path] = field(default_factory=list)
    _mounts: list[str] = field(default_factory=list)
    _started: bool = False

    def __post_init__(self) -> None:
        for folder in ("work", "tmp", "shm"):
            (self.scratch / folder).mkdir(exist_ok=True)
        temporary = self.mount(self.scratch / "tmp", "/tmp", writable=True)
        self.mount(self.scratch / "shm", "/dev/shm", writable=True)
        self.directory = self.mount(self.scratch / "work", "/scratch", writable=True)
        hosts = self.scratch / "hosts"
        hosts.write_text("127.0.0.1 localhost reprobot\n")  # torch.distributed looks its own name up
        self.mount(hosts, "/etc/hosts")
        self.env |= {
            "HOME": self.directory,
            "USER": "reprobot",
            "TMPDIR": temporary,
            "LANG": "C.UTF-8",
            "GLIBC_TUNABLES": "glibc.rtld.execstack=2",  # from 2.41 on it would refuse to load torch 1.10 to 1.12
            "PATH": "/usr/local/bin:/usr/bin:/bin" if self.settings.sandboxed else os.environ["PATH"],
        }

    def mount(self, path: Path, at: str | None = None, *, writable: bool = False) -> str:
        """Returns the path as the program will see it."""
        self._mounts += ["--bind" if writable else "--ro-bind", str(path), at or str(path)]
        return (at if self.settings.sandboxed else None) or str(path)

    def mounted_below(self, folder: str) -> set[str]:
        """The entries of that folder that lead to a mount, as the cache's do if it lies under /tmp."""
        places = [Path(each) for each in self._mounts[2::3] if Path(folder) in Path(each).parents]
        return {f"{folder}/{each.relative_to(folder).parts[0]}" for each in places}

    def expose_device(self, node: Path) -> None:
        self.devices.append(node)
        self._mounts += ["--dev-bind", str(node), str(node)]

    def start(
        self, argv: Sequence[str], *, interactive: bool = False, passed: Sequence[int] = ()
    ) -> "subprocess.Popen[bytes]":
        """`passed` are open files that the program inherits."""
        if self._started:  # what ran may have left links where bubblewrap makes its mount points
            raise RuntimeError("a sandbox starts only once")
        self._started = True
        terminal: dict[str, Any] = {} if interactive else DETACHED
        if not self.settings.sandboxed:
            return subprocess.Popen(argv, env=self.env, cwd=self.directory, pass_fds=passed, **terminal)
        bwrap = conda.program("bwrap", self.settings.home)
        # bwrap waits for its options on this pipe, which leaves time to cap it before anything runs.
        read_end, write_end = os.pipe()
        with open(read_end, "rb"), open(write_end, "wb") as options:
            command = [bwrap, "--args", str(read_end), *argv]
            process = subprocess.Popen(command, env={}, pass_fds=[read_end, *passed], **terminal)
            self._cap(process.pid)
            options.write(b"".join(os.fsencode(option) + b"\0" for option in self._options(interactive)))
        return process

    def _options(self, interactive: bool) -> list[str]:
        options = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--hostname", "reprobot"]
        if not interactive:  # a shell has a pseudo-terminal of its own instead
            options.append("--new-session")
        for folder in SYSTEM_FOLDERS:
            if os.path.islink(folder):
                options += ["--symlink", os.readlink(folder), folder]
            else:
                options += ["--ro-bind-try", folder, folder]
        for path in SYSTEM_FILES:
            options += ["--ro-bind-try", path, path]
        for private in (Path.home(), self.settings.home):
            if private.is_relative_to("/usr"):
                options += ["--tmpfs", str(private)]
        options += ["--proc", "/proc"]
        if os.geteuid() == 0:
            # Whatever the script's id is called, the kernel takes it for the owner of the settings in /proc.
            options += ["--unshare-user", "--uid", NOBODY, "--gid", NOBODY]
            options += [word for path in _kernel_settings() for word in ("--ro-bind-try", path, path)]
        options += ["--dev", "/dev", *self._mounts]
        # Both are memory that no limit would see.
        options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", self.directory]
        for name, value in self.env.items():
            options += ["--setenv", name, value]
        return options

    def _cap(self, pid: int) -> None:
        if sys.platform == "linux":
            limits = self.settings.limits
            for kind, wanted in (
                (resource.RLIMIT_CORE, 0),
                (resource.RLIMIT_FSIZE, limits.disk),
                (resource.RLIMIT_NPROC, limits.processes * THREADS_PER_PROCESS),
            ):
                with suppress(PermissionError, ValueError):  # ours is lower already
                    resource.prlimit(pid, kind, (wanted, wanted))
            if self.devices:  # VFIO, through which a TPU is reached, locks all the memory that it maps
                most = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
                resource.prlimit(pid, resource.RLIMIT_MEMLOCK, (most, most))
            with suppress(OSError):  # should memory run out between two checks, the kernel takes the probe
                Path(f"/proc/{pid}/oom_score_adj").write_text("1000")


@functools.cache
def _kernel_settings() -> list[str]:
    """All of /proc that is not a process's own and that root could write to. CUDA writes to a process's own."""
    shared = [entry for entry in os.scandir("/proc") if not entry.name.isdigit() and not entry.is_symlink()]
    return [entry.path for entry in shared if entry.is_dir() or entry.stat().st_mode & 0o200]
