"""Each piece of work against its baseline, in the same run.

Usage: python -m benchmarks.speed [light torch stopping runners webhook coordinator overheads]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import service, verdicts
from tests.support.processes import put_programs_on_path

BENCHMARKS = (
    verdicts.light,
    verdicts.torch,
    verdicts.stopping,
    verdicts.runners,
    service.webhook,
    service.coordinator,
    service.overheads,
)

if __name__ == "__main__":
    put_programs_on_path()
    print("| Work; baseline | Baseline | Ours | Ours / baseline | Target |")
    for benchmark in BENCHMARKS:
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            with tempfile.TemporaryDirectory() as folder:
                benchmark(Path(folder))
