"""Runs the trusted programs that need the network, uv and git, without the operator's secrets."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from runners.activity import Activity
from runners.errors import Unavailable

NETWORK_SETTINGS = (
    *("PATH", "HOME", "NETRC", "SSH_AUTH_SOCK", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES"),
)
TOOL_TIMEOUT_SECONDS = 3600


def run_tool(
    argv: Sequence[str | Path],
    activity: Activity | None = None,
    *,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    on_tick: Callable[[int, list[str]], None] | None = None,
) -> subprocess.CompletedProcess[str]:
    """`on_tick` gets the process id and the lines of standard error so far, a few times a second."""
    inherited = {name: os.environ[name] for name in NETWORK_SETTINGS if name in os.environ}
    process = subprocess.Popen(
        argv,
        env={**inherited, **(env or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    )
    assert process.stdin and process.stdout and process.stderr
    out: list[str] = []
    err: list[str] = []
    readers = [
        threading.Thread(target=lines.extend, args=(stream,), daemon=True)
        for lines, stream in ((out, process.stdout), (err, process.stderr))
    ]
    deadline = time.monotonic() + TOOL_TIMEOUT_SECONDS
    with process:
        try:
            for reader in readers:
                reader.start()
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(stdin)
            for reader in readers:
                while reader.is_alive():
                    reader.join(0.2)
                    if activity:
                        activity.check()
                    if on_tick:
                        on_tick(process.pid, err)
                    if time.monotonic() > deadline:
                        raise Unavailable(f"{Path(argv[0]).name} ran for over an hour", transient=True)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(argv, process.returncode, "".join(out), "".join(err))
