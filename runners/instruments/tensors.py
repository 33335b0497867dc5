"""What `repro.record` and `repro.watch` write."""

from runners.cache.blobs import MAX_BLOB_BYTES
from runners.instruments.bench import Bench, Ending, Fields


def set_up(bench: Bench) -> None:
    probe, sandbox = bench.probe, bench.sandbox
    bench.share("tensors", writable=True)
    if probe.watch:
        sandbox.env["REPRO_WATCH"] = "1"
    if probe.reference:
        sandbox.env["REPRO_REFERENCE"] = sandbox.mount(bench.blobs.path(probe.reference), "/repro/reference")


def read(bench: Bench, ending: Ending) -> Fields:
    file = bench.file("tensors")
    return {"tensors": bench.blobs.put(file.read_bytes())} if 0 < file.stat().st_size <= MAX_BLOB_BYTES else {}
