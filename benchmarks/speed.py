"""Each piece of work against its baseline, in the same run.

Usage: python -m benchmarks.speed [--small] [light torch stopping runners webhook coordinator overheads]
"""

import tempfile
from pathlib import Path

from benchmarks import service, verdicts
from benchmarks.harness import command_line, prepare

PARTS = (
    verdicts.light,
    verdicts.torch,
    verdicts.stopping,
    verdicts.runners,
    service.webhook,
    service.coordinator,
    service.overheads,
)

if __name__ == "__main__":
    parts = {part.__name__: part for part in PARTS}
    parser = command_line(__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part is called {', '.join(unknown)}")
    prepare()
    print("| Work; baseline | Baseline | Ours | Ours / baseline |")
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), arguments.small)
