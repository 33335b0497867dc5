"""The names under which work crosses Redis."""

from redis import Redis

HEARTBEATS = "reprobot:adverts"  # hash: runner -> Heartbeat
RESULTS = "reprobot:results"  # list of Result
COORDINATOR = "reprobot:coordinator"  # the name of the one that last took results
JOB_FUNCTION = "runners.worker.run_probe"
KEEP_SECONDS = 24 * 3600
HEARTBEAT_SECONDS = 1.0


def queue_name(device: str, runner: str) -> str:
    return f"{device}.{runner}"


def blob_key(name: str) -> str:
    return f"reprobot:blob:{name}"


def cancel_key(probe_or_run: str) -> str:
    return f"reprobot:cancel:{probe_or_run}"


def connect(url: str) -> Redis:
    return Redis.from_url(url, socket_connect_timeout=5, socket_timeout=60)
